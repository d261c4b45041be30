"""How much each skill is used, from traces and from Hermes's own records."""

import posixpath
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from budwood.base.errors import InputError
from budwood.catalog.entry import Entry
from budwood.catalog.places import USAGE_FILE, root_of
from budwood.repository.documents import parse_json
from budwood.repository.tree import Tree, read_text
from budwood.traces.session import Session, SkillUse
from budwood.traces.text import time_of

_TIMES = ("last_used_at", "last_viewed_at", "last_patched_at", "created_at")


@dataclass
class Usage:
    tree: Tree
    times: list[float] = field(default_factory=list)
    """When each dated session began, in epoch seconds."""
    _sessions: Counter[str] = field(default_factory=Counter)
    _last: dict[str, float] = field(default_factory=dict)
    _files: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, tree: Tree, sessions: Iterable[Session]) -> "Usage":
        """A use with no date may have been today."""
        usage = cls(tree)
        for session in sessions:
            began = session.started_at or session.ended_at
            usage.times += [began] if began else []
            usage._sessions.update({_bare(name) for name in session.skills})
            for step in session.steps:
                if isinstance(step, SkillUse):
                    at = step.at or session.ended_at or began or float("inf")
                    usage._last[_bare(step.name)] = max(at, usage._last.get(_bare(step.name), 0))
        return usage

    @property
    def shows_skills(self) -> bool:
        """Some agents' traces never say which skill was loaded."""
        return bool(self._sessions)

    def count(self, entry: Entry) -> int:
        recorded = self.record(entry).get("use_count")
        return max(recorded if isinstance(recorded, int) else 0, *(self._sessions[name] for name in _names(entry)))

    def last_active(self, entry: Entry) -> float:
        recorded = (time_of(self.record(entry).get(key)) or 0 for key in _TIMES)
        return max(*recorded, *(self._last.get(name, 0) for name in _names(entry)))

    def record(self, entry: Entry) -> dict[str, Any]:
        """A file that cannot be read has no records. It protects its skills all the same."""
        path = posixpath.join(root_of(entry.folder), USAGE_FILE)
        if path not in self._files:
            try:
                self._files[path] = parse_json(read_text(self.tree, path)) if path in self.tree.paths else {}
            except InputError:
                self._files[path] = {}
        record = self._files[path].get(entry.artifact.name) if isinstance(self._files[path], dict) else None
        return record if isinstance(record, dict) else {}


def _bare(name: str) -> str:
    """An agent may load a skill as `plugin:name` or `category/name`."""
    return name.casefold().replace(":", "/").rpartition("/")[2]


def _names(entry: Entry) -> tuple[str, str]:
    return _bare(entry.artifact.name), _bare(entry.folder)
