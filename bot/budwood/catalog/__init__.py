"""What a repository contains: its artifacts, their cases, and what is wrong with them."""
