"""`budwood dojo`: the twins of `/dojo`, on trace files and a local repository."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import typer

from budwood.base.errors import InputError
from budwood.base.markdown import code, listed, paragraphs
from budwood.base.values import digest
from budwood.catalog.catalog import Catalog
from budwood.config.settings import read_settings
from budwood.features.dojo import report as say
from budwood.features.dojo.curve import learning_curve
from budwood.features.dojo.curve_report import curve_report
from budwood.features.dojo.cycle import Cycle
from budwood.features.dojo.study import Study
from budwood.pipeline.proposals import pending
from budwood.reports.analysis import Wording, analysis_report
from budwood.repository.git import Repository
from budwood.traces.reading import Reading, read_paths, usual_paths
from budwood_handlers.cli.analyze import Days, tell_what_was_left_out
from budwood_handlers.cli.dojo_host import LocalHost
from budwood_handlers.cli.registry import command
from budwood_handlers.cli.terminal import Json, Repo, notice, open_ledger, show, show_json
from budwood_handlers.notify import Channels

_COMMANDS = ("analyze", "improve", "report", "history", "status", "auto")

Words = Annotated[
    list[str] | None,
    typer.Argument(
        metavar=f"[{'|'.join(_COMMANDS)}] [PATH]...",
        help="What to do, by default `analyze`. Then trace files or folders, by default this machine's agents'.",
    ),
]
Skill = Annotated[str, typer.Option(metavar="NAME", help="For `improve` and `history`: only this skill.")]
Private = Annotated[bool, typer.Option("--private", help="The repository is private, so it may quote traces.")]


@command("dojo", "Learn from traces", place=2)
def dojo_command(
    words: Words = None,
    repo: Repo = Path(),
    days: Days = None,
    skill: Skill = "",
    private: Private = False,
    as_json: Json = False,
) -> None:
    """Learn from an agent's traces: rank weaknesses, search for fixes, and show how it is going."""
    first, *rest = words or ["analyze"]
    name, paths = (first.lower(), rest) if first.lower() in _COMMANDS else ("analyze", [first, *rest])
    if first.lower() not in _COMMANDS and not Path(first).expanduser().exists():
        raise InputError(f"{code(first)} is no command, file or folder.", f"The commands are {listed(_COMMANDS)}.")
    if skill and name not in ("improve", "history"):
        raise InputError("`--skill` goes only with `improve` and `history`.")
    with open_ledger(repo) as (repository, _):
        local = LocalDojo(repo, repository, [Path(path) for path in paths], days, skill, private, as_json)
        if name == "auto" and paths in (["on"], ["off"]):
            local.switch(paths == ["on"])
        else:
            getattr(local, name)()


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
        analysis = self._host.study().analysis
        can_fix = any(each.action in ("patch", "evolve") for each in analysis.weaknesses)
        advice = "**Next:** to search for fixes, run `budwood dojo improve` on the same traces." if can_fix else ""
        self._show(paragraphs(analysis_report(analysis, quote_traces=True), advice), analysis.model_dump(mode="json"))

    def improve(self) -> None:
        if self.skill and (reason := say.why_unchangeable(self._host.study(), self._name)):
            raise InputError(reason, say.SEE_TO_IT)
        texts, facts, status = self._search(is_asked_for=True)
        self._show(paragraphs(*texts), facts)
        raise typer.Exit(status)

    def auto(self) -> None:
        traces = digest(sorted((session.id, session.length) for session in self._reading))
        if traces == self._host.studied.memory().studied:
            facts: dict[str, Any] = {"runs": [], "skipped": [], **_standing(self._host.study())}
            self._show("**No new traces since the last run.** Nothing was spent or sent.", facts)
            return
        texts, facts, status = self._search(is_asked_for=False)
        if not status:
            self._host.studied.remember(studied=traces)
        text, more = self._report()
        self._show(paragraphs(*texts, text), facts | more)
        raise typer.Exit(status)

    def report(self) -> None:
        if read := Cycle(self._host).read().report(quote=True):
            notice(read)
        self._show(*self._report())

    def history(self) -> None:
        study = self._host.study()
        curve = learning_curve(
            study.active, study.changes, self._host.settings.dojo.timezone, self._name, study.refinement
        )
        self._show(curve_report(curve, on_github=False), curve.model_dump(mode="json"))

    def status(self) -> None:
        study = self._host.study()
        runs, analysis = [run.id for run in pending(self.repository, study.ledger)], study.analysis
        lines = [f"Waiting for review: {listed(runs) or 'none'}."]
        lines += say.standing_lines(study, self._host.settings, Channels().names)
        text = paragraphs(f"**{Wording(analysis, quote=True).headline()}**", "\n".join(f"- {line}" for line in lines))
        self._show(text, {"sessions": analysis.sessions, "weaknesses": len(analysis.weaknesses), "proposals": runs})

    def switch(self, wanted: bool) -> None:
        settings = read_settings(self.repository.tree("HEAD"))
        show_json({"auto": settings.dojo.auto}) if self.as_json else show(say.how_to_switch(settings, wanted))

    def _search(self, is_asked_for: bool) -> tuple[list[str], dict[str, Any], int]:
        """Give the reports, their JSON and the exit status."""
        host = self._host
        outcome = Cycle(host, is_asked_for, self._name).run()
        if review := outcome.read.report(quote=True):
            notice(review)
        if outcome.unquotable:
            notice("A skill made from these traces would quote them. If the repository is private, add `--private`.")
        opening = []
        if len(outcome.skipped) == len(outcome.choices):
            opening = ["**No search was started.**", "" if outcome.choices else say.nothing_to_fix(self._name)]
        reasons = [{"name": choice.weakness.subject, "reason": choice.held_back} for choice in outcome.skipped]
        texts = [*opening, *host.reports, say.choices_report(outcome.skipped, {})]
        return texts, {"runs": host.runs, "skipped": reasons}, host.status

    def _report(self) -> tuple[str, dict[str, Any]]:
        study = self._host.study()
        drops = [each.merge.run for each in study.observed if each.is_current and each.comparison.dropped]
        advice = (
            f"**Next:** to see if the change is the cause, run {listed(f'budwood recheck {run}' for run in drops)}."
        )
        for fault in Channels().send(say.short_report(study, self.folder.resolve().name)):
            notice(fault)
        return paragraphs(say.progress_report(study, True, {}), advice if drops else ""), _standing(study)

    def _show(self, text: str, facts: dict[str, Any]) -> None:
        tell_what_was_left_out(self._reading)
        show_json(facts) if self.as_json else show(text)

    @cached_property
    def _reading(self) -> Reading:
        return read_paths(self.paths or usual_paths())

    @cached_property
    def _host(self) -> LocalHost:
        return LocalHost(
            self.folder, self.repository, self.paths or usual_paths(), self._reading, self.days, self.is_private
        )

    @cached_property
    def _name(self) -> str:
        return Catalog(self.repository.tree("HEAD")).find(self.skill).artifact.name if self.skill else ""


def _standing(study: Study) -> dict[str, Any]:
    return {
        "sessions": study.analysis.sessions,
        "weaknesses": [each.model_dump(mode="json") for each in study.analysis.weaknesses],
        "field": [{"run": each.merge.run, **each.comparison.model_dump(mode="json")} for each in study.observed],
    }
