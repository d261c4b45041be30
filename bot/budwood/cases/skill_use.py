"""promptfoo's `skill-used`: which skills an agent loaded. Only an agent that chooses for itself can be checked."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import Annotated, Self

from pydantic import ConfigDict, NonNegativeInt, StringConstraints, ValidationError, model_validator

from budwood.base.errors import InputError, describe_invalid
from budwood.base.markdown import code, listed
from budwood.base.values import Value
from budwood.cases.model import Assertion

TYPE = "skill-used"
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class _Skill(Value):
    model_config = ConfigDict(extra="forbid")

    name: _Text | None = None
    pattern: _Text | None = None
    min: NonNegativeInt | None = None
    max: NonNegativeInt | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.name or self.pattern):
            raise ValueError("it needs a `name` or a `pattern`")
        if self.max is not None and self.max < (self.min or 0):
            raise ValueError(f"`max` is below `min`, which is {self.min}")
        return self

    def matches(self, skill: str) -> bool:
        """A plugin's skill may be named as `plugin:skill`."""
        name, pattern = (text and text.rpartition(":")[2] for text in (self.name, self.pattern))
        return name in (None, skill) and fnmatchcase(skill.lower(), (pattern or "*").lower())

    def is_wanted(self, is_negated: bool) -> bool | None:
        """Give None for a count of loads. budwood sees whether a skill's text reached the model, and not how often."""
        if self.max == 0 or (is_negated and self.min is None and self.max is None):
            return False
        return True if not is_negated and self.max is None and self.min in (None, 1) else None


def is_skill_use(assertion: Assertion) -> bool:
    return assertion.type.removeprefix("not-") == TYPE


def can_run(assertion: Assertion, installed: Collection[str] | None = None) -> bool:
    """Where the agent's skills are known, it must have those that are named, or every version would score the same."""
    if not is_skill_use(assertion):
        return False
    try:
        wishes = _wishes(assertion)
    except ValidationError:
        return False
    return all(
        is_wanted is not None and (installed is None or any(map(skill.matches, installed)))
        for skill, is_wanted in wishes
    )


def holds(assertion: Assertion, loaded: Collection[str]) -> bool:
    return all(any(map(skill.matches, loaded)) == is_wanted for skill, is_wanted in _wishes(assertion))


def wish_for(assertion: Assertion, name: str) -> bool | None:
    """Tell whether the skill of this name must be loaded, must not be, or neither."""
    wishes = _wishes(assertion) if can_run(assertion) else []
    # Another skill may meet a pattern just as well.
    sure = ((skill, wish) for skill, wish in wishes if not wish or skill.name or "*" not in str(skill.pattern))
    return next((wish for skill, wish in sure if skill.matches(name)), None)


def is_only_about(assertion: Assertion, name: str) -> bool:
    return wish_for(assertion, name) is not None and all(
        (skill.name or str(skill.pattern)).rpartition(":")[2] == name for skill, _ in _wishes(assertion)
    )


def describe(assertion: Assertion) -> str:
    wishes = _wishes(assertion)
    should = "should" if wishes[0][1] else "should not"
    return f"The agent {should} load {listed(skill.name or str(skill.pattern) for skill, _ in wishes)}."


def check_well_formed(assertion: Assertion) -> None:
    try:
        if is_skill_use(assertion):
            _wishes(assertion)
    except ValidationError as error:
        if any(problem["type"] != "extra_forbidden" for problem in error.errors()):
            raise InputError(
                f"Its {code(assertion.type)} assertion is not valid: {describe_invalid(error)}.", "Name a skill."
            ) from error


def _wishes(assertion: Assertion) -> list[tuple[_Skill, bool | None]]:
    """A list is a wish for each skill, so `not-` forbids every one of them."""
    values = assertion.value if isinstance(assertion.value, list) and assertion.value else [assertion.value]
    skills = [_Skill.model_validate(value if isinstance(value, dict) else {"name": value}) for value in values]
    return [(skill, skill.is_wanted(assertion.type != TYPE)) for skill in skills]
