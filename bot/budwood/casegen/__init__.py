"""Writing cases with a model, in the sandbox, from the baseline alone."""
