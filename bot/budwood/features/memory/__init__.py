"""An agent's durable memory: its files, their entries and their caps."""
