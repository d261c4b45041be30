"""Memory: a file of lasting facts. It is written by agents and dreams, and never searched, so it is in no catalog."""

from budwood.artifacts.traits import Traits

TRAITS = Traits(noun="memory", neighbour_noun="related memory", has_sections=True)
