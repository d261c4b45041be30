"""Finding and masking secrets in text."""
