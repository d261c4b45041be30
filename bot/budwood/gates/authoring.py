"""The gates on a skill that was learned: the authoring standards, and whether its sources bear it out."""

import re
from collections.abc import Sequence
from itertools import takewhile

from budwood.artifacts.changes import changed_files
from budwood.artifacts.markdown import sections
from budwood.artifacts.model import Version
from budwood.artifacts.skill import parse_skill
from budwood.base.markdown import code, count, listed
from budwood.base.words import share_in
from budwood.gates.comparison import Comparison
from budwood.gates.finding import Finding, finding_of
from budwood.gates.grounding import transient_claims, ungrounded
from budwood.gates.hermes import DESCRIPTION_CHARACTERS, MOST_LINES, SALES_WORDS, SECTIONS

SKILL_NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(?:-[a-z0-9]+)*")
_MOST_CHARACTERS = {"description": 1024, "compatibility": 500}


def check_standards(before: str, after: str, is_hermes: bool) -> Finding:
    """Hold a skill to the Agent Skills format, and to Hermes's standards where they apply.

    A patch answers only for the standards that the skill met before it.
    """
    had = _departures(before, is_hermes) if before else {}
    problems = [problem for rule, problem in _departures(after, is_hermes).items() if rule not in had]
    passed = "It meets Hermes's authoring standards." if is_hermes else "It is within the Agent Skills format's limits."
    return finding_of("standards", problems, "The patch breaks none." if before else passed)


def check_grounding(before: Version, after: Version, sources: str) -> Finding:
    """What a skill already said needs no source, and nor do the names of its own files."""
    known = "\n".join([sources, *before.files.values(), *after.files, *after.assets])
    lacking: dict[str, None] = {}
    for _, old, new in changed_files(before, after):
        had = set(ungrounded(old, known))
        lacking |= dict.fromkeys(name for name in ungrounded(new, known) if name not in had)
    problems = [f"Not in the sources: {listed(lacking, 40)}."] if lacking else []
    return finding_of(
        "grounding", problems, "The commands, flags, paths and addresses that it adds are in the sources."
    )


def check_lasting(before: str, after: str) -> Finding:
    claims = set(transient_claims(after)) - set(transient_claims(before))
    problems = [f"It takes a fault of one machine for a rule: {listed(sorted(claims))}."] if claims else []
    return finding_of("lasting", problems, "It does not say that a tool is broken or missing.", "inferred")


def check_triggers(comparisons: Sequence[Comparison]) -> Finding:
    """Each comparison has another skill's requests, before and after this one is offered beside it."""
    pairs = [(each.artifact.name, pair) for each in comparisons for pair in each.pairs]
    tried = [(name, pair) for name, pair in pairs if pair.before.score == 1]
    if not tried:
        reason = "The model did not pick the other skills for their own requests to begin with."
        return Finding(gate="triggers", outcome="not_run", reason=reason if pairs else "No other skill was tried.")
    stolen = [name for name, pair in tried if pair.broken]
    problems = [f"{code(name)} loses {count(stolen.count(name), 'request')} to it." for name in dict.fromkeys(stolen)]
    names = listed(dict.fromkeys(name for name, _ in tried))
    return finding_of("triggers", problems, f"It takes none of {count(len(tried), 'request')} that went to {names}.")


def _departures(text: str, is_hermes: bool) -> dict[str, str]:
    skill, problems = parse_skill(text), {}
    if not SKILL_NAME.fullmatch(skill.name):
        problems["name"] = "The name is not lower-case words joined by hyphens, in at most 64 characters."
    if skill.unquoted:
        problems["yaml"] = f"The value of {listed(skill.unquoted)} is not valid YAML without quotes."
    if skill.is_cut:
        problems["cut"] = "A `#` cuts the description short, since it is not in quotes."
    for key, most in _MOST_CHARACTERS.items():
        if (length := len(str(skill.fields.get(key, "")).strip())) > most:
            problems[key] = f"The {key} has {length:,} characters; the most is {most:,}."
    return problems | _departures_from_hermes(text) if is_hermes else problems


def _departures_from_hermes(text: str) -> dict[str, str]:
    skill, parts = parse_skill(text), sections(text)
    places = {title.casefold(): place for place, title in enumerate(SECTIONS)}
    order = [places[part.title.casefold()] for part in parts if part.title.casefold() in places]
    description, lines = skill.description, len(text.splitlines())
    # A step that only says the description again adds nothing.
    titles = [part.title.casefold() for part in parts]
    rest = parts[titles.index("procedure") :] if "procedure" in titles else []
    procedure = "".join(p.content for p in takewhile(lambda p: p is rest[0] or p.title.casefold() not in places, rest))
    rules = {
        "description": (
            len(description) <= DESCRIPTION_CHARACTERS,
            f"The description has {len(description)} characters; the most is {DESCRIPTION_CHARACTERS}.",
        ),
        "sentence": (description.endswith(".") and ". " not in description, "The description is not one sentence."),
        "sales": (not SALES_WORDS.search(description), "The description has a sales adjective."),
        "title": (skill.body.lstrip().startswith("# "), "It does not open with a title."),
        "order": (order == sorted(set(order)), f"The sections are not in the order {', '.join(SECTIONS)}."),
        "procedure": (
            rest and ("`" in procedure or share_in(procedure, description) < 1),
            "It has no procedure of its own.",
        ),
        "lines": (lines <= MOST_LINES, f"It has {lines} lines; the most is {MOST_LINES}."),
    }
    return {rule: problem for rule, (holds, problem) in rules.items() if not holds}
