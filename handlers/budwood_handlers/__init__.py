"""Every way into budwood: the command line, the web service, GitHub events and jobs."""

from budwood.startup import load_kinds

load_kinds()
