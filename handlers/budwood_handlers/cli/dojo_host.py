"""The dojo's cycle in a terminal: traces are files, and each run happens at once."""

import contextlib
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from budwood.analysis.findings import UNREFINED, Refinement, Weakness
from budwood.base.errors import BudgetError, BudwoodError, InputError, SandboxError
from budwood.base.markdown import code
from budwood.base.values import Value, digest
from budwood.catalog.catalog import Catalog
from budwood.config.operator import Operator, read_environment
from budwood.config.settings import Settings, read_settings
from budwood.features.dojo.cycle import Cycle
from budwood.features.dojo.study import Study
from budwood.features.learn.capture import Lesson
from budwood.features.learn.request import LearnRequest, Material
from budwood.features.learn.run import learn
from budwood.ledger.store import Ledger
from budwood.pipeline.context import RunContext
from budwood.pipeline.evolve import evolve
from budwood.pipeline.proposals import pending
from budwood.pipeline.request import EvolveRequest
from budwood.reports.authored import authored_report
from budwood.reports.run import report
from budwood.reports.summary import summary
from budwood.repository.git import Repository
from budwood.traces.session import Session
from budwood_handlers.cli.runs import merge_if_allowed
from budwood_handlers.cli.sources import own_logins
from budwood_handlers.cli.terminal import brief, notice, open_environment


class _Memory(Value):
    """What saves paying twice for one repository's traces. It holds none of their text."""

    format: int = 1
    studied: str = ""
    refinement: Refinement = UNREFINED


class LocalHost:
    """It gathers each run's report and JSON, and the exit status that they add up to."""

    def __init__(
        self, folder: Path, repository: Repository, sessions: Iterable[Session], days: float | None, is_private: bool
    ) -> None:
        self._folder, self._repository, self._sessions, self._days = folder, repository, sessions, days
        self._memory_file = read_environment(Operator).home / "dojo" / f"{digest(str(folder.resolve()))[:16]}.json"
        self._is_private, self.logins = is_private, own_logins()
        self.reports: list[str] = []
        self.runs: list[dict[str, Any]] = []
        self.status = 0

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self._repository.tree("HEAD"))

    @property
    def may_quote(self) -> bool:
        return self._is_private or self.settings.traces.quote_publicly

    def study(self) -> Study:
        head = self._repository.resolve("HEAD")
        catalog, ledger = Catalog(self._repository.tree(head)), Ledger(self._repository).follow(head)
        return Study(self._sessions, catalog, ledger, self._days, self.memory().refinement)

    @contextlib.contextmanager
    def open_context(self) -> Iterator[RunContext]:
        with open_environment(self._folder) as environment, RunContext(environment, "HEAD") as run_context:
            yield run_context

    def keep(self, refinement: Refinement) -> None:
        self.remember(refinement=refinement)

    def track(self, study: Study) -> None:
        """A terminal has no issues to keep."""

    def waiting(self, study: Study, is_named: bool) -> dict[str, str]:
        proposals = pending(self._repository, study.ledger)
        return {run.results[0].artifact.name: f"{code(run.id)} is waiting for review" for run in proposals}

    def search(self, cycle: Cycle, study: Study, weakness: Weakness) -> str:
        lessons = cycle.evidence(study, weakness)
        request = EvolveRequest(lessons.address or weakness.subject, lessons=lessons, unattended=not cycle.is_asked_for)
        try:
            with open_environment(self._folder) as environment:
                run = evolve(environment, request)
                merge = merge_if_allowed(environment.repository, run)
        except (BudgetError, InputError, SandboxError) as error:
            notice(f"Error: {error}")
            self.status = 2
            return "it could not start"
        self.reports.append(brief(report(run, merged_as=merge), run.id))
        self.runs.append(summary(run) | {"merged": bool(merge)})
        self.status = max(self.status, {"regressed": 1, "errored": 2}.get(run.verdict, 0))
        return ""

    def capture(self, cycle: Cycle, study: Study, lesson: Lesson) -> None:
        try:
            with open_environment(self._folder) as environment:
                run = learn(environment, LearnRequest(Material(lesson=lesson), unattended=not cycle.is_asked_for))
        except BudwoodError as error:
            notice(f"Error: {error}")
            return
        self.reports.append(brief(authored_report(run), run.id))
        self.runs.append(summary(run) | {"merged": False})

    def memory(self) -> _Memory:
        try:
            return _Memory.model_validate_json(self._memory_file.read_bytes())
        except (OSError, ValueError):
            return _Memory()

    def remember(self, **facts: object) -> None:
        memory = self.memory().model_copy(update=facts)
        self._memory_file.parent.mkdir(parents=True, exist_ok=True)
        self._memory_file.write_text(memory.model_dump_json())
