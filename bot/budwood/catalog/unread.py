"""Which of the things that a tree cannot read may be skills, cases, prompts or settings."""

import posixpath
import re

from budwood.artifacts.discovery import is_put_away, is_skill_file
from budwood.artifacts.model import PassedOver, Problem
from budwood.cases.discovery import CaseFiles, is_named_for_cases
from budwood.repository.links import IGNORED, SUBMODULE

_USUAL_FILE = re.compile(
    r"(?:agents|claude|soul|memory|user)\.md|budwood\.ya?ml|(?:.*[._-])?tools\.(?:json|ya?ml)", re.I
)
_USUAL_FOLDERS = {"skills", "plugins", "evals", "memories"}


def sort_unread(found: CaseFiles) -> tuple[list[Problem], list[PassedOver]]:
    """Warn of those that may matter, and list the other links. Each skill tells of those in its own folder."""
    problems, passed_over = [], []
    for path, reason in sorted(found.tree.unread.items()):
        may_hold_skills = reason != IGNORED and not _USUAL_FOLDERS.isdisjoint(path.lower().split("/")[-3:])
        is_usual = is_named_for_cases(path) or _USUAL_FILE.fullmatch(posixpath.basename(path))
        is_skill = is_skill_file(path)
        if found.is_in_a_skill(path) and not is_skill:
            continue
        if not is_put_away(path) and (is_skill or is_usual or may_hold_skills or reason == SUBMODULE):
            problems.append(Problem(path=path, level="warning", message=f"Runs cannot read it: it is {reason}."))
        elif is_skill or reason != IGNORED:
            passed_over.append(PassedOver(path=path, reason=reason))
    return problems, passed_over
