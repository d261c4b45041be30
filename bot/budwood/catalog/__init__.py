"""What a repository holds: its artifacts, their cases, and what is wrong with them."""
