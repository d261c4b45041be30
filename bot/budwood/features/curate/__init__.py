"""Keeping a collection of skills and memories in order, and drawing it."""
