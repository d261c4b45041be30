"""Having a model read whole sessions, and group what it finds by cause."""
