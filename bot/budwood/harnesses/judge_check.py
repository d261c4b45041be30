"""Trying the judge on answers that are known to be right and wrong."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from budwood.base.values import Value
from budwood.cases import assertions
from budwood.cases.model import Case
from budwood.harnesses.evidence import Evidence
from budwood.harnesses.judge import judge_rubrics
from budwood.harnesses.judge_probes import Probe
from budwood.models.calls import Ask
from budwood.sandbox.protocol import Job

_LITERAL = ("equals", "contains", "icontains", "starts-with")
_MISTAKES_ONE_IN = 5


class Grades(Value):
    passed: tuple[bool | None, ...]
    """For each probe that was tried, in order."""


class JudgeCheckJob(Job[Grades]):
    job_name = "check judge"

    probes: tuple[Probe, ...]
    concurrency: int
    thorough: bool
    """Go on after the judge can no longer be trusted."""

    def perform(self, ask: Ask) -> Grades:
        def grade(probe: Probe) -> bool | None:
            rubrics = [probe.rubric, probe.opposite] if probe.opposite else [probe.rubric]
            case = Case(id="", prompt=probe.request)
            first, *others = judge_rubrics(rubrics, case, probe.answer, Evidence(probe.actions), ask, "")
            # A wrong grade for the opposite rubric is a miss too.
            return not probe.right if others and others[0].passed is probe.right else first.passed

        passed: list[bool | None] = []
        with ThreadPoolExecutor(self.concurrency) as pool:
            while len(passed) < len(self.probes) and (self.thorough or not has_failed(self.probes, passed)):
                passed += pool.map(grade, self.probes[len(passed) : len(passed) + self.concurrency])
        return Grades(passed=tuple(passed))


def has_failed(probes: Sequence[Probe], passed: Sequence[bool | None]) -> bool:
    """A judge fails by passing a trick, or by missing over a fifth of the right answers or of the wrong ones.

    No grade is a miss. `passed` may stop short of the last probe.
    """
    tried = list(zip(probes, passed, strict=False))
    missed = [probe.right for probe, grade in tried if grade is not probe.right]
    return any(probe.trick and grade for probe, grade in tried) or any(
        missed.count(right) * _MISTAKES_ONE_IN > sum(probe.right == right for probe in probes)
        for right in (True, False)
    )


def known_answer(case: Case) -> str:
    """Give a reply that the case itself spells out and that meets all of its typed assertions, or ""."""
    literals = [check.value for check in case.assertions if check.type in _LITERAL and isinstance(check.value, str)]
    return next((reply for reply in [case.expected_output, *literals] if reply and _meets(case, reply)), "")


def probes_from(cases: Sequence[Case]) -> Iterator[Probe]:
    """Give each case's own answer, then another case's that fails its assertions. Model-written cases give none."""
    known = [(case, answer) for case in cases if case.origin == "repository" and (answer := known_answer(case))]
    for place, (case, answer) in enumerate(known):
        others = (known[(place + step) % len(known)][1] for step in range(1, min(len(known), 50)))
        if wrong := next((o for o in others if o.lower() != answer.lower() and not _meets(case, o)), ""):
            rubric = f"Agrees with this reference answer: {answer}"
            yield Probe(request=case.prompt, rubric=rubric, answer=answer, right=True)
            yield Probe(request=case.prompt, rubric=rubric, answer=wrong, right=False)


def _meets(case: Case, reply: str) -> bool:
    typed = [check for check in case.assertions if assertions.can_run(check)]
    return any(not check.type.startswith("not-") for check in typed) and all(assertions.holds(c, reply) for c in typed)
