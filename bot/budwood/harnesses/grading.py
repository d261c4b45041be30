"""Playing the user's part in a case, and scoring what the agent did."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from budwood.base.secrets.scan import mask_secrets
from budwood.cases import actions, assertions, scripts, skill_use
from budwood.cases.actions import Scene
from budwood.cases.model import Assertion, Case, Grade
from budwood.harnesses.attempt import SHELL_ENDED, Agent, Attempt, UngradedError, UnscoredError
from budwood.harnesses.evidence import Evidence, account, evidence_of, evidence_of_reading
from budwood.harnesses.judge import Judgement, judge_rubrics
from budwood.harnesses.outcome import Outcome
from budwood.harnesses.scripts.running import run_script
from budwood.harnesses.shortening import shorten
from budwood.models.calls import Ask
from budwood.sandbox.shell import ShellEndedError

_REPLY_CHARACTERS = 20_000
_ACTIONS_CHARACTERS = 20_000
_FEEDBACK_LINE_CHARACTERS = 4000


def play(agent: Agent, case: Case, counted: Collection[Assertion], ask: Ask, rollout: str) -> Outcome:
    """Score the first attempt on the `counted` assertions, then count the corrections it takes for all to pass."""

    def attempt(corrections: int) -> tuple[Outcome, bool]:
        so_far = case.model_copy(update={"corrections": case.corrections[:corrections]})
        made = agent.answer((case.prompt, *so_far.corrections)[-1])
        try:
            return _grade(so_far, counted, made, agent.scene, ask, rollout), bool(made.lost)
        except ShellEndedError:
            return _grade(so_far, counted, replace(made, lost=SHELL_ENDED), None, ask, rollout), True

    first, lost = attempt(0)
    if not case.corrections:
        return first
    latest, needed = first, 0
    try:
        while latest.score != 1 and not lost and needed < len(case.corrections):
            needed += 1
            latest, lost = attempt(needed)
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

    def grade(check: Assertion) -> Grade:
        if attempt.lost:
            return Grade(False, attempt.lost)
        if check not in rubrics:
            return _checked(check, case, attempt, scene)
        judgement = judged[rubrics.index(check)]
        if judgement.is_unseen:
            return Grade(None, f"The judge could not see what a check is about: {judgement.reason}")
        return Grade(judgement.passed, f"Not met: {assertions.rubric_of(check)} ({judgement.reason})")

    grades = {index: grade(check) for index, check in enumerate(case.assertions) if check in counted}
    unseen = tuple(index for index, each in grades.items() if each.passed is None)
    held = tuple(grades[index].passed if index in grades else None for index in range(len(case.assertions)))
    # A case that passes or fails whole cannot be decided without one of its rubrics.
    hidden = [index for index in unseen if case.assertions[index] in rubrics and case.pass_mark is not None]
    if hidden or len(unseen) == len(grades):
        raise UngradedError(grades[(hidden or unseen)[0]].reason)
    problems = [each.reason for each in grades.values() if each.passed is False]
    feedback = [_line(text) for text in dict.fromkeys(problems)]
    if feedback and attempt.is_loaded is False:
        feedback.append("The agent did not load the skill, so it saw no more than its name and description.")
    if feedback and case.expected_output:
        feedback.append(f"Expected: {shorten(case.expected_output, _FEEDBACK_LINE_CHARACTERS)}")
    return Outcome(
        score=case.score_of(held, {index: each.score for index, each in grades.items() if each.score is not None}),
        reply=shorten(attempt.reply.strip(), _REPLY_CHARACTERS),
        actions="" if attempt.steps is None else account(steps, _ACTIONS_CHARACTERS),
        feedback="\n".join(feedback),
        held=held,
        unseen=unseen,
        crashed=tuple(index for index, each in grades.items() if each.has_crashed),
        reply_tokens=attempt.tokens,
        steps=None if attempt.steps is None else len(steps),
        loaded=attempt.is_loaded,
        lost=attempt.lost,
        recorded_results=sum(step.is_simulated is False for step in steps) if case.replay else None,
        simulated_results=sum(step.is_simulated is True for step in steps) if case.replay else None,
    )


def _checked(check: Assertion, case: Case, attempt: Attempt, scene: Scene | None) -> Grade:
    """Run a check that needs no judge."""
    reply = case.checked_text(attempt.reply)
    if scripts.is_script(check):
        grade = run_script(check, case, reply, scene)
        lead = f"A {check.type} check gave no verdict." if grade.passed is None else scripts.describe(check)
        return replace(grade, reason=f"{lead} {mask_secrets(grade.reason)}".strip())
    if skill_use.is_skill_use(check):
        # Counted against a run that has no skill to load, it would be a gain for nothing.
        if attempt.is_loaded is None:
            return Grade(None, "There was no skill to load.")
        return Grade(skill_use.holds(check, attempt.skills or ()), skill_use.describe(check))
    if scene and actions.is_action(check):
        return Grade(actions.holds(check, attempt.steps or (), scene), actions.describe(check))
    return Grade(assertions.holds(check, reply), assertions.describe(check))


def _judge(
    checks: Sequence[Assertion], case: Case, reply: str, evidence: Evidence, ask: Ask, rollout: str
) -> list[Judgement]:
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
