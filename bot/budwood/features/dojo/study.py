"""What traces show about a repository's skills, given when the ledger says that each was changed."""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from budwood.analysis.analyze import active_sessions, analyze, known_skills
from budwood.analysis.before_after import FieldComparison, compare_around, visits_in
from budwood.analysis.evidence import evidence_for
from budwood.analysis.findings import Analysis, KnownSkill, Weakness
from budwood.analysis.lessons import MOST_LESSONS, Lessons
from budwood.analysis.readings import Refinement
from budwood.analysis.versions import DatedByVersion, Versions
from budwood.artifacts.model import JOINER, Artifact
from budwood.base.markdown import count
from budwood.catalog.catalog import Catalog
from budwood.features.dojo.others import Others
from budwood.ledger.past import Past
from budwood.ledger.record import Event, Run
from budwood.ledger.store import Ledger
from budwood.repository.tree import CommitTree, real_path
from budwood.traces.session import Session

MOST_RUNS = 3


@dataclass(frozen=True)
class Observed:
    """A merged change, and how its skill did from the change before it until the one after."""

    merge: Event
    comparison: FieldComparison
    is_current: bool


@dataclass(frozen=True)
class Choice:
    weakness: Weakness
    held_back: str
    """Why it gets no run, as Markdown that can follow "since". Empty if it gets one."""


class Study:
    """`sessions` is iterated several times."""

    def __init__(
        self, sessions: Iterable[Session], catalog: Catalog, ledger: Ledger, days: float | None, refinement: Refinement
    ) -> None:
        self._given, self.catalog, self.ledger, self.days = sessions, catalog, ledger, days
        self.refinement = refinement
        self._lessons: dict[str, Lessons] = {}
        self._rounds: dict[Artifact, list[Event]] = {}

    @cached_property
    def sessions(self) -> Iterable[Session]:
        """A session that shows which text of a skill it loaded counts towards that text, whatever its date."""
        skills = [entry.artifact for entry in self.catalog.entries]
        versions = {skill.name: self._versions_of(skill) for skill in skills if self._changes_to(skill)}
        return DatedByVersion(self._given, versions) if versions else self._given

    def _versions_of(self, skill: Artifact) -> Versions:
        events, tree = self._changes_to(skill), self.catalog.tree
        tip = tree.commit if isinstance(tree, CommitTree) else "HEAD"
        texts = self.ledger.texts_between(real_path(tree, skill.path), events, tip)
        return Versions([event.time.timestamp() for event in events], texts)

    @property
    def active(self) -> Iterable[Session]:
        return active_sessions(self.sessions, self.days)

    @cached_property
    def changes(self) -> dict[str, list[Event]]:
        """Each skill's merges and reverts, oldest first. Each begins a new count of its weaknesses."""
        return {e.artifact.name: found for e in self.catalog.entries if (found := self._changes_to(e.artifact))}

    def _changes_to(self, artifact: Artifact) -> list[Event]:
        if artifact not in self._rounds:
            runs = [run.id for run, _ in Past(self.ledger, artifact).proposals()]
            events = (self.ledger.event(run, kind) for run in runs for kind in ("merged", "reverted"))
            self._rounds[artifact] = sorted(filter(None, events), key=lambda event: event.time)
        return self._rounds[artifact]

    @cached_property
    def _others(self) -> Others:
        def since(artifact: Artifact) -> float | None:
            return next((event.time.timestamp() for event in reversed(self._changes_to(artifact))), None)

        return Others(self.active, self.catalog, self.refinement, since)

    @cached_property
    def skills(self) -> list[KnownSkill]:
        since = {name: events[-1].time.timestamp() for name, events in self.changes.items()}
        return [skill.model_copy(update={"since": since.get(skill.name)}) for skill in known_skills(self.catalog)]

    @cached_property
    def analysis(self) -> Analysis:
        return self._others.added_to(analyze(self.sessions, self.skills, self.days, self.refinement))

    @cached_property
    def observed(self) -> list[Observed]:
        """Newest first. Only the rules find corrections here, since a model may have read only one period."""
        visits, found = list(visits_in(self.sessions, self.changes)) if self.changes else [], []
        for name, events in self.changes.items():
            times = [-math.inf, *(event.time.timestamp() for event in events), math.inf]
            for event, start, at, end in zip(events, times, times[1:], times[2:], strict=False):
                within = [v for v in visits if v.skill == name and (v.at is None or start <= v.at < end)]
                if event.kind == "merged" and within:
                    found.append(Observed(event, compare_around(name, within, at), end == math.inf))
        return sorted(found, key=lambda each: each.merge.time, reverse=True)

    @cached_property
    def runs(self) -> list[Run]:
        """The searches that learned from traces, oldest first."""
        return [run for run in self.ledger.runs if run.growth.sessions]

    def round_of(self, weakness: Weakness) -> Event | None:
        """Give the change since which an artifact's weakness is counted."""
        other = self._others.artifact(weakness)
        own = self.changes.get(weakness.subject) if weakness.kind == "skill" else None
        events = self._changes_to(other) if other else own
        return events[-1] if events else None

    def lessons(self, weakness: Weakness, quotable: bool = False) -> Lessons:
        cause = weakness.cause if weakness.action == "patch" else ""
        if other := self._others.artifact(weakness):
            self._lessons[weakness.key] = self._others.lessons(other, cause)
        elif weakness.key not in self._lessons:
            evidence = evidence_for(
                weakness.subject, self.active, weakness.since, MOST_LESSONS, self.refinement, weakness.group
            )
            self._lessons[weakness.key] = Lessons(
                evidence=tuple(evidence), cause=cause, summary=weakness.summary, quotable=False
            )
        return self._lessons[weakness.key].model_copy(update={"quotable": quotable})

    def untried(self, weakness: Weakness) -> int:
        """Count its sessions that no search has learned from."""
        own = (run for run in self.runs if run.results[0].artifact.name == weakness.subject)
        tried = set(itertools.chain.from_iterable(run.growth.sessions for run in own))
        return sum(each.session not in tried for each in self.lessons(weakness).evidence)

    def choose(self, waiting: Mapping[str, str], least_untried: int, skill: str = "") -> list[Choice]:
        """Go down the artifacts that budwood may fix until three get a run.

        `waiting` gives reasons by an artifact's name or a weakness's key. An artifact gets one run, since two
        proposals for one text would be in each other's way.
        """
        choices: list[Choice] = []
        for weakness in self.analysis.weaknesses:
            names = ("", weakness.subject, *weakness.subject.split(JOINER))
            if weakness.action not in ("patch", "evolve") or skill not in names:
                continue
            if sum(not choice.held_back for choice in choices) == MOST_RUNS:
                break
            reason = waiting.get(weakness.subject) or waiting.get(weakness.key, "")
            if not reason and least_untried and (untried := self.untried(weakness)) < least_untried:
                reason = f"it has {count(untried, 'bad session')} that no search has used, and needs {least_untried}"
            if not reason and any(c.weakness.subject == weakness.subject and not c.held_back for c in choices):
                reason = "another of its weaknesses goes first"
            choices.append(Choice(weakness, reason))
        return choices
