"""From a stream of sessions to an Analysis."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from budwood.analysis.causes import SETUP_CAUSES
from budwood.analysis.citing import Citing
from budwood.analysis.findings import (
    Analysis,
    CorrectionGroup,
    ErrorGroup,
    KnownSkill,
    MissingSkill,
    RetryLoop,
    SkillOutcome,
    ToolUse,
)
from budwood.analysis.readings import UNREFINED, Refinement
from budwood.analysis.tally import Tally
from budwood.analysis.topics import is_covered, is_everyday
from budwood.analysis.totals import SkillTotals, ToolTotals, Totals
from budwood.analysis.weaknesses import MOST_LISTED, rank
from budwood.base.errors import InputError
from budwood.base.values import digest
from budwood.catalog.catalog import Catalog
from budwood.catalog.protection import protections
from budwood.config.settings import read_settings
from budwood.traces.session import Session

MISSING_SKILL_SESSIONS = 3

K = TypeVar("K")


def analyze(
    sessions: Iterable[Session],
    skills: Sequence[KnownSkill] | None = None,
    days: float | None = None,
    refinement: Refinement = UNREFINED,
) -> Analysis:
    """Read the sessions once, keeping one at a time. `skills` is None when there is no repository to ask."""
    totals = Totals({skill.name: skill.since for skill in skills or () if skill.since}, refinement)
    for session in active_sessions(sessions, days):
        totals.add(session)
    return _conclude(totals, skills, days, refinement)


def active_sessions(sessions: Iterable[Session], days: float | None) -> Iterable[Session]:
    """Keep the sessions that were active in the last `days`, and those with no time."""
    if days is None:
        return sessions
    if not 0 < days < 1e6:
        raise InputError(f"A window of {days:g} days is not usable.", hint="Give a positive number of days.")
    since = time.time() - days * 86_400
    return (session for session in sessions if (session.ended_at or session.started_at or since) >= since)


def known_skills(catalog: Catalog) -> list[KnownSkill]:
    """A trace gives only a name, so two skills that share one cannot be told apart, and neither is changeable."""
    entries = catalog.entries
    protected, names = protections(catalog, read_settings(catalog.tree)), Counter(e.artifact.name for e in entries)
    return [
        KnownSkill(
            name=entry.artifact.name,
            description=entry.description,
            changeable=entry.artifact.path not in protected and names[entry.artifact.name] == 1,
        )
        for entry in entries
    ]


def _conclude(
    totals: Totals, skills: Sequence[KnownSkill] | None, days: float | None, refinement: Refinement
) -> Analysis:
    citing = Citing()
    known = {skill.name for skill in skills or ()}
    statuses = sum((tool.statuses for tool in totals.tools.values()), Counter[str]())
    gaps = _gaps(totals, skills or (), refinement, citing)
    tools = sorted(totals.tools.items(), key=lambda item: (-item[1].failing.count, -item[1].used.count, item[0]))
    used = sorted(totals.skills.items(), key=lambda item: (-item[1].troubled.sessions, -item[1].used.count, item[0]))
    return Analysis(
        sessions=totals.sessions,
        tool_calls=statuses.total(),
        failed_tool_calls=statuses["failed"],
        rejected_tool_calls=statuses["rejected"],
        corrections=sum(tally.count for tally in totals.corrections.values()),
        setup_faults=sum(tally.count for tally in totals.setup.values()),
        success=_share(statuses["ok"], statuses["failed"]),
        days=days,
        undated_sessions=totals.undated,
        skills_known=skills is not None,
        refined_turns=totals.read_turns or len(refinement.kinds),
        refined_gaps=len(totals.causes.procedures) + len(refinement.covered),
        read_sessions=totals.read,
        unread_sessions=totals.unread,
        weaknesses=tuple(rank(totals, gaps, skills, citing)),
        tools=tuple(_tool(name, tool, citing) for name, tool in tools[:MOST_LISTED]),
        skills=tuple(
            _skill(name, skill, name in known, citing)
            for place, (name, skill) in enumerate(used)
            if place < MOST_LISTED or name in known
        ),
        errors=tuple(
            ErrorGroup(**citing.fields(tally), tool=tool, cause=cause, setup=cause in SETUP_CAUSES)
            for (tool, cause, _), tally in _commonest(totals.errors)
        ),
        retry_loops=tuple(
            RetryLoop(**citing.fields(tally), tool=name, longest=totals.tools[name].longest_loop)
            for name, tally in _commonest({name: tool.loops for name, tool in tools})
        ),
        correction_kinds=tuple(
            CorrectionGroup(**citing.fields(tally), kind=kind) for kind, tally in _commonest(totals.corrections)
        ),
        gaps=tuple(gaps),
        unused_skills=tuple(sorted(known - totals.skills.keys())) if totals.sessions else (),
        source_ids=citing.source_ids,
    )


def _commonest(tallies: Mapping[K, Tally]) -> list[tuple[K, Tally]]:
    seen = (item for item in tallies.items() if item[1].count)
    return sorted(seen, key=lambda item: (-item[1].count, str(item[0])))[:MOST_LISTED]


def _share(good: int, bad: int) -> float | None:
    return good / (good + bad) if good + bad else None


def _tool(name: str, tool: ToolTotals, citing: Citing) -> ToolUse:
    succeeded, failed = tool.statuses["ok"], tool.statuses["failed"]
    return ToolUse(
        **citing.fields(tool.used, cite=tool.failing),
        tool=name,
        succeeded=succeeded,
        failed=failed,
        rejected=tool.statuses["rejected"],
        success=_share(succeeded, failed),
    )


def _skill(name: str, skill: SkillTotals, known: bool, citing: Citing) -> SkillOutcome:
    failed = skill.troubled.sessions
    succeeded = skill.used.sessions - failed - skill.blocked - skill.unseen
    return SkillOutcome(
        **citing.fields(skill.used, cite=skill.troubled),
        skill=name,
        known=known,
        succeeded=succeeded,
        failed=failed,
        blocked=skill.blocked,
        unseen=skill.unseen,
        corrections=skill.corrections,
        success=None if skill.unseen else _share(succeeded, failed),
    )


def _gaps(totals: Totals, skills: Sequence[KnownSkill], refinement: Refinement, citing: Citing) -> list[MissingSkill]:
    gaps = {gap.key: gap for gap in totals.causes.gaps(MISSING_SKILL_SESSIONS, citing)}
    for topic in sorted(totals.topics.all, key=lambda topic: -topic.tally.sessions):
        if topic.tally.sessions < MISSING_SKILL_SESSIONS or len(gaps) >= MOST_LISTED:
            break
        # Only the two commonest words name it, so that more requests, in other words, leave the key alone.
        commonest = sorted(topic.terms, key=lambda term: (-topic.terms[term], term))[:2]
        key = f"gap:{digest(*sorted(commonest))[:12]}"
        if key not in gaps and not (refinement.covered.get(key) or is_everyday(topic) or is_covered(topic, skills)):
            gaps[key] = MissingSkill(**citing.fields(topic.tally), key=key)
    return list(gaps.values())
