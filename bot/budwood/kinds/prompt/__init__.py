"""Sections of a prompt: what is under a heading, or a named Python string."""

from budwood.artifacts.traits import Traits

TRAITS = Traits(
    noun="prompt section",
    related_noun="related prompt section",
    is_part=True,
    shares_cases=True,
    has_telling_name=False,
)
