"""The weaknesses and gaps in sessions that a model has read: one for each cause, and each skill that it befell."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from budwood.analysis.citing import Citing
from budwood.analysis.findings import KnownSkill, MissingSkill, Weakness
from budwood.analysis.readings import Group, Refinement
from budwood.analysis.review import Review
from budwood.analysis.tally import Source, Tally
from budwood.base.values import digest
from budwood.traces.session import Session, Turn


@dataclass
class _Cause:
    group: Group
    tally: Tally = field(default_factory=Tally)
    kinds: Counter[str] = field(default_factory=Counter)


class Causes:
    def __init__(self, changed: Mapping[str, float], refinement: Refinement) -> None:
        """`changed` gives the time of each skill's last change, before which sessions show nothing about it."""
        self._changed, self._firsts = changed, refinement.first_causes
        self._faults: defaultdict[str, dict[str, _Cause]] = defaultdict(dict)
        self.procedures: dict[str, _Cause] = {}

    def add(self, session: Session, review: Review, source: Source) -> None:
        for episode in review.episodes:
            group, skill, request = episode.group, episode.skill, session.steps[episode.start]
            if group is None or (skill in self._changed and (review.uses[skill].at or 0) < self._changed[skill]):
                continue
            if episode.sort == "fault":
                cause = self._faults[skill].setdefault(group.key, _Cause(group))
                troubles = review.troubles_in(episode)
                cause.tally.add(source, troubles[0].said if troubles else "")
                cause.kinds.update(trouble.cause for trouble in troubles[:1])
            elif not skill and isinstance(request, Turn):
                self.procedures.setdefault(group.key, _Cause(group)).tally.add(source, request.text)

    def weaknesses(
        self, skills: Sequence[KnownSkill] | None, least_sessions: int, citing: Citing
    ) -> Iterator[Weakness]:
        known = {skill.name: skill for skill in skills or ()}
        for name, causes in self._faults.items():
            for key, cause in causes.items():
                if cause.tally.sessions < least_sessions:
                    continue
                facts = {
                    **citing.fields(cause.tally),
                    **cause.group.model_dump(include={"summary", "advice"}),
                    "cause": max(cause.kinds, key=cause.kinds.__getitem__, default=""),
                    "group": key,
                }
                if not name:
                    yield Weakness(**facts, key=f"habit:{key}", kind="habit", action="person")
                    continue
                own = f"skill:{name if name in known else digest(name)[:12]}"
                yield Weakness(
                    **facts,
                    key=own if self._firsts.get(digest(name)[:12]) == key else f"{own}:{key}",
                    kind="skill",
                    action="patch" if skills is None or (name in known and known[name].changeable) else "person",
                    subject=name,
                    since=self._changed.get(name),
                )

    def gaps(self, least_sessions: int, citing: Citing) -> Iterator[MissingSkill]:
        for key, procedure in self.procedures.items():
            if procedure.tally.sessions >= least_sessions and not procedure.group.is_covered:
                said = procedure.group.model_dump(include={"summary", "advice"})
                yield MissingSkill(**citing.fields(procedure.tally), **said, key=f"gap:{key}", group=key)
