"""Telling from a session which section of a prompt a correction is about."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from budwood.analysis.blame import Blame, Charge
from budwood.analysis.review import Review, Trouble
from budwood.base.words import terms_of
from budwood.catalog.entry import Entry
from budwood.kinds.prompt.sections import sections_of
from budwood.traces.session import Session, Turn

_LEAST_SHARED_TERMS = 2
_SECTION_CHARACTERS = 20_000


class PromptBlame(Blame):
    weakness = "prompt"

    @cached_property
    def _sections(self) -> list[tuple[Entry, set[str]]]:
        return [(entry, _terms(entry)) for entry in self.entries]

    def charges(self, session: Session, review: Review, earlier: Sequence[Charge]) -> Iterator[Charge]:
        explained = [charge.trouble.step for charge in earlier]
        unowned = (each for each in review.corrections if not each.skill and each.step not in explained)
        return (Charge(entry, each) for each in unowned if (entry := self._section(each)))

    def _section(self, trouble: Trouble) -> Entry | None:
        """Give the section whose words a correction shares most, if one stands out."""
        assert isinstance(trouble.step, Turn)
        said = set(terms_of(trouble.step.text))
        shared = [len(said & terms) for _, terms in self._sections]
        most = max(shared, default=0)
        stands_out = most >= _LEAST_SHARED_TERMS and shared.count(most) == 1
        return self._sections[shared.index(most)][0] if stands_out else None


def _terms(entry: Entry) -> set[str]:
    section = sections_of(entry.usable_version())[entry.artifact.name]
    return set(terms_of(f"{section.titles[0]} {section.spot.value}", _SECTION_CHARACTERS))
