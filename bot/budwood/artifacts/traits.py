"""How the artifacts of a kind lie in a repository, and what they are called."""

from dataclasses import dataclass

from budwood.base.registry import part_of


@dataclass(frozen=True)
class Traits:
    noun: str
    related_noun: str
    """What one is called when it is measured beside another artifact's change."""
    is_part: bool = False
    """Whether it is one of several in its file."""
    shares_folder: bool = False
    """Whether those in one folder make one list, which is measured together."""
    shares_cases: bool = False
    """Whether each of those in one file counts all of the file's cases as its own."""
    is_named_by_folder: bool = False
    """Whether the path of its folder stands for it."""
    has_bare_name: bool = False
    """Whether it is listed by its name alone, with no kind in front."""
    has_telling_name: bool = True
    """Whether its name in a request is likely to mean it, and not an ordinary word."""
    has_sections: bool = False
    """Whether an edit is described by the Markdown headings that it falls under."""


def traits_of(kind: str) -> Traits:
    traits: Traits = part_of(kind, "TRAITS")
    return traits
