"""Learning from traces: what to do about each weakness, the cases that failures make, and how it is going."""
