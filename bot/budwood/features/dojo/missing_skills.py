"""Which lessons a cycle turns into skills and facts."""

from collections.abc import Sequence

from budwood.base.words import share_in
from budwood.features.dojo.study import Study
from budwood.features.learn.capture import Lesson, lessons_in

MOST_LESSONS = 2
_MOST_ERRORS = 2


def untried_lessons(study: Study, least_sessions: int, logins: Sequence[str] = ()) -> list[Lesson]:
    """Those that make a missing skill come first. Where a skill was active, fixing it is a search's job."""
    gaps = study.analysis.gaps
    runs = [(run.intent.lesson, run.verdict) for run in study.ledger.runs if run.intent]
    tried = {key for key, verdict in runs if verdict != "errored" or runs.count((key, verdict)) >= _MOST_ERRORS}
    known = {skill.name for skill in study.skills}
    cited = {session for gap in gaps for session in gap.cited}
    lessons = lessons_in(study.active, least_sessions, cited, logins, study.refinement)
    lessons = [lesson for lesson in lessons if lesson.key not in tried and lesson.skill not in known]
    ranked = sorted(((missing_skill_of(study, lesson), lesson) for lesson in lessons), key=lambda pair: not pair[0])
    chosen = {gap or lesson.key: lesson for gap, lesson in reversed(ranked) if gap or lesson.trigger != "asked"}
    return [lesson for gap, lesson in ranked if chosen.get(gap or lesson.key) is lesson][:MOST_LESSONS]


def missing_skill_of(study: Study, lesson: Lesson) -> str:
    """Give the key of the missing skill that a lesson answers, if there is one."""
    if lesson.group:
        return next((gap.key for gap in study.analysis.gaps if gap.group == lesson.group), "")
    return next((gap.key for gap in study.analysis.gaps if share_in(gap.example, lesson.request) >= 0.5), "")
