"""A kind of artifact that the library has never heard of: a `*.glossary` file, which an agent always has."""

from budwood.artifacts.traits import Traits

TRAITS = Traits(noun="glossary", related_noun="related glossary")
