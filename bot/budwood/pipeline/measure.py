"""Running two versions on the same cases, and pairing what came of it."""

import contextlib
import functools
import importlib
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, Protocol

from budwood.analysis.withheld import LEFT_OUT, without_recording
from budwood.artifacts.model import Artifact, Version
from budwood.base.errors import BudgetError, ProviderError, SandboxError
from budwood.base.markdown import code, paragraphs, tame
from budwood.base.secrets.scan import mask_secrets
from budwood.cases.assertions import is_rubric, rubric_of
from budwood.cases.checks import in_words
from budwood.cases.model import Case
from budwood.gates.comparison import Choices, Comparison, Flip, Lost, NoSkill, Pair, Side
from budwood.gates.regression import FEWEST_TESTABLE_CASES
from budwood.harnesses.attempt import OVERFLOWED
from budwood.harnesses.outcome import Outcome
from budwood.harnesses.rollouts import MeasureJob, Outcomes
from budwood.pipeline.context import RunContext
from budwood.pipeline.tool_calls import unscored_without_tools
from budwood.pipeline.unanswered import ByCase, try_again

CONFIRMING_REPEATS = 4
_REPLY_CHARACTERS = 20_000
_FEEDBACK_CHARACTERS = 300
_CHECK_CHARACTERS = 1000
_FALL = 0.05
"""A regression case whose score falls by this much is repeated."""
_BREAKS_AT = 0.5
"""A case that has many checks does not break by losing one, unless it is critical."""
Repeats = list[Outcome]


class Runner(Protocol):
    def __call__(self, cases: Sequence[Case], repeats: int, purpose: str) -> list[tuple[Repeats, Repeats]]:
        """Give each case's outcomes before and after the change. A new `purpose` means fresh replies."""


@dataclass(frozen=True)
class Sides:
    """Runs cases on two versions, in a fresh sandbox."""

    context: RunContext
    artifact: Artifact
    before: Version
    after: Version
    attempt: str = ""

    def __call__(self, cases: Sequence[Case], repeats: int, purpose: str) -> list[tuple[Repeats, Repeats]]:
        # With nothing changed there is only one thing to run, and a second run of it could differ only by noise.
        sides = {"before": self.before} | ({} if self.after == self.before else {"after": self.after})
        harness = self.context.harness
        if stray := next((case for case in cases if not harness.has_the_agent_of(case)), None):
            agent = code(stray.measured_by) if stray.measured_by else "a harness"
            raise SandboxError(
                f"{code(self.artifact.name)} was measured in {agent}, which the settings no longer name.",
                "Set `harness` back, or search again.",
            )
        if harness.runs_code(cases):
            self.context.environment.sandbox.require_code(f"Measuring {code(self.artifact.name)}")
        job = MeasureJob(
            harness=harness, sides=sides, cases=tuple(cases), repeats=repeats, attempt=f"{self.attempt}:{purpose}"
        )
        stage = f"{purpose} {code(self.artifact.name)}"
        found = self.context.perform(job, Outcomes, stage, len(cases) * repeats * len(sides)).by_side
        if any([len(outcomes) for outcomes in found.get(side, [])] != [repeats] * len(cases) for side in sides):
            raise SandboxError("The sandbox did not give a result for every case.", "Build its image again.")
        found = unscored_without_tools(self.context, cases, found)
        before, after = (
            [self._publishable(case, outcomes) for case, outcomes in zip(cases, found[side], strict=True)]
            for side in ("before", "after" if "after" in sides else "before")
        )
        return list(zip(before, after, strict=True))

    def _publishable(self, case: Case, outcomes: Repeats) -> Repeats:
        if self.context.withheld.holds(case) and case.is_private:
            return [each.model_copy(update={"reply": "", "actions": "", "feedback": LEFT_OUT}) for each in outcomes]
        if case.replay:
            return [without_recording(each, case.replay) for each in outcomes]
        return outcomes


def measure(
    artifact: Artifact,
    cases: Sequence[Case],
    judged: set[str],
    repeats: int,
    run: Runner,
    is_guarded: bool = False,
    is_strict: bool = False,
) -> Comparison:
    """Compare two versions. Duplicates are one case, and a case that either version could not score is in neither.

    `is_guarded` says that the run has a goal, and `is_strict` that any case breaks as a critical one does.
    """
    _load_statistics()
    stopped_by = ""

    def follow_up(some: Sequence[Case], times: int, purpose: str) -> ByCase:
        """What has been measured stands, though the money or the provider gives out here."""
        nonlocal stopped_by
        try:
            return _ran(some, times, run, purpose)
        except (BudgetError, ProviderError, SandboxError) as error:
            stopped_by = str(error)
            return {}

    outcomes = _ran(cases, 1 if is_guarded else repeats, run, "measuring")
    if is_guarded and repeats > 1:
        for key, (before, after) in follow_up(_fallen(cases, outcomes), repeats - 1, "repeating what fell in").items():
            outcomes[key] = (outcomes[key][0] + before, outcomes[key][1] + after)
    outcomes, unanswered = try_again(cases, outcomes, lambda some, purpose: _ran(some, 1, run, purpose))
    first_of = {case.key: case for case in reversed(cases)}
    partly_seen = {key for key, (before, after) in outcomes.items() if _without_a_verdict(before + after)}
    outcomes |= {key: _on_what_was_seen(first_of[key], *outcomes[key]) for key in partly_seen}
    problems = {key: problem for key, sides in outcomes.items() if (problem := _why_unscored(*sides)) is not None}
    scored = {key: sides for key, sides in outcomes.items() if key not in problems}
    critical = {case.key for case in cases if case.critical}
    own = {case.key for case in cases if case.purpose == "own"} & scored.keys()
    watched = own if is_strict else critical

    def broke(key: str, sides: tuple[Repeats, Repeats]) -> bool:
        return _broke(*sides, 1 if key in watched else _BREAKS_AT)

    suspects = {key for key in own if broke(key, scored[key]) and (key in watched or len(own) < FEWEST_TESTABLE_CASES)}
    again = [case for case in cases if case.key in suspects]
    second = follow_up(again, CONFIRMING_REPEATS, "confirming what broke in")
    unconfirmed = {key for key in suspects if key not in second or any(o.score is None for s in second[key] for o in s)}
    pairs = []
    for key, (before, after) in scored.items():
        case, old, new = first_of[key], _mean(before), _mean(after)
        is_private = case.is_private
        pairs.append(
            Pair(
                key=key,
                id=case.id,
                split=case.split or "holdout",
                origin=case.origin,
                purpose=case.purpose,
                critical=key in critical,
                judged=key in judged,
                before=old,
                after=new,
                broken=key in second and broke(key, second[key]),
                may_be_broken=key in unconfirmed,
                feedback=_why_it_failed(case, after) if new.score < old.score else "",
                old_fault=_why_it_failed(case, before) if case.purpose == "target" and not is_private else "",
                replies=("", "") if is_private else (_worst_reply(case, before), _worst_reply(case, after)),
                prompt="" if is_private else tame(case.prompt, _REPLY_CHARACTERS),
                flips=() if is_private or (case.replay and case.purpose == "target") else _flips(case, before, after),
                choices=_choices(case, before, after),
                replay_of=_replay_of(case),
            )
        )
    return Comparison(
        artifact=artifact,
        pairs=tuple(pairs),
        unscored=len(outcomes) - len(scored),
        unscored_critical=len(critical - (scored.keys() - unconfirmed)),
        unscored_by_purpose=Counter(first_of[key].purpose for key in problems),
        unanswered=unanswered,
        partly_seen=len(partly_seen & scored.keys()),
        stopped_by=stopped_by,
        cause=mask_secrets(next(iter(problems.values()), ""))[:300],
        lost=_lost(list(scored.values())),
    )


def measure_no_skill(
    context: RunContext, comparison: Comparison, baseline: Version, cases: Sequence[Case]
) -> NoSkill | None:
    """Run a sample of the measured cases with no skill at all. It informs and gates nothing, so it may be left out."""
    own = comparison.with_purpose("own")
    scores = {pair.key: pair.before.score for pair in [pair for pair in comparison.telling if pair in own] or own}
    tasks = {case.key: case for case in cases if case.key in scores and case.should_trigger is None}
    sample = [tasks[key] for key in sorted(tasks)[: context.settings.no_skill_cases]]
    bare = baseline.without_skill()
    with contextlib.suppress(BudgetError, ProviderError, SandboxError):
        outcomes = Sides(context, comparison.artifact, bare, bare)(sample, 1, "running without") if sample else []
        firsts = {case.key: repeats[0] for case, (repeats, _) in zip(sample, outcomes, strict=True)}
        if comparison.partly_seen:  # Code that crashed here may have been left out of the baseline's score.
            firsts = {key: outcome for key, outcome in firsts.items() if not outcome.crashed}
        found = {key: outcome.score for key, outcome in firsts.items() if outcome.score is not None}
        if found:
            return NoSkill(cases=len(found), score=fmean(found.values()), baseline=fmean(scores[key] for key in found))
    return None


@functools.cache
def _load_statistics() -> None:
    """The gates need SciPy, which takes half a second to load. It can do so while the model is answering."""
    threading.Thread(target=importlib.import_module, args=["scipy.special"]).start()


def _fallen(cases: Sequence[Case], outcomes: ByCase) -> list[Case]:
    """With a goal, every case runs once. Give the regression cases that fell, which get the other repeats.

    Goal cases are never repeated: a fresh one says more for the cost. A regression case can fail only on all of its
    repeats, so looking first adds no false alarms.
    """
    again = []
    for purpose in ("counter", "own"):
        group = [case for case in cases if case.purpose == purpose and _why_unscored(*outcomes[case.key]) is None]
        moves = {case.key: _mean(outcomes[case.key][1]).score - _mean(outcomes[case.key][0]).score for case in group}
        if moves and fmean(moves.values()) <= -_FALL:
            again += group
    return again


def _ran(cases: Sequence[Case], repeats: int, run: Runner, purpose: str) -> ByCase:
    outcomes = run(cases, repeats, purpose) if cases else []
    tasks: ByCase = {}
    for case, (before, after) in zip(cases, outcomes, strict=True):
        so_far = tasks.get(case.key, ([], []))
        tasks[case.key] = (so_far[0] + before, so_far[1] + after)
    return tasks


def _without_a_verdict(outcomes: Repeats) -> set[int]:
    """Code that crashes on every reply is broken. Where it crashes only on some, those have failed it."""
    crashed = {index for outcome in outcomes for index in outcome.crashed}
    graded = [outcome for outcome in outcomes if outcome.score is not None and not outcome.lost]
    broken = {index for index in crashed if all(index in outcome.crashed for outcome in graded)}
    return broken | {index for outcome in outcomes for index in outcome.unseen}


def _on_what_was_seen(case: Case, before: Repeats, after: Repeats) -> tuple[Repeats, Repeats]:
    """A check that gave no verdict in one outcome counts in none, so both versions meet the same checks."""
    unseen = _without_a_verdict(before + after)

    def rescored(outcome: Outcome) -> Outcome:
        if outcome.score is None or len(outcome.held) != len(case.assertions):
            return outcome
        held = tuple(None if index in unseen else each for index, each in enumerate(outcome.held))
        score = case.score_of(held)
        feedback = outcome.feedback
        if score is None and not outcome.crashed:
            feedback = "None of its checks gave a verdict on both versions."
        return outcome.model_copy(update={"held": held, "score": score, "feedback": feedback})

    return list(map(rescored, before)), list(map(rescored, after))


def _why_unscored(before: Repeats, after: Repeats) -> str | None:
    """A version that overflows where the other fits has lost the case. When neither fits, nothing was learned."""
    if all(outcome.never_began for outcome in before + after):
        return OVERFLOWED
    return next((outcome.feedback for outcome in before + after if outcome.score is None), None)


def _lost(cases: list[tuple[Repeats, Repeats]]) -> Lost | None:
    causes = Counter(outcome.lost for before, after in cases for outcome in before + after if outcome.lost)
    if not causes:
        return None
    before, after = (sum(any(outcome.lost for outcome in sides[side]) for sides in cases) for side in (0, 1))
    return Lost(before=before, after=after, cause=mask_secrets(causes.most_common(1)[0][0])[:300])


def _choices(case: Case, before: Repeats, after: Repeats) -> Choices | None:
    if case.expected_tool is None:
        return None
    old, new = (tuple(outcome.chosen for outcome in side) for side in (before, after))
    return Choices(expected=case.expected_tool, before=old, after=new, by_menu=any(o.by_menu for o in after))


def _flips(case: Case, before: Repeats, after: Repeats) -> tuple[Flip, ...]:
    flips = []
    for index, check in enumerate(case.assertions):
        # A duplicate of this case may have other checks.
        sides = ([o.held[index] for o in side if len(o.held) == len(case.assertions)] for side in (before, after))
        old, new = ([held for held in side if held is not None] for side in sides)
        if old and new and fmean(old) != fmean(new):
            flips.append(Flip(check=tame(in_words(check), _CHECK_CHARACTERS), before=fmean(old), after=fmean(new)))
    return tuple(flips)


def _broke(before: Repeats, after: Repeats, at_most: float) -> bool:
    fails = (o.score is not None and o.score < 1 and o.score <= at_most for o in after)
    return all(o.score == 1 for o in before) and all(fails)


def _why_it_failed(case: Case, outcomes: Repeats) -> str:
    """A case's only rubric may be long, and is recorded beside this, so then the judge's reason stands alone."""
    feedback = min(outcomes, key=lambda outcome: outcome.score or 0).feedback
    rubrics = [rubric_of(check) for check in case.assertions if is_rubric(check)]
    first, newline, rest = feedback.partition("\n")
    if len(rubrics) == 1 and first.startswith(opening := f"Not met: {' '.join(rubrics[0].split())} ("):
        feedback = first.removeprefix(opening).removesuffix(")") + newline + rest
    return mask_secrets(feedback)[:_FEEDBACK_CHARACTERS]


def _worst_reply(case: Case, outcomes: Repeats) -> str:
    """A replay is graded on what the agent did, so that goes with what it said."""
    worst = min(outcomes, key=lambda outcome: outcome.score or 0)
    actions = worst.actions if case.replay and case.tools else ""
    return tame(paragraphs(actions, worst.reply.strip()), _REPLY_CHARACTERS)


def _replay_of(case: Case) -> Literal["session", "variant"] | None:
    if case.replay is None:
        return None
    return "variant" if case.replay.is_variant else "session"


def _mean(outcomes: Repeats) -> Side:
    values = {name: [getattr(outcome, name) for outcome in outcomes] for name in Side.model_fields}
    return Side(**{name: fmean(found) for name, found in values.items() if None not in found})
