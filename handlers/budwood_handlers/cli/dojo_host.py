"""The dojo's cycle in a terminal: traces are files, and each run happens at once."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any

from budwood.analysis.findings import Weakness
from budwood.analysis.readings import Refinement
from budwood.base.errors import BudgetError, BudwoodError, InputError, SandboxError
from budwood.base.markdown import code
from budwood.catalog.catalog import Catalog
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
from budwood_handlers.cli.studied import Studied
from budwood_handlers.cli.terminal import brief, notice, open_environment


class LocalHost:
    """It gathers each run's report and JSON, and the exit status that they add up to."""

    def __init__(
        self,
        folder: Path,
        repository: Repository,
        paths: Sequence[Path],
        sessions: Iterable[Session],
        days: float | None,
        is_private: bool,
    ) -> None:
        self._folder, self._repository, self._sessions, self._days = folder, repository, sessions, days
        self._paths = paths
        self._is_private, self.logins = is_private, own_logins()
        self.reports: list[str] = []
        self.runs: list[dict[str, Any]] = []
        self.status = 0

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self._repository.tree("HEAD"))

    @cached_property
    def studied(self) -> Studied:
        studied = Studied(self._folder, self._paths, self.settings.traces.days)
        studied.forget_deleted(self._sessions)
        return studied

    @property
    def may_quote(self) -> bool:
        return self._is_private or self.settings.traces.quote_publicly

    def study(self) -> Study:
        head = self._repository.resolve("HEAD")
        catalog, ledger = Catalog(self._repository.tree(head)), Ledger(self._repository).follow(head)
        refinement = self.studied.refinement() if self.settings.dojo.refine else self.studied.memory().refinement
        return Study(self._sessions, catalog, ledger, self._days, refinement)

    def open_context(self) -> AbstractContextManager[RunContext]:
        return self.studied.open_context()

    def keep(self, refinement: Refinement) -> None:
        self.studied.keep(refinement)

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
