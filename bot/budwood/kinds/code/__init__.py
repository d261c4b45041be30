"""Tool code: a Python file in which a reported bug is reproduced and fixed."""

from budwood.artifacts.traits import Traits

TRAITS = Traits(noun="tool code", related_noun="related file")
