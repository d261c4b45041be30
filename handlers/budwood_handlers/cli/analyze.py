"""`budwood analyze`: weaknesses in an agent's traces."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from budwood.analysis.analyze import active_sessions, analyze, known_skills
from budwood.analysis.findings import KnownSkill
from budwood.analysis.readings import UNREFINED, Refinement
from budwood.base.markdown import count, paragraphs
from budwood.catalog.catalog import Catalog
from budwood.config.settings import read_settings
from budwood.reports.analysis import analysis_report
from budwood.repository.tree import FolderTree
from budwood.traces.reading import Reading, read_paths, usual_paths
from budwood_handlers.cli.registry import command
from budwood_handlers.cli.sources import own_logins
from budwood_handlers.cli.studied import Studied
from budwood_handlers.cli.terminal import Json, notice, show, show_json

Paths = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[PATH]...", help="Trace files or folders. By default, those of each known agent."),
]
Skills = Annotated[Path | None, typer.Option("--repo", metavar="DIR", help="The repository that contains the skills.")]
Days = Annotated[float | None, typer.Option(metavar="N", help="Only the sessions active in the last N days.")]
Refine = Annotated[
    bool, typer.Option("--refine", help="Have the judge model read the sessions, and group them by cause.")
]

_MOST_NOTICES = 5


@command("analyze", "Learn from traces", place=1)
def analyze_command(
    paths: Paths = None, repo: Skills = None, days: Days = None, refine: Refine = False, as_json: Json = False
) -> None:
    """Find an agent's weaknesses in its traces. No model is needed."""
    paths = paths or usual_paths()
    reading = read_paths(paths)
    repo = repo or (Path() if refine else None)
    skills = known_skills(Catalog(FolderTree(repo))) if repo else None
    refinement = _read(repo, paths, reading, skills or (), days) if repo and refine else UNREFINED
    analysis = analyze(reading, skills, days, refinement)
    tell_what_was_left_out(reading)
    if as_json:
        read = {"formats": reading.formats, "skipped_records": reading.skipped_records}
        show_json(analysis.model_dump(mode="json") | read | {"ignored_files": len(reading.ignored)})
        return
    can_fix = skills and any(each.action in ("patch", "evolve") for each in analysis.weaknesses)
    advice = "**Next:** to search for fixes, run `budwood dojo improve` on the same traces." if can_fix else ""
    show(paragraphs(analysis_report(analysis, quote_traces=True), reading.unread, advice))


def _read(
    repo: Path, paths: list[Path], reading: Reading, skills: Sequence[KnownSkill], days: float | None
) -> Refinement:
    studied = Studied(repo, paths, read_settings(FolderTree(repo)).traces.days)
    studied.forget_deleted(reading)
    read = studied.read(lambda: active_sessions(reading, days), skills, own_logins())
    if said := read.report(quote=True):
        notice(said)
    return read.refinement


def tell_what_was_left_out(reading: Reading) -> None:
    for reason in reading.ignored[:_MOST_NOTICES]:
        notice(f"Ignored {reason}")
    if len(reading.ignored) > _MOST_NOTICES:
        notice(f"Ignored {count(len(reading.ignored), 'file')} in all.")
    if reading.skipped_records:
        notice(f"Skipped {count(reading.skipped_records, 'bad record')}.")
