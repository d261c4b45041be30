"""A skill: a `SKILL.md`, and the files in its folder."""

from budwood.artifacts.traits import Traits

TRAITS = Traits(
    noun="skill", related_noun="related skill", is_named_by_folder=True, has_bare_name=True, has_sections=True
)
