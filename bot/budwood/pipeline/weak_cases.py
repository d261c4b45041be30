"""Whether a skill's cases could tell two versions of it apart, as far as that can be known without a model."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Literal

import regex

from budwood.base.errors import InputError
from budwood.base.markdown import count, listed
from budwood.base.values import Value
from budwood.cases import assertions, skill_use
from budwood.cases.model import Assertion, Case
from budwood.cases.splits import assign_splits, distinct, in_split
from budwood.catalog.catalog import Catalog
from budwood.config.settings import Settings, read_settings
from budwood.gates.statistics import ALPHA, alpha_for, cases_needed
from budwood.harnesses.choosing import choose_harness
from budwood.harnesses.rollouts import Harness

Reason = Literal["no_check", "always_pass", "never_pass", "too_few"]
_ANY_REPLIES = ("x", "Q", "7", "I cannot help with that request.")
# With a limit on its length or a thing that it forbids, a pattern can pass all of those and still fail a reply.
_FORBIDS = regex.compile(r"\(\?<?!|\$|\\Z")


class Weakness(Value):
    name: str
    path: str
    reason: Reason
    cases: tuple[str, ...]
    """The ids of those that it is about."""
    message: str


def find_weaknesses(catalog: Catalog) -> list[Weakness]:
    """A skill with no cases has none: `check` lists its count, and a search writes cases for it."""
    try:
        settings = read_settings(catalog.tree)
    except InputError:
        return []  # The survey reports it, and no case can run until it is mended.
    harness = choose_harness(settings, 1, {})
    found = []
    for entry in (entry for entry in catalog.entries if entry.is_usable):
        routed = {case.prompt for case in entry.cases if case.should_trigger is not None}
        tasks = (case for case in entry.cases if case.should_trigger is None)
        graded = [case for case in tasks if not (case.prompt in routed and _asks_only_for_loads(case))]
        for reason, cases, message in _found(graded, harness, settings):
            name, path, ids = entry.artifact.name, entry.artifact.path, tuple(case.id for case in cases)
            found.append(Weakness(name=name, path=path, reason=reason, cases=ids, message=message))
    return found


def _asks_only_for_loads(case: Case) -> bool:
    """Its trigger case does its work."""
    return all(skill_use.is_skill_use(check) or _passes_anything(check) for check in case.assertions)


def _found(cases: list[Case], harness: Harness, settings: Settings) -> Iterator[tuple[Reason, list[Case], str]]:
    groups: dict[Reason | None, list[Case]] = {}
    for case in cases:
        groups.setdefault(_flaw(case, harness), []).append(case)
    if flawed := groups.get("no_check"):
        kinds = listed(sorted({check.type for case in flawed for check in case.assertions if check.weight}))
        advice = "Add a rubric or a check on the reply, or choose a `harness` that can run those."
        yield (
            "no_check",
            flawed,
            f"No check can be run in {_named(flawed)}, which {_have(flawed)} only {kinds}. {advice}",
        )
    if flawed := groups.get("always_pass"):
        yield "always_pass", flawed, f"Any reply passes {_named(flawed)}. Add a check on what a good reply says."
    if flawed := groups.get("never_pass"):
        advice = "Correct the checks that contradict each other, or a threshold above 1."
        yield "never_pass", flawed, f"No reply can pass {_named(flawed)}. {advice}"
    if cases and (message := _too_few(groups.get(None, []), settings)):
        yield "too_few", groups.get(None, []), message


def _too_few(telling: list[Case], settings: Settings) -> str:
    have, needed = distinct(telling), cases_needed(ALPHA)
    if have < needed:
        lack = f"It has {count(have, 'distinct case')} that can show a change, and `compare` needs at least {needed}."
        writes = " `evolve` writes more by itself." if settings.min_cases > have else ""
        return f"{lack} Add {needed - have} or more (docs/guides/write-cases.md).{writes}"
    held_out, needed = distinct(in_split(assign_splits(telling), "holdout")), cases_needed(alpha_for(1))
    if held_out < needed and not settings.min_cases:
        lack = f"It has {count(held_out, 'held-out case')} that can show a gain, and a search needs at least {needed}."
        return f"{lack} Add cases with `split: holdout`, or raise `min_cases` so that `evolve` writes some."
    return ""


def _flaw(case: Case, harness: Harness) -> Reason | None:
    unmeasured = harness.unmeasured(case)
    counted = [check for check in case.assertions if check.weight and check not in unmeasured]
    if not counted:
        return "no_check"
    free = sum(check.weight for check in counted if _passes_anything(check)) / sum(check.weight for check in counted)
    if case.score(free) == 1:
        return "always_pass"
    # Where a case scores a share, its other checks can still move.
    needs_both = case.pass_mark == 1 or (case.pass_mark is None and len(counted) == 2)
    return "never_pass" if case.score(1) == 0 or (needs_both and _contradict(counted)) else None


def _passes_anything(check: Assertion) -> bool:
    """A check that forbids something is a guard, however seldom it fails."""
    if check.type != "regex" or _FORBIDS.search(str(check.value)):
        return False
    return all(assertions.holds(check, reply) for reply in _ANY_REPLIES)


def _contradict(checks: Sequence[Assertion]) -> bool:
    return any(_rules_out(one, other) for one, other in itertools.permutations(checks, 2))


def _rules_out(one: Assertion, other: Assertion) -> bool:
    """Tell whether every reply that passes `one` must fail `other`."""
    if (other.type, other.value) == (f"not-{one.type}", one.value):
        return True
    if not assertions.can_run(other) or not isinstance(one.value, str):
        return False
    forbids_a_part = {
        "contains": ("not-contains", "not-contains-any", "not-icontains", "not-icontains-any"),
        "starts-with": ("not-contains", "not-contains-any", "not-icontains", "not-icontains-any", "not-starts-with"),
        "icontains": ("not-icontains", "not-icontains-any"),
    }
    is_decided = one.type == "equals" or other.type in forbids_a_part.get(one.type, ())
    return is_decided and not assertions.holds(other, one.value)


def _named(cases: Sequence[Case]) -> str:
    return f"{count(len(cases), 'case')} ({listed(case.id for case in cases)})"


def _have(cases: Sequence[Case]) -> str:
    return "has" if len(cases) == 1 else "have"
