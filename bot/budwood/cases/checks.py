"""Every type of assertion that some harness runs, whether on the reply, through the judge, or on an agent's work."""

import difflib

from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.cases import actions, assertions, scripts, skill_use
from budwood.cases.assertions import REPLY_TYPES, RUBRIC, can_run, check_well_formed
from budwood.cases.model import Assertion

TYPES = (*REPLY_TYPES, RUBRIC, *actions.TYPES, *scripts.TYPES, skill_use.TYPE)
# promptfoo's own, which look like misspellings of ours and are not.
_LOOKALIKES = ("contains-html", "contains-sql", "contains-xml", "trajectory:goal-success", "search-rubric")
_FORMATS = ("promptfoo", "dotnet", "waza", "nvidia", "vally", "plugin-eval")


def is_measurable(assertion: Assertion) -> bool:
    runners = (can_run, assertions.is_rubric, actions.can_run, scripts.can_run, skill_use.can_run)
    return any(runs(assertion) for runs in runners)


def in_words(assertion: Assertion) -> str:
    """Say what an assertion asks for."""
    if assertions.is_rubric(assertion):
        return assertions.rubric_of(assertion) if assertion.type == RUBRIC else f"Not so: {assertion.value}"
    if actions.can_run(assertion):
        return actions.describe(assertion)
    if scripts.can_run(assertion):
        return scripts.describe(assertion)
    if skill_use.can_run(assertion):
        return skill_use.describe(assertion)
    return assertions.describe(assertion) if can_run(assertion) else f"{assertion.type}: {assertion.value}"


def check_assertion(assertion: Assertion) -> None:
    """Refuse a misspelt type, and an assertion that would pass or fail whatever the agent did."""
    plain = assertion.type.removeprefix("not-")
    if plain == RUBRIC and not (isinstance(assertion.value, str) and assertion.value.strip()):
        raise InputError("One of its rubrics has no text.", "Write the sentence that the judge should check.")
    is_foreign = plain in _LOOKALIKES or plain.partition(":")[0] in _FORMATS
    if plain not in TYPES and not is_foreign:
        spellings = [*TYPES, *(f"not-{name}" for name in TYPES)]
        near = [name for name in spellings if name.replace("trajectory:", "") == assertion.type]
        if near := near or difflib.get_close_matches(assertion.type, spellings, n=1, cutoff=0.8):
            raise InputError(f"{code(assertion.type)} is not a type of assertion.", f"Did you mean {code(near[0])}?")
    check_well_formed(assertion)
    actions.check_well_formed(assertion)
    skill_use.check_well_formed(assertion)
