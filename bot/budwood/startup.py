"""The top of the library: the one list of kinds, the one list of jobs, and the program that a sandbox runs.

A program calls `load_kinds` before it uses the library. Nothing is imported here until it is asked for, so that a
command or a job loads only what it needs.
"""

import functools
import pkgutil
from collections.abc import Mapping
from typing import Any

from budwood.base.registry import REGISTRY

KINDS = {
    "skill": "budwood.kinds.skill",
    "tool": "budwood.kinds.tool",
    "prompt": "budwood.kinds.prompt",
    "code": "budwood.kinds.code",
    "memory": "budwood.kinds.memory",
}
"""Each kind's package. Artifacts are listed in this order."""

JOBS = {
    "check judge": "budwood.harnesses.judge_check:JudgeCheckJob",
    "command": "budwood.sandbox.testing:CommandJob",
    "cover passages": "budwood.features.shrink.writing:CoverPassagesJob",
    "diagnose": "budwood.casegen.episodes:DiagnoseJob",
    "draft cases": "budwood.casegen.from_traces:DraftCasesJob",
    "dream": "budwood.features.memory.dreaming:DreamJob",
    "edit skill": "budwood.features.learn.drafting:EditSkillJob",
    "group episodes": "budwood.features.reading.grouping:GroupJob",
    "measure": "budwood.harnesses.rollouts:MeasureJob",
    "plan shrink": "budwood.features.shrink.planning:PlanShrinkJob",
    "probe": "budwood.sandbox.probe:Probe",
    "read request": "budwood.casegen.reading:ReadRequestJob",
    "read sessions": "budwood.features.reading.reader:ReadJob",
    "screen rubrics": "budwood.harnesses.screening:ScreeningJob",
    "search": "budwood.search.job:SearchJob",
    "state fact": "budwood.features.learn.drafting:StateFactJob",
    "write cases": "budwood.casegen.writing:WriteCasesJob",
    "write inputs": "budwood.casegen.inputs:WriteInputsJob",
    "write questions": "budwood.features.memory.questions:QuestionsJob",
    "write skill": "budwood.features.learn.drafting:WriteSkillJob",
    "write target cases": "budwood.casegen.goal_cases:WriteGoalCasesJob",
    "write variants": "budwood.casegen.variants:WriteVariantsJob",
}
"""All that a sandbox will perform, by `job_name`."""

_LIKELY_MODULES = ("budwood.harnesses.rollouts", "budwood.kinds.skill.rules")
"""What most jobs need, and so what a sandbox loads if it has to wait for its job."""

_MODULES = {
    "TRAITS": "",
    "RULES": ".rules",
    "MOVES": ".rules",
    "FINDER": ".kind",
    "KIND": ".kind",
    "AUTHORED": ".kind",
    "WORDING": ".kind",
}
"""Where a kind's package keeps each part. A sandbox never imports `kind`, which is slow to load.

Only a kind that is searched has `MOVES`, and only one that is written outright has `AUTHORED`.
"""


def load_kinds(kinds: Mapping[str, str] = KINDS, program: str = "budwood.startup") -> None:
    """A program with kinds of its own also names the module whose `main` loads them in a sandbox."""
    REGISTRY.kinds = {name: functools.partial(_part, package) for name, package in kinds.items()}
    REGISTRY.program = program


def job_class(name: str) -> Any:
    if name not in JOBS:
        raise LookupError(f"no job is named {name!r} in budwood.startup.JOBS")
    return pkgutil.resolve_name(JOBS[name])


def main(kinds: Mapping[str, str] = KINDS) -> None:
    """Perform one job, inside a sandbox."""
    from budwood.sandbox.guest import serve

    load_kinds(kinds)
    serve(job_class, _LIKELY_MODULES)


@functools.cache
def _part(package: str, part: str) -> object:
    return pkgutil.resolve_name(f"{package}{_MODULES[part]}:{part}")


if __name__ == "__main__":
    main()
