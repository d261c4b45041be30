"""What tests and benchmarks share. They use the library directly, so its kinds are loaded here."""

from budwood.startup import load_kinds

load_kinds()
