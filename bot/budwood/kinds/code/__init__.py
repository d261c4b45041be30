"""Tool code: a Python file in which a reported fault is reproduced and fixed."""

from budwood.artifacts.traits import Traits

TRAITS = Traits(noun="tool code", neighbour_noun="related file")
