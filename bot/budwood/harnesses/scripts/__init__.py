"""Running the code of `python` and `javascript` assertions, in the sandbox."""
