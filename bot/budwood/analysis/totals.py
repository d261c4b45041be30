"""Running totals over a stream of sessions."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from operator import attrgetter

from budwood.analysis.by_cause import Causes
from budwood.analysis.causes import is_routine
from budwood.analysis.readings import Refinement, is_worth_reading
from budwood.analysis.review import Review, Trouble, Use
from budwood.analysis.tally import Source, Table, Tally
from budwood.analysis.topics import Topics
from budwood.traces.session import Call, Session

OTHERS = "(others)"
CAUSES_PER_SKILL = 100

_TOOL_AND_STATUS = attrgetter("tool", "status")


@dataclass(slots=True)
class ToolTotals:
    used: Tally = field(default_factory=Tally)
    failing: Tally = field(default_factory=Tally)
    loops: Tally = field(default_factory=Tally)
    longest_loop: int = 0
    statuses: Counter[str] = field(default_factory=Counter)


@dataclass(slots=True)
class SkillTotals:
    used: Tally = field(default_factory=Tally)
    troubled: Tally = field(default_factory=Tally)
    blocked: int = 0
    unseen: int = 0
    corrections: int = 0
    sessions_by_cause: Counter[tuple[str, str]] = field(default_factory=Counter)
    examples: dict[str, Tally] = field(default_factory=dict)
    """One of each cause, so that a weakness shows the cause that it names."""


class Totals:
    def __init__(self, changed: Mapping[str, float], refinement: Refinement) -> None:
        """`changed` gives the time of each skill's last change, where it has had one."""
        self.sessions = self.undated = self.read = self.unread = self.read_turns = 0
        self._changed, self._refinement = changed, refinement
        self.causes = Causes(changed, refinement)
        self.since_change: Table[str, SkillTotals] = Table(SkillTotals, lambda _: OTHERS)
        """Each skill since its last change."""
        self.tools: Table[str, ToolTotals] = Table(ToolTotals, lambda _: OTHERS)
        self.skills: Table[str, SkillTotals] = Table(SkillTotals, lambda _: OTHERS)
        self.errors: Table[tuple[str, str, str], Tally] = Table(Tally, lambda key: (OTHERS, key[1], ""))
        self.unowned_errors: Table[tuple[str, str, str], Tally] = Table(Tally, lambda key: (OTHERS, key[1], ""))
        self.setup: Table[str, Tally] = Table(Tally, str)
        self.corrections: Table[str, Tally] = Table(Tally, str)
        self.unowned_corrections: Table[str, Tally] = Table(Tally, str)
        self.topics = Topics()

    def add(self, session: Session) -> None:
        review, source = Review(session, self._refinement), Source(session)
        self.sessions += 1
        self.undated += not (session.ended_at or session.started_at)
        for (name, status), count in Counter(map(_TOOL_AND_STATUS, review.calls)).items():
            tool = self.tools[name]
            tool.statuses[status] += count
            tool.used.add(source, count=count)
            if status == "failed":
                tool.failing.add(source, count=count)
        for loop in review.loops:
            tool = self.tools[loop[0].tool]
            tool.loops.add(source, loop[0].error)
            tool.longest_loop = max(tool.longest_loop, len(loop))
        reading = review.reading
        for trouble in review.failures + review.corrections:
            self._add_trouble(trouble, source, is_read=reading is not None)
        for name, use in review.uses.items():
            _add_use(self.skills[name], use, source)
            if (use.at or 0) >= self._changed.get(name, 0):
                _add_use(self.since_change[name], use, source, is_read=reading is not None)
        if reading:
            self.causes.add(session, review, source)
            self.read_turns += len(reading.turns)
        else:
            self._add_requests(review, source)
        if reading and reading.length >= session.length:
            self.read += 1
        elif review.calls or is_worth_reading(session):
            self.unread += 1
        source.session = None

    def _add_requests(self, review: Review, source: Source) -> None:
        for request in review.requests:
            topic = self.topics.place(request.terms)
            if request.served:
                topic.served += 1
            else:
                # Most topics never recur, so an example is taken only once one has.
                topic.tally.add(source, request.text if topic.tally.sessions > 1 else "")

    def _add_trouble(self, trouble: Trouble, source: Source, is_read: bool) -> None:
        said, is_unowned = trouble.said, not trouble.skill and not is_read
        if isinstance(trouble.step, Call):
            key = (trouble.step.tool, trouble.cause, trouble.signature)
            self.errors[key].add(source, said)
            if trouble.is_setup_problem:
                self.setup[trouble.cause].add(source, said)
            elif is_unowned and not is_routine(trouble.step, trouble.cause):
                self.unowned_errors[key].add(source, said)
        else:
            self.corrections[trouble.cause].add(source, said)
            if is_unowned:
                self.unowned_corrections[trouble.cause].add(source, said)


def _add_use(skill: SkillTotals, use: Use, source: Source, is_read: bool = False) -> None:
    """Whether sessions that a model has read share a cause is for their groups to say, so here each has its own."""
    skill.used.add(source)
    skill.blocked += use.blocked
    skill.unseen += use.unseen
    if use.troubles:
        skill.corrections += use.corrections
        skill.troubled.add(source, use.troubles[0].said, len(use.troubles))
        for trouble in use.troubles:
            if trouble.cause not in skill.examples:
                skill.examples.setdefault(trouble.cause, Tally()).add(source, trouble.said)
        for cause in dict.fromkeys(
            (trouble.cause, source.id if is_read else trouble.signature) for trouble in use.troubles
        ):
            if cause in skill.sessions_by_cause or len(skill.sessions_by_cause) < CAUSES_PER_SKILL:
                skill.sessions_by_cause[cause] += 1
