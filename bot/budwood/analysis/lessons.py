"""A skill's failures in the field, and which of them a search may see."""

from collections.abc import Iterable, Iterator, Sequence

from budwood.analysis.evidence import Evidence
from budwood.base.values import Value, digest
from budwood.base.words import is_near_duplicate
from budwood.cases import replay
from budwood.cases.model import Case
from budwood.cases.splits import in_split
from budwood.traces.text import clip

MOST_LESSONS = 30
_HELD_OUT_PERCENT = 40
_FEEDBACK_CHARACTERS = 4000
_SHOWN_CHARACTERS = 200


class Lessons(Value):
    evidence: tuple[Evidence, ...]
    """Newest first, one for each session."""
    cause: str = ""
    """Set for a patch, which is about this cause alone."""
    summary: str = ""
    """Where a model has grouped the evidence, the one cause that it all has, in the model's words."""
    quotable: bool
    """Whether their text may be committed and posted."""
    address: str = ""
    """The artifact that they are about, if it is no skill."""

    @property
    def chosen(self) -> list[Evidence]:
        if self.summary:
            return list(self.evidence)
        return [each for each in self.evidence if self.cause in _causes(each)] or list(self.evidence)


def split(evidence: Sequence[Evidence], known: Sequence[Case]) -> tuple[list[Evidence], list[Evidence]]:
    """Give the sessions that a search may see, and those that are held out. `known` cases have their splits.

    A session's id decides, unless its request is much like another: requests that are alike share a split.
    """
    held_out = in_split(known, "holdout")
    keys, hidden_prompts = {case.key for case in held_out}, [case.prompt for case in held_out]
    seen = [case.prompt for case in known if case.split != "holdout"]

    def is_free(each: Evidence) -> bool:
        alike = is_near_duplicate(each.request, hidden_prompts) and not is_near_duplicate(each.request, seen)
        return not alike and key_of(each) not in keys

    free = [each for each in evidence if is_free(each)]
    shown = [each for each in free if int(digest(each.session), 16) % 100 >= _HELD_OUT_PERCENT] or free[-1:]
    while more := [
        each
        for each in free
        if each not in shown and is_near_duplicate(each.request, [*seen, *(other.request for other in shown)])
    ]:
        shown += more
    return [each for each in evidence if each in shown], [each for each in evidence if each not in shown]


def key_of(evidence: Evidence) -> str:
    """Give the key that its case has."""
    return Case(id="", prompt=evidence.request).key


def account(evidence: Evidence, characters: int) -> str:
    """Tell what happened, with each quoted text cut to a length."""

    def brief(text: str) -> str:
        return clip(" ".join(text.split()), characters)

    lines = [f"The user asked: {brief(evidence.request)}"]
    for call in evidence.failures:
        lines.append(f"The agent called {brief(f'{call.tool} {call.arguments}')}, which failed: {brief(call.error)}")
    for correction in evidence.corrections:
        lines += [f"The agent replied: {brief(correction.reply)}"] if correction.reply else []
        lines.append(f"The user corrected it: {brief(correction.text)}")
    if evidence.cause:
        lines.append(f"The cause, as a model read it: {brief(evidence.cause)}")
    if evidence.cure:
        lines.append(f"What put it right ({'verified' if evidence.is_verified else 'not verified'}): {evidence.cure}")
    return "\n".join(dict.fromkeys(lines))


def feedback(shown: Iterable[Evidence]) -> str:
    """Give as many accounts as fit."""
    accounts = dict.fromkeys(account(each, _SHOWN_CHARACTERS) for each in shown)
    return "\n\n".join(accounts)[:_FEEDBACK_CHARACTERS]


def texts_in(evidence: Iterable[Evidence]) -> Iterator[str]:
    for each in evidence:
        yield each.request
        yield from filter(None, (each.cause, each.cure))
        yield from replay.texts_in(each.recording)
        yield from (text for call in each.failures for text in (call.tool, call.arguments, call.error))
        yield from (text for correction in each.corrections for text in (correction.reply, correction.text))


def _causes(evidence: Evidence) -> set[str]:
    return {call.cause for call in evidence.failures} | {correction.kind for correction in evidence.corrections}
