"""Where skills come from: sources, what is learned from traces, and the drafting that runs in the sandbox."""
