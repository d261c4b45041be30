"""Where skills come from: sources, what traces teach, and the drafting that runs in the sandbox."""
