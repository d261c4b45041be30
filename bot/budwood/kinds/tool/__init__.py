"""Tool descriptions, in lists of tools and in Python source."""

from budwood.artifacts.traits import Traits

TRAITS = Traits(
    noun="tool description", related_noun="other tool", is_part=True, shares_folder=True, is_named_by_folder=True
)
