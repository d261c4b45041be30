"""Whether a description wins by taking requests that are another tool's, or no tool's."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from budwood.base.markdown import code, count, listed
from budwood.base.numbers import p_value
from budwood.cases.model import Case
from budwood.gates.comparison import Choices, Comparison, Pair, change_in
from budwood.gates.finding import Finding
from budwood.gates.statistics import ALPHA
from budwood.pipeline.measure import CONFIRMING_REPEATS, Runner

GATE = "taken requests"
NO_TOOL = "no tool"
_MOST_CONFIRMED = 3


def by_expected_tool(pairs: Iterable[Pair]) -> dict[str, list[Pair]]:
    """The cases that expect no tool come last."""
    groups = defaultdict(list)
    for pair in pairs:
        if pair.choices:
            groups[pair.choices.expected].append(pair)
    return dict(sorted(groups.items(), key=lambda group: (not group[0], group[0])))


def check_taking(own: Comparison, cases: Sequence[Case], edited: Collection[str], run: Runner) -> Finding:
    """A tool's few cases seldom make a drop significant, so one loss that fresh repeats confirm is enough."""
    others = [pair for pair in own.pairs if pair.choices and pair.choices.expected not in edited]
    contested = [p for p in others if p.choices and not {*p.choices.before, *p.choices.after}.isdisjoint(edited)]
    change = change_in(contested)
    lost, back = sum(pair.move < 0 for pair in contested), sum(pair.move > 0 for pair in contested)
    numbers = f"Of {count(len(others), 'request')} meant for another tool or none, it took {lost} and gave back {back}"
    if change and change.p_down <= ALPHA:
        return _finding(own, "fail", f"{numbers}: significantly more were taken ({p_value(change.p_down)}).")
    groups = sorted(by_expected_tool(own.pairs).values(), key=lambda pairs: sum(pair.move for pair in pairs))
    fallen = [pair for pairs in groups if sum(pair.move for pair in pairs) < 0 for pair in pairs]
    suspects = [pair.key for pair in fallen if pair.choices and _is_taken(pair.choices, edited)][:_MOST_CONFIRMED]
    again = list({case.key: case for case in cases if case.key in suspects}.values())
    outcomes = run(again, CONFIRMING_REPEATS, "confirming what was taken by") if again else []
    taken = []
    for case, sides in zip(again, outcomes, strict=True):
        old, new = (tuple(outcome.chosen for outcome in side) for side in sides)
        if _is_taken(Choices(expected=case.expected_tool or "", before=old, after=new), edited):
            taken.append(case)
    if not taken:
        return _finding(own, "pass", f"{numbers}.")
    victims = ", ".join(dict.fromkeys(code(case.expected_tool) if case.expected_tool else NO_TOOL for case in taken))
    confirmed = f"fresh repeats confirm that an edited tool now takes {listed(case.id for case in taken)}"
    return _finding(own, "fail", f"Requests for {victims} are met less often, and {confirmed}.")


def _is_taken(choices: Choices, edited: Collection[str]) -> bool:
    was_right = set(choices.before) == {choices.expected}
    return was_right and all(name in edited and name != choices.expected for name in choices.after)


def _finding(own: Comparison, outcome: str, reason: str) -> Finding:
    return Finding.model_validate({"gate": GATE, "outcome": outcome, "reason": reason, "subject": own.artifact.address})
