"""Memory: a file of lasting facts. Agents and consolidation write it. It is never searched, so it is in no catalog."""

from budwood.artifacts.traits import Traits

TRAITS = Traits(noun="memory", related_noun="related memory", has_sections=True)
