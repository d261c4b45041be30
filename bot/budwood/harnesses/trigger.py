"""Trigger cases: given only the names and descriptions of a repository's skills, does the agent load this one?"""

import contextlib
from pathlib import PurePosixPath

from pydantic import Field, create_model

from budwood.artifacts.model import Version
from budwood.artifacts.skill import is_skill_file, parse_skill
from budwood.base.errors import InputError
from budwood.base.values import Value
from budwood.cases.model import Case
from budwood.harnesses.attempt import CUT_OFF, OVERFLOWED
from budwood.harnesses.outcome import Outcome
from budwood.models.calls import Ask
from budwood.models.structured import Unfilled, fill

_INSTRUCTIONS = "Which one of your skills, if any, should you load for this request? Do not carry the request out."
_NOT_OFFERED = "No agent is offered this skill: it sets `disable-model-invocation`, or has no description."
_NO_CHOICE = "It made no choice in the JSON form that was asked for."


class _Choice(Value):
    skill: str


def run_trigger(version: Version, case: Case, descriptions: dict[str, str], ask: Ask, rollout: str) -> Outcome:
    """Offer the skills in `descriptions`, by name, with this one described as in `version`.

    A reply that is neither a skill nor a clear "none" scores zero, whichever the case expects.
    """
    if not version.text:
        return Outcome(score=0 if case.should_trigger else 1, feedback="There is no skill to load.")
    try:
        skill = parse_skill(version.text)
    except InputError as error:
        return Outcome(score=0, feedback=error.message)
    name = skill.name or PurePosixPath(version.main).parent.name or "skill"
    if not skill.offer:
        return Outcome(score=0 if case.should_trigger else 1, feedback=_NOT_OFFERED)
    offers = {**descriptions, **_beside(version), name: skill.offer}
    offered = {other: text for other, text in sorted(offers.items()) if text}
    none = "no skill" if "none" in offered else "none"
    menu = [f"- {other}: {' '.join(text.split())}" for other, text in offered.items()]
    context = "\n".join(["You are an agent with these skills:", *menu, f"- {none}: When no skill above applies."])
    context = "\n\n".join([*version.preamble.values(), context])
    field = Field(description=f"a skill's name, or {none}", json_schema_extra={"enum": [*offered, none]})
    form = create_model("Choice", __base__=_Choice, skill=(str, field))
    choice = fill(form, _INSTRUCTIONS, {"request": case.prompt}, ask, "task", rollout=rollout, context=context)
    if isinstance(choice, Unfilled):
        if choice.failure == "unavailable":
            return Outcome(score=None, feedback=choice.cause)
        lost = {"overflow": OVERFLOWED, "cut_off": CUT_OFF}.get(choice.failure, _NO_CHOICE)
        return Outcome(score=0, feedback=lost, lost=lost)
    chosen = {option.casefold(): option for option in [*offered, none]}.get(choice.skill.strip().casefold())
    if chosen is None:
        return Outcome(score=0, reply=choice.skill[:200], feedback="It named a skill that does not exist.")
    if (chosen == name) == case.should_trigger:
        return Outcome(score=1, reply=chosen)
    should = "should" if case.should_trigger else "should not"
    return Outcome(
        score=0, reply=chosen, feedback=f"The agent {should} load {name} for this request. It chose {chosen}."
    )


def _beside(version: Version) -> dict[str, str]:
    """A changed or new skill competes for its related skill's requests as it is described in the change."""
    found = {}
    for path in filter(is_skill_file, version.alongside):
        with contextlib.suppress(InputError):
            skill = parse_skill(version.alongside[path])
            found[skill.name or PurePosixPath(path).parent.name] = skill.offer
    return found
