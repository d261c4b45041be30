"""Which skills the tests of a promptfoo suite are about, where its `skill-used` assertions say so."""

from typing import Any

from budwood.cases import skill_use
from budwood.cases.source import several


def skills_of(test: Any) -> list[str]:
    """A test is about the skills that it expects to load, or else those that it forbids."""
    checks = [each for each in several(test.get("assert")) if isinstance(each, dict)] if isinstance(test, dict) else []
    for kind in (skill_use.TYPE, f"not-{skill_use.TYPE}"):
        values = [value for each in checks if each.get("type") == kind for value in several(each.get("value"))]
        names = [value.get("name") if isinstance(value, dict) else value for value in values]
        if found := [name.strip().rpartition(":")[2] for name in names if isinstance(name, str)]:
            return found
    return []
