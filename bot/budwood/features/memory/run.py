"""From dated notes to a consolidated memory, measured on questions about it."""

import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from budwood.artifacts.discovery import is_put_away
from budwood.artifacts.memory_document import Memory
from budwood.artifacts.model import Artifact
from budwood.base.characters import BOM
from budwood.base.errors import InputError
from budwood.base.markdown import code, count
from budwood.base.secrets.scan import mask_secrets
from budwood.base.values import digest
from budwood.cases.model import Case
from budwood.catalog.memory_files import TARGETS, MemoryFile, Target, open_memory
from budwood.config.settings import Settings
from budwood.features.learn.sources import read_file
from budwood.features.memory.dreaming import DreamJob, Dreamt
from budwood.features.memory.questions import Questions, QuestionsJob
from budwood.gates.memory import is_sensitive, without_sensitive
from budwood.gates.writes import files_in
from budwood.ledger.record import Run
from budwood.pipeline.authored import Candidate
from budwood.pipeline.authoring import Author, model_failure
from budwood.pipeline.context import RunContext
from budwood.pipeline.environment import Environment
from budwood.pipeline.judge import check_judge
from budwood.pipeline.run import run_attempt
from budwood.repository.draft import Draft
from budwood.repository.git import Repository
from budwood.repository.listing import Listing
from budwood.repository.tree import Tree, each_file_once, real_path

_RECENT = timedelta(days=7)
_MOST_NOTES = 100
_NOTE_CHARACTERS = 8000
_UNTOUCHED_QUESTIONS = 5
_LEFT_OUT = {
    "unsupported": "that their note does not bear out",
    "sensitive": "that looked sensitive or were about identity",
    "passing": "about a temporary problem",
    "overruled": "that an entry written after their note contradicts",
    "full": "that did not fit the cap (`memory.{}_char_limit`)",
}
_DATED = re.compile(r"(?<!\d)(\d{4})([-_.]?)(\d\d?)\2(\d\d?)(?!\d)[^/]*\.(?:md|markdown|txt)$", re.I)
_USUAL_FOLDERS = ("memory", "memories", "notes", "daily", "journal")


@dataclass(frozen=True, order=True)
class Note:
    day: date
    path: str


def dream(
    environment: Environment, target: Target, base: str = "HEAD", issue: int | None = None, unattended: bool = False
) -> Run:
    return run_attempt(environment, base, lambda context: _Dreamer(context, target, issue, unattended))


def unread_notes(repository: Repository, runs: Sequence[Run], base: str, settings: Settings, path: str) -> list[Note]:
    """Give the notes that are new or changed since the last consolidation among `runs` that ended, if one did."""
    tree = repository.tree(base)
    notes = _find_notes(tree, settings, path)
    dreams = (run for run in reversed(runs) if run.action == "dream" and run.results[0].artifact.path == path)
    last = next((run for run in dreams if run.verdict != "errored" and repository.find(run.base)), None)
    changed = set(repository.changed_paths(last.base, base)) if last else None
    return [note for note in notes if changed is None or real_path(tree, note.path) in changed]


class _Dreamer(Author):
    action = "dream"

    def __init__(self, context: RunContext, target: Target, issue: int | None, unattended: bool) -> None:
        super().__init__(context, Artifact(kind="memory", name=target, path=""), issue, unattended)
        self.target = target

    def propose(self) -> Candidate | None:
        context, tree = self.context, self.context.catalog.tree
        file = open_memory(tree, context.settings, self.target)
        self.intend(artifact=file.artifact)
        self.require_no_proposal(file.path)
        notes = self._notes(file)
        if not notes and not file.memory.entries:
            raise InputError(
                f"There is nothing to consolidate: {code(file.path)} is empty, and there are no dated notes to read.",
                "Commit notes such as `memory/2031-05-03.md`, or set `memory.notes` to their folder.",
            )
        others = (open_memory(tree, context.settings, other).memory.text for other in TARGETS if other != self.target)
        job = DreamJob(
            path=file.path,
            target=self.target,
            text=file.memory.text,
            cap=file.cap,
            notes=notes,
            newer=self._newer(file, notes),
            elsewhere="".join(others),
        )
        dreamt = context.perform(job, Dreamt, f"consolidating {code(file.path)}")
        if dreamt.failure:
            raise model_failure(dreamt.failure, dreamt.cause)
        self.notes += [_left_out_note(dreamt.left_out, self.target)] if dreamt.left_out else []
        masked = (c.model_copy(update={"old": mask_secrets(c.old), "new": mask_secrets(c.new)}) for c in dreamt.changes)
        self.intend(entries=tuple(masked))
        draft = Draft(context.repository, context.base)
        if dreamt.text == file.memory.text:
            return None
        draft.put(file.path, dreamt.text.encode())
        bare = Candidate(self.commit(draft, f"Consolidate {posixpath.basename(file.path)}"), self.intent)
        if not self.deserves_cases(bare):
            return bare
        return Candidate(bare.head, self.intent, self._questions(file))

    def _notes(self, file: MemoryFile) -> dict[str, str]:
        """A line that looks sensitive never reaches the model."""
        context = self.context
        sound = [run for run in context.ledger.runs if run.verdict not in ("rejected", "regressed")]
        unread = unread_notes(context.repository, sound, context.base, context.settings, file.path)
        every = _find_notes(context.catalog.tree, context.settings, file.path)
        recent = [] if self.unattended else [note for note in every if note.day >= (context.time - _RECENT).date()]
        chosen, withheld = sorted({*unread, *recent}), 0
        texts: dict[str, str] = {}
        for note in chosen[-_MOST_NOTES:]:
            whole = read_file(context.catalog.tree, note.path).text.removeprefix(BOM)
            lines = mask_secrets(whole[: 2 * _NOTE_CHARACTERS])[:_NOTE_CHARACTERS].splitlines()
            kept = list(without_sensitive(lines))
            withheld += len(lines) - len(kept)
            texts |= {note.path: text} if (text := "\n".join(kept).strip()) else {}
            if len(whole) > _NOTE_CHARACTERS:
                self.notes.append(f"Only the first {_NOTE_CHARACTERS:,} characters of {code(note.path)} were read.")
        older = f", and not the {len(chosen) - _MOST_NOTES} before them" if len(chosen) > _MOST_NOTES else ""
        sensitive = f", less {count(withheld, 'line')} that looked sensitive" if withheld else ""
        self.notes.insert(0, f"It read {count(len(texts), 'dated note')}{sensitive}{older}.")
        return texts

    def _newer(self, file: MemoryFile, paths: Collection[str]) -> dict[str, tuple[str, ...]]:
        """An entry is as old as the note that it points to. Any other is newer than a note committed before it."""
        context, newer = self.context, {}
        every = _find_notes(context.catalog.tree, context.settings, file.path)
        cited = {text: [note for note in every if f"(see {note.path})" in text] for text in file.memory.texts}
        for note in (note for note in every if note.path in paths):
            written = context.repository.last_commit(context.base, [real_path(context.catalog.tree, note.path)])
            tree = context.repository.tree(written)
            then = Memory.parse(files_in(tree, [file.path]).files.get(file.path, ""), file.path)
            newer[note.path] = tuple(
                text for text, notes in cited.items() if (max(notes) > note if notes else not then.find(text))
            )
        return newer

    def _questions(self, file: MemoryFile) -> list[Case]:
        """Ask about every entry that was reworded or dropped, a few that were not, and every new fact."""
        changes = self.intent.entries
        touched = {change.old for change in changes}
        untouched = [e.text for e in file.memory.entries if e.text not in touched and not e.is_identity]
        old = [change.old for change in changes if change.kind in ("reworded", "removed")]
        old += sorted({text for text in untouched if not is_sensitive(text)}, key=digest)[:_UNTOUCHED_QUESTIONS]
        job = QuestionsJob(
            kept=tuple(text for text in old if not is_sensitive(text)),
            new=tuple(change.new for change in changes if change.kind in ("promoted", "superseded") and change.new),
            outdated=tuple(change.old for change in changes if change.kind == "superseded"),
        )
        written = self.context.perform(job, Questions, "writing questions on the memory")
        if written.failure:
            raise model_failure(written.failure, written.cause)
        asked = list(job.cases(written.questions, has_judge=True))
        if asked and not (trial := check_judge(self.context, [case for _, case in asked])).trusted:
            self.notes.append(f"{trial.summary} So each answer was checked for a key word instead.")
            asked = list(job.cases(written.questions, has_judge=False))
        entries = len(job.kept) + len(job.new)
        if unasked := entries - len({entry for entry, _ in asked}):
            self.notes.append(f"No usable question was written on {unasked} of the {entries} entries chosen.")
        return [case for _, case in asked]


def _left_out_note(left_out: Mapping[Any, int], target: str) -> str:
    reasons = "; ".join(f"{number} {_LEFT_OUT[reason].format(target)}" for reason, number in left_out.items())
    return f"Facts that were not promoted: {reasons}."


def _find_notes(tree: Tree, settings: Settings, memory_path: str) -> list[Note]:
    """Oldest first. Unless the settings say where, they are in a usual folder in or beside the memory's."""
    own, listing = posixpath.dirname(memory_path), Listing(tree.paths)
    usual = [own, *(posixpath.join(above, name) for above in (own, posixpath.dirname(own)) for name in _USUAL_FOLDERS)]
    folders = list(filter(None, usual)) if settings.memory.notes is None else [settings.memory.notes]
    notes = set()
    for path in each_file_once(tree, (path for folder in folders for path in listing.under(folder))):
        if (found := _DATED.search(path)) and not is_put_away(posixpath.dirname(path)):
            with suppress(ValueError):
                notes.add(Note(date(int(found[1]), int(found[3]), int(found[4])), path))
    return sorted(notes)
