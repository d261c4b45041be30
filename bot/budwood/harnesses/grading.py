"""Playing the user's part in a case, and scoring what the agent did."""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace

from budwood.base.secrets.scan import mask_secrets
from budwood.cases import actions, assertions
from budwood.cases.actions import Scene, Step
from budwood.cases.model import Assertion, Case
from budwood.harnesses.attempt import SHELL_ENDED, Agent, Attempt, UngradedError, UnscoredError
from budwood.harnesses.outcome import Outcome
from budwood.harnesses.shortening import shorten, shorten_all
from budwood.models.calls import Ask
from budwood.sandbox.shell import ShellEndedError

_REPLY_CHARACTERS = 20_000
_ACTIONS_CHARACTERS = 20_000
_FEEDBACK_LINE_CHARACTERS = 4000
_EVIDENCE_CHARACTERS = 100_000
"""How much the judge sees of the tool calls, and again of the files that were written."""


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
    judged: list[str | None] = []
    if rubrics and not attempt.lost:
        # The judge goes first, since a `command` assertion may write files of its own.
        evidence = _evidence(steps, scene) if scene or (case.replay and case.tools) else ""
        judged = _judge(rubrics, case, attempt.reply, evidence, ask, rollout)

    def problem(check: Assertion) -> str | None:
        if attempt.lost:
            return attempt.lost
        if scene and actions.is_action(check):
            return None if actions.holds(check, steps, scene) else actions.describe(check)
        if check in rubrics:
            return judged[rubrics.index(check)]
        return None if assertions.holds(check, case.checked_text(attempt.reply)) else assertions.describe(check)

    problems = {index: problem(check) for index, check in enumerate(case.assertions) if check in counted}
    weights = {index: case.assertions[index].weight for index in problems}
    feedback = [_line(text) for text in dict.fromkeys(problems.values()) if text]
    if feedback and attempt.is_loaded is False:
        feedback.append("The agent did not load the skill, so it saw no more than its name and description.")
    if feedback and case.expected_output:
        feedback.append(f"Expected: {shorten(case.expected_output, _FEEDBACK_LINE_CHARACTERS)}")
    return Outcome(
        score=case.score(sum(weights[index] for index in problems if not problems[index]) / sum(weights.values())),
        reply=shorten(attempt.reply.strip(), _REPLY_CHARACTERS),
        actions="" if attempt.steps is None else _account(steps, _ACTIONS_CHARACTERS),
        feedback="\n".join(feedback),
        held=tuple(not problems[index] if index in problems else None for index in range(len(case.assertions))),
        reply_tokens=attempt.tokens,
        steps=None if attempt.steps is None else len(steps),
        loaded=attempt.is_loaded,
        lost=attempt.lost,
        recorded_results=sum(step.is_simulated is False for step in steps) if case.replay else None,
        simulated_results=sum(step.is_simulated is True for step in steps) if case.replay else None,
    )


def _judge(
    checks: Sequence[Assertion], case: Case, reply: str, evidence: str, ask: Ask, rollout: str
) -> list[str | None]:
    """Give what is wrong for each rubric, or None where nothing is."""
    from budwood.harnesses.judge import judge_rubrics  # It imports DSPy, which takes seconds.

    judgements = judge_rubrics([assertions.rubric_of(check) for check in checks], case, reply, evidence, ask, rollout)
    problems = []
    for check, judgement in zip(checks, judgements, strict=True):
        if judgement.passed is None:
            raise UngradedError(judgement.reason)
        problems.append(None if judgement.passed else f"Not met: {assertions.rubric_of(check)} ({judgement.reason})")
    return problems


def _evidence(steps: Sequence[Step], scene: Scene | None) -> str:
    files = [f"It wrote {path}:\n{text}" for path, text in scene.written().items()] if scene else []
    return "\n\n".join([_account(steps, _EVIDENCE_CHARACTERS), *shorten_all(files, _EVIDENCE_CHARACTERS)])


def _account(steps: Sequence[Step], characters: int) -> str:
    """Tell each tool call on a line of its own, so that no result can pass for another call."""
    if not steps:
        return "The agent called no tool."
    lines = [
        f"{number}. {step.name} {mask_secrets(json.dumps(step.args, ensure_ascii=False))}"
        f" -> {' '.join(mask_secrets(step.result).split())}"
        for number, step in enumerate(steps, 1)
    ]
    return "\n".join(shorten_all(["The agent's tool calls:", *lines], max(0, characters - len(lines))))


def _line(text: str) -> str:
    return shorten(" ".join(text.splitlines()), _FEEDBACK_LINE_CHARACTERS)
