"""What a report asks of a kind."""

from abc import ABC, abstractmethod
from collections import Counter

from budwood.base.markdown import code, count
from budwood.base.numbers import percent
from budwood.base.registry import part_of
from budwood.gates.comparison import change_in
from budwood.ledger.record import Result, Run
from budwood.reports.evidence import shown_pairs
from budwood.reports.shrink import saving

_SPLITS = {"train": "training", "val": "validation", "holdout": "held out"}
_ORIGINS = {
    "repository": "from the repository",
    "issue": "from an issue",
    "trace": "from traces",
    "model": "model-written",
}


class Wording(ABC):
    advice = "add cases that it fails"
    """What to do after a search that found nothing."""
    evidence_title = "The evidence"

    @abstractmethod
    def reach(self, result: Result) -> str:
        """Say what an edit affects."""

    def scores(self, result: Result) -> str:
        """Give the words of a headline that follow the artifact's name."""
        return scores(result)

    def evidence(self, record: Run, result: Result) -> str:
        """Give what a report on this kind shows besides its scores."""
        return ""

    def signal(self, record: Run, result: Result) -> str:
        """Say what the scores rest on."""
        return signal(record, result)

    def authored_title(self, record: Run) -> str:
        """Give the title of a pull request for a change that was written outright."""
        return f"Learn {code(record.results[0].artifact.name, 80)}"

    def authored_subject(self, record: Run) -> str:
        """Name such a change in a headline."""
        result = record.results[0]
        what = f"{result.artifact.traits.noun} {code(result.artifact.name)}"
        if result.edit is None:
            return f"the {what}"
        return f"the new {what}" if result.edit.creates(result.artifact.path) else f"the patched {what}"


def wording_of(kind: str) -> Wording:
    wording: Wording = part_of(kind, "WORDING")
    return wording


def scores(result: Result) -> str:
    if result.own is None:
        return "passed its structural gates, and no case was run"
    pairs = shown_pairs(result.own)
    change = change_in(pairs)
    if change is None:
        return f"has no cases of its own, and was measured on {count(len(result.neighbours), 'neighbour')}"
    written = sum(pair.origin == "model" for pair in pairs)
    kind = "model-written " if written == len(pairs) else ""
    kind += "held-out " if result.own.searched and result.own.telling else ""
    cases = count(change.cases, f"{kind}case") + (f" ({written} model-written)" if 0 < written < len(pairs) else "")
    shorter = f"{saving(result)}, and " if result.shrink and saving(result) else ""
    return f"{shorter}scored {percent(change.after)} on {cases}, against {percent(change.before)} before"


def signal(run: Run, result: Result, checks: str = "Typed assertions (measured)") -> str:
    if result.own is None or not result.own.pairs:
        return "None: no case was scored."
    splits: Counter[str] = Counter()
    origins: Counter[str] = Counter()
    for row in result.census:
        splits[row.split] += row.cases
        origins[row.origin] += row.cases
    judged = sum(pair.judged for pair in result.own.pairs)
    if judged:
        judge = code(run.models["judge"])
        checks = f"Rubrics in {judged} of the cases that ran (judged by the model {judge}), and any typed assertions"
    by_origin = ", ".join(f"{origins[name]} {words}" for name, words in _ORIGINS.items() if origins[name])
    by_split = ", ".join(f"{splits[name]} {words}" for name, words in _SPLITS.items())
    dropped = (
        f" {result.own.unscored} could not be scored, and count for neither version." if result.own.unscored else ""
    )
    ran = f"{len(result.own.pairs) + result.own.unscored} ran {count(run.repeats, 'time')} per version"
    if result.target:
        total = len(result.own.pairs) + result.own.unscored
        ran = f"{total} ran on each version, and a regression case again if its score fell,"
    where = f"on {code(run.models['task'])}, in the {' and '.join(result.harnesses)} harness"
    return f"{checks}. Distinct cases: {by_origin}; {by_split}. {ran} {where}.{dropped}"
