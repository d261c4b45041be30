"""What each command of `budwood dojo` does."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import typer

from budwood.analysis.findings import UNREFINED, Refinement
from budwood.base.errors import BudgetError, InputError, ProviderError, SandboxError
from budwood.base.markdown import code, listed, paragraphs
from budwood.base.values import Value, digest
from budwood.catalog.catalog import Catalog
from budwood.config.operator import Operator, read_environment
from budwood.config.settings import Settings, read_settings
from budwood.features.dojo import report as say
from budwood.features.dojo.curve import learning_curve
from budwood.features.dojo.curve_report import curve_report
from budwood.features.dojo.refine import refine
from budwood.features.dojo.study import Choice, Study
from budwood.ledger.store import Ledger
from budwood.pipeline.context import RunContext
from budwood.pipeline.evolve import evolve
from budwood.pipeline.proposals import pending
from budwood.pipeline.request import EvolveRequest
from budwood.reports.analysis import Wording, analysis_report
from budwood.reports.authored import authored_report
from budwood.reports.run import report
from budwood.reports.summary import summary
from budwood.repository.git import Repository
from budwood.traces.reading import Reading, read_paths, usual_paths
from budwood_handlers.cli.analyze import tell_what_was_left_out
from budwood_handlers.cli.learn import capture
from budwood_handlers.cli.runs import merge_if_allowed
from budwood_handlers.cli.terminal import brief, notice, open_environment, show, show_json
from budwood_handlers.notify import Channels


class _Memory(Value):
    """What saves paying twice for one repository's traces. It holds none of their text."""

    format: int = 1
    studied: str = ""
    refinement: Refinement = UNREFINED


@dataclass
class LocalDojo:
    folder: Path
    repository: Repository
    paths: list[Path]
    days: float | None
    skill: str
    is_private: bool
    as_json: bool

    def analyze(self) -> None:
        analysis = self._study().analysis
        is_mendable = any(each.action in ("patch", "evolve") for each in analysis.weaknesses)
        advice = "**Next:** to search for fixes, run `budwood dojo improve` on the same traces." * is_mendable
        self._show(paragraphs(analysis_report(analysis, quote_traces=True), advice), analysis.model_dump(mode="json"))

    def improve(self) -> None:
        if self.skill and (reason := say.why_unchangeable(self._study(), self._name)):
            raise InputError(reason, say.SEE_TO_IT)
        texts, facts, status = self._search(is_asked_for=True)
        self._show(paragraphs(*texts), facts)
        raise typer.Exit(status)

    def auto(self) -> None:
        traces = digest(sorted((session.id, session.length) for session in self._reading))
        if traces == self._memory().studied:
            facts: dict[str, Any] = {"runs": [], "skipped": [], **_standing(self._study())}
            self._show("**No new traces since the last run.** Nothing was spent or sent.", facts)
            return
        texts, facts, status = self._search(is_asked_for=False)
        if not status:
            self._remember(studied=traces)
        text, more = self._report()
        self._show(paragraphs(*texts, text), facts | more)
        raise typer.Exit(status)

    def report(self) -> None:
        self._show(*self._report())

    def history(self) -> None:
        study = self._study()
        curve = learning_curve(study.active, study.changes, self._settings.dojo.timezone, self._name)
        self._show(curve_report(curve, on_github=False), curve.model_dump(mode="json"))

    def status(self) -> None:
        study = self._study()
        runs, analysis = [run.id for run in pending(self.repository, study.ledger)], study.analysis
        lines = [f"Waiting for review: {listed(runs) or 'none'}."]
        lines += say.standing_lines(study, self._settings, Channels().names)
        text = paragraphs(f"**{Wording(analysis, quote=True).headline()}**", "\n".join(f"- {line}" for line in lines))
        self._show(text, {"sessions": analysis.sessions, "weaknesses": len(analysis.weaknesses), "proposals": runs})

    def switch(self, wanted: bool) -> None:
        text = say.how_to_switch(self._settings, wanted)
        show_json({"auto": self._settings.dojo.auto}) if self.as_json else show(text)

    def _search(self, is_asked_for: bool) -> tuple[list[str], dict[str, Any], int]:
        """Give the reports, their JSON and the exit status. One skill's refusal does not stop the next one's search."""
        self._refine()
        study, settings = self._study(), self._settings
        proposals = pending(self.repository, study.ledger)
        waiting = {run.results[0].artifact.name: f"{code(run.id)} is waiting for review" for run in proposals}
        choices = study.choose(waiting, 0 if is_asked_for else settings.dojo.min_sessions, self._name)
        skipped, texts, runs, status = [choice for choice in choices if choice.held_back], [], [], 0
        for weakness in (choice.weakness for choice in choices if not choice.held_back):
            lessons = study.lessons(weakness, self.is_private or settings.traces.quote_publicly)
            try:
                with open_environment(self.folder) as environment:
                    name = lessons.address or weakness.subject
                    run = evolve(environment, EvolveRequest(name, lessons=lessons, unattended=not is_asked_for))
                    merge = merge_if_allowed(environment.repository, run)
            except (BudgetError, InputError, SandboxError) as error:
                notice(f"Error: {error}")
                skipped.append(Choice(weakness, "it could not start"))
                status = 2
                continue
            texts.append(brief(report(run, merged_as=merge), run.id))
            runs.append(summary(run) | {"merged": bool(merge)})
            status = max(status, {"regressed": 1, "errored": 2}.get(run.verdict, 0))
        texts += [] if runs else ["**No search was started.**", "" if choices else say.nothing_to_mend(self._name)]
        for run in [] if self.skill else capture(self.folder, study, settings, self.is_private, is_asked_for):
            texts.append(brief(authored_report(run), run.id))
            runs.append(summary(run) | {"merged": False})
        reasons = [{"name": choice.weakness.subject, "reason": choice.held_back} for choice in skipped]
        return [*texts, say.choices_report(skipped, {})], {"runs": runs, "skipped": reasons}, status

    def _refine(self) -> None:
        if not self._settings.dojo.refine:
            return
        study = self._study()
        if not study.analysis.sessions:
            return
        try:
            with open_environment(self.folder) as environment, RunContext(environment, "HEAD") as run_context:
                found = refine(run_context, study.sessions, study.skills, self.days, self._memory().refinement)
        except (BudgetError, InputError, ProviderError, SandboxError) as error:
            notice(f"No model read the new turns. {error.message}")
        else:
            self._remember(refinement=found)

    def _report(self) -> tuple[str, dict[str, Any]]:
        study = self._study()
        drops = [each.merge.run for each in study.observed if each.is_current and each.comparison.dropped]
        advice = (
            f"**Next:** to see if the change is the cause, run {listed(f'budwood recheck {run}' for run in drops)}."
        )
        for fault in Channels().send(say.short_report(study, self.folder.resolve().name)):
            notice(fault)
        return paragraphs(say.progress_report(study, True, {}), advice if drops else ""), _standing(study)

    def _study(self) -> Study:
        """Read the repository as it is now, since a search adds to the ledger and may merge."""
        head = self.repository.resolve("HEAD")
        catalog, ledger = Catalog(self.repository.tree(head)), Ledger(self.repository).follow(head)
        return Study(self._reading, catalog, ledger, self.days, self._memory().refinement)

    def _show(self, text: str, facts: dict[str, Any]) -> None:
        tell_what_was_left_out(self._reading)
        show_json(facts) if self.as_json else show(text)

    @cached_property
    def _reading(self) -> Reading:
        return read_paths(self.paths or usual_paths())

    @cached_property
    def _settings(self) -> Settings:
        return read_settings(self.repository.tree("HEAD"))

    @cached_property
    def _name(self) -> str:
        return Catalog(self.repository.tree("HEAD")).find(self.skill).artifact.name if self.skill else ""

    @cached_property
    def _memory_file(self) -> Path:
        return read_environment(Operator).home / "dojo" / f"{digest(str(self.folder.resolve()))[:16]}.json"

    def _memory(self) -> _Memory:
        try:
            return _Memory.model_validate_json(self._memory_file.read_bytes())
        except (OSError, ValueError):
            return _Memory()

    def _remember(self, **facts: object) -> None:
        memory = self._memory().model_copy(update=facts)
        self._memory_file.parent.mkdir(parents=True, exist_ok=True)
        self._memory_file.write_text(memory.model_dump_json())


def _standing(study: Study) -> dict[str, Any]:
    return {
        "sessions": study.analysis.sessions,
        "weaknesses": [each.model_dump(mode="json") for each in study.analysis.weaknesses],
        "field": [{"run": each.merge.run, **each.comparison.model_dump(mode="json")} for each in study.observed],
    }
