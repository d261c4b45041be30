"""A small model that runs on this machine, and what only it needs."""
