"""A memory is changed outright and never by a search. It is measured as the system message of its questions."""

import posixpath
from collections.abc import Sequence

from budwood.artifacts.model import Artifact, Problem, Skipped, Version
from budwood.base.errors import InputError
from budwood.base.markdown import code, listed
from budwood.cases.model import Case
from budwood.catalog.catalog import Catalog, Finder
from budwood.catalog.entry import Entry
from budwood.catalog.memory_files import TARGETS, memory_path, read_memory, target_of
from budwood.config.settings import Settings, read_settings
from budwood.gates import memory as memory_gates
from budwood.gates.authoring import check_lasting
from budwood.gates.finding import Finding
from budwood.gates.writes import files_in
from budwood.harnesses.coverage import find_gaps
from budwood.ledger.record import Intent, Result, Run
from budwood.pipeline.context import RunContext
from budwood.pipeline.kind import Authored, Kind, Subject
from budwood.pipeline.related import RelatedArtifacts, related_to, survey
from budwood.reports.wording import Wording
from budwood.repository.tree import Tree


class MemoryFinder(Finder):
    def find(self, catalog: Catalog, settings: Settings) -> list[Entry]:
        return []

    def changed(self, base: Catalog, head: Catalog, paths: Sequence[str]) -> list[tuple[Entry, Entry]]:
        return []

    def only_checked(self, catalog: Catalog) -> tuple[list[Entry], list[Skipped]]:
        used = _entries(catalog.tree)
        return used, _other_memories(catalog.tree, used)


class MemoryKind(Kind):
    has_written_cases = False

    def related_artifacts(self, context: RunContext, entry: Entry, changed: Entry | None) -> RelatedArtifacts:
        return survey(context, related_to(context.catalog, entry, changed))

    def gaps(self, context: RunContext, subject: Subject) -> list[str]:
        return find_gaps(*subject.versions, subject.cases, subject.to_run, context.harness, self.is_picked)


class AuthoredMemory(Authored):
    def read(self, context: RunContext, tree: Tree, artifact: Artifact) -> Entry:
        return Entry(artifact, read_memory(tree, context.settings, artifact.path).version)

    def fingerprint(self, tree: Tree, artifact: Artifact) -> str:
        return files_in(tree, [artifact.path]).hash

    def screen(
        self, context: RunContext, tree: Tree, versions: tuple[Version, Version], intent: Intent, cases: Sequence[Case]
    ) -> list[Finding]:
        old, new = (
            read_memory(each, context.settings, intent.artifact.path).memory for each in (context.catalog.tree, tree)
        )
        facts = [change.new for change in intent.entries if change.kind in ("promoted", "superseded") and change.new]
        return [
            memory_gates.check_identity(old, new),
            memory_gates.check_length(old, new, facts),
            memory_gates.check_sensitive(old, new),
            memory_gates.check_removals(old, new, [change.old for change in intent.entries]),
            memory_gates.check_answers(old, new, cases),
            check_lasting(old.text, new.text),
        ]

    def is_tidying(self, intent: Intent) -> bool:
        return not intent.lesson

    def gaps(self, intent: Intent) -> list[str]:
        superseded = listed(change.old for change in intent.entries if change.kind == "superseded")
        outdated = [f"Whether these are really outdated, as a model judged: {superseded}."] if superseded else []
        helps = "Whether it helps with any task: a new entry's case only asks for what that entry says."
        return ["Whether the new entries are true, and any question that was not asked.", helps, *outdated]


class MemoryWording(Wording):
    def reach(self, result: Result) -> str:
        return "every session that loads this memory"

    def authored_title(self, record: Run) -> str:
        verb = "Consolidate" if record.action == "dream" else "Add a fact to"
        return f"{verb} {code(record.results[0].artifact.path, 80)}"

    def authored_subject(self, record: Run) -> str:
        state = "consolidated" if record.action == "dream" else "extended"
        return f"the {state} {code(record.results[0].artifact.path)}"


def _entries(tree: Tree) -> list[Entry]:
    try:
        settings = read_settings(tree)
    except InputError:
        settings = Settings()  # That is a problem of its own.
    artifacts = (Artifact(kind="memory", name=target, path=memory_path(tree, settings, target)) for target in TARGETS)
    return [Entry(each, problems=_problems(tree, settings, each.path)) for each in artifacts if each.path in tree.paths]


def _other_memories(tree: Tree, used: list[Entry]) -> list[Skipped]:
    """List the other files that are named as a memory is. In lower case, the names are those of ordinary pages."""
    named = {path for path in tree.paths if target_of(path) and posixpath.basename(path)[:-3].isupper()}
    others = named - {entry.artifact.path for entry in used}
    return [Skipped(path=path, reason="a memory outside the folder in `memory.folder`") for path in sorted(others)]


def _problems(tree: Tree, settings: Settings, path: str) -> tuple[Problem, ...]:
    try:
        file = read_memory(tree, settings, path)
    except InputError as error:
        return (Problem(path=path, level="error", message=f"{error.detail} {error.hint}".strip()),)
    message = (
        f"It has {file.memory.size:,} characters, over its cap of {file.cap:,}, so nothing can be added. "
        f"Shorten it, or raise `memory.{file.target}_char_limit`."
    )
    return (Problem(path=path, level="warning", message=message),) if file.memory.size > file.cap else ()


FINDER = MemoryFinder()
KIND = MemoryKind()
AUTHORED = AuthoredMemory()
WORDING = MemoryWording()
