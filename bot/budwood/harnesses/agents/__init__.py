"""The agents that people use, each run through its own command line. A new one is a module and a line in `known`."""
