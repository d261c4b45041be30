"""Playing the user's part in a case, and scoring what the agent did."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from budwood.cases import actions, assertions
from budwood.cases.actions import Scene
from budwood.cases.model import Assertion, Case
from budwood.harnesses.attempt import SHELL_ENDED, Agent, Attempt, UngradedError, UnscoredError
from budwood.harnesses.evidence import Evidence, account, evidence_of, evidence_of_reading
from budwood.harnesses.outcome import Outcome
from budwood.harnesses.shortening import shorten
from budwood.models.calls import Ask
from budwood.sandbox.shell import ShellEndedError

if TYPE_CHECKING:
    from budwood.harnesses.judge import Judgement

_REPLY_CHARACTERS = 20_000
_ACTIONS_CHARACTERS = 20_000
_FEEDBACK_LINE_CHARACTERS = 4000


def play(agent: Agent, case: Case, counted: Collection[Assertion], ask: Ask, rollout: str) -> Outcome:
    """Score the first attempt on the `counted` assertions, then count the corrections it takes for all to pass."""

    def attempt(message: str) -> tuple[Outcome, bool]:
        made = agent.answer(message)
        try:
            return _grade(case, counted, made, agent.scene, ask, rollout), bool(made.lost)
        except ShellEndedError:
            return _grade(case, counted, replace(made, lost=SHELL_ENDED), None, ask, rollout), True

    first, lost = attempt(case.prompt)
    if not case.corrections:
        return first
    latest, needed = first, 0
    try:
        while latest.score != 1 and not lost and needed < len(case.corrections):
            latest, lost = attempt(case.corrections[needed])
            needed += 1
    except UnscoredError:
        return first
    feedback = first.feedback
    if needed:
        feedback += "\n" + _line(f"The user then had to say: {' / '.join(case.corrections[:needed])}")
    interventions = needed if latest.score == 1 else len(case.corrections) + 1
    return first.model_copy(update={"interventions": interventions, "feedback": feedback})


def _grade(
    case: Case, counted: Collection[Assertion], attempt: Attempt, scene: Scene | None, ask: Ask, rollout: str
) -> Outcome:
    """Score an attempt as the weighted share of the counted assertions that pass."""
    steps = attempt.steps or ()
    rubrics = [check for check in case.assertions if check in counted and assertions.is_rubric(check)]
    judged: list[Judgement] = []
    if rubrics and not attempt.lost:
        # The judge goes first, since a `command` assertion may write files of its own.
        judged = _judge(rubrics, case, attempt.reply, _evidence(case, attempt, scene, ask), ask, rollout)

    def problem(check: Assertion) -> str | None:
        if attempt.lost:
            return attempt.lost
        if scene and actions.is_action(check):
            return None if actions.holds(check, steps, scene) else actions.describe(check)
        if check in rubrics:
            judgement = judged[rubrics.index(check)]
            return None if judgement.passed else f"Not met: {assertions.rubric_of(check)} ({judgement.reason})"
        return None if assertions.holds(check, case.checked_text(attempt.reply)) else assertions.describe(check)

    hidden = [(check, each.reason) for check, each in zip(rubrics, judged, strict=False) if each.is_unseen]
    unseen = tuple(index for index, check in enumerate(case.assertions) if any(check == one for one, _ in hidden))
    problems = {n: problem(check) for n, check in enumerate(case.assertions) if check in counted and n not in unseen}
    held = tuple(not problems[index] if index in problems else None for index in range(len(case.assertions)))
    # A case that passes or fails whole cannot be decided on some of its checks.
    if hidden and (not problems or case.pass_mark is not None):
        raise UngradedError(f"The judge could not see what a check is about: {hidden[0][1]}")
    feedback = [_line(text) for text in dict.fromkeys(problems.values()) if text]
    if feedback and attempt.is_loaded is False:
        feedback.append("The agent did not load the skill, so it saw no more than its name and description.")
    if feedback and case.expected_output:
        feedback.append(f"Expected: {shorten(case.expected_output, _FEEDBACK_LINE_CHARACTERS)}")
    return Outcome(
        score=case.score_of(held),
        reply=shorten(attempt.reply.strip(), _REPLY_CHARACTERS),
        actions="" if attempt.steps is None else account(steps, _ACTIONS_CHARACTERS),
        feedback="\n".join(feedback),
        held=held,
        unseen=unseen,
        reply_tokens=attempt.tokens,
        steps=None if attempt.steps is None else len(steps),
        loaded=attempt.is_loaded,
        lost=attempt.lost,
        recorded_results=sum(step.is_simulated is False for step in steps) if case.replay else None,
        simulated_results=sum(step.is_simulated is True for step in steps) if case.replay else None,
    )


def _judge(
    checks: Sequence[Assertion], case: Case, reply: str, evidence: Evidence, ask: Ask, rollout: str
) -> list["Judgement"]:
    from budwood.harnesses.judge import judge_rubrics  # It imports DSPy, which takes seconds.

    judgements = judge_rubrics([assertions.rubric_of(check) for check in checks], case, reply, evidence, ask, rollout)
    for judgement in judgements:
        if judgement.passed is None and not judgement.is_unseen:
            raise UngradedError(judgement.reason)
    return judgements


def _evidence(case: Case, attempt: Attempt, scene: Scene | None, ask: Ask) -> Evidence:
    if scene or (case.replay and case.tools):
        return evidence_of(attempt.steps or (), scene, ask)
    return Evidence() if attempt.steps is None or case.replay else evidence_of_reading(attempt.steps)


def _line(text: str) -> str:
    return shorten(" ".join(text.splitlines()), _FEEDBACK_LINE_CHARACTERS)
