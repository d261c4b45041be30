"""Ranks what recurs, and chooses what to do about each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from budwood.analysis.citing import Citing
from budwood.analysis.findings import Action, KnownSkill, MissingSkill, Weakness
from budwood.analysis.totals import OTHERS, SkillTotals, Totals
from budwood.base.values import digest

MOST_LISTED = 50
RECURRING_SESSIONS = 2
RECURRING_PROBLEMS = 3

_ORDER: tuple[Action, ...] = ("patch", "evolve", "gap", "person")


def rank(
    totals: Totals, gaps: Sequence[MissingSkill], skills: Sequence[KnownSkill] | None, citing: Citing
) -> list[Weakness]:
    """Put first what touched the most sessions; among equals, what budwood can fix itself."""
    found = list(totals.causes.weaknesses(skills, RECURRING_SESSIONS, citing))
    # A skill with no cause that recurs can still keep going wrong, and then has one weakness for all of it.
    explained = {each.subject for each in found}
    found += [each for each in _of_skills(totals, skills, citing) if each.subject not in explained]
    found += _for_people(totals, citing)
    found += [Weakness(**gap.model_dump(), kind="gap", action="gap") for gap in gaps]
    return in_order(found)


def in_order(found: Sequence[Weakness]) -> list[Weakness]:
    return sorted(found, key=lambda each: (-each.sessions, _ORDER.index(each.action), -each.count, each.key))


def _of_skills(totals: Totals, skills: Sequence[KnownSkill] | None, citing: Citing) -> Iterator[Weakness]:
    known = {skill.name: skill for skill in skills or ()}
    worst = sorted(totals.since_change.items(), key=lambda item: (item[0] not in known, -item[1].troubled.sessions))
    recurring = [item for item in worst if item[1].troubled.sessions >= RECURRING_SESSIONS and item[0] != OTHERS]
    for name, skill in recurring[:MOST_LISTED]:
        changeable = name in known and known[name].changeable
        cause = skill.sessions_by_cause.most_common(1)[0][0][0]
        example = skill.examples[cause]
        yield Weakness(
            **citing.fields(replace(skill.troubled, example=example.example, redactor=example.redactor)),
            key=f"skill:{name if name in known else digest(name)[:12]}",
            kind="skill",
            action=_fix(skill) if changeable or skills is None else "person",
            subject=name,
            cause=cause,
            since=known[name].since if name in known else None,
        )


def _fix(skill: SkillTotals) -> Action:
    """One cause behind most of the bad sessions calls for a patch. Scattered causes call for a search."""
    commonest = skill.sessions_by_cause.most_common(1)[0][1]
    return "patch" if 2 * commonest > skill.troubled.sessions else "evolve"


def _for_people(totals: Totals, citing: Citing) -> Iterator[Weakness]:
    for cause, tally in totals.setup.items():
        if tally.count >= RECURRING_PROBLEMS or tally.sessions >= RECURRING_SESSIONS:
            yield Weakness(**citing.fields(tally), key=f"setup:{cause}", kind="setup", action="person", cause=cause)
    errors = sorted(totals.unowned_errors.items(), key=lambda item: (-item[1].sessions, -item[1].count))
    for (tool, cause, signature), tally in errors[:MOST_LISTED]:
        if tally.count >= RECURRING_PROBLEMS and tool != OTHERS:
            key = f"tool:{digest(tool, cause, signature)[:12]}"
            yield Weakness(**citing.fields(tally), key=key, kind="tool", action="person", subject=tool, cause=cause)
    for kind, tally in totals.unowned_corrections.items():
        if tally.count >= RECURRING_PROBLEMS and tally.sessions >= RECURRING_SESSIONS:
            key = f"corrections:{kind}"
            yield Weakness(**citing.fields(tally), key=key, kind="corrections", action="person", cause=kind)
