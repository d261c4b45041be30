"""The GEPA search and its kinds of edit."""
