"""One section may change, by a little, and it runs inside the whole prompt."""

import re
from collections.abc import Callable, Iterator

from budwood.artifacts.markdown import leaves_fence_open
from budwood.artifacts.model import Version
from budwood.base.errors import InputError
from budwood.base.markdown import code, listed
from budwood.gates.finding import Finding, finding_of
from budwood.gates.text import SizeLimits, check_lost_sections, check_secrets
from budwood.harnesses.rules import Rules
from budwood.kinds.prompt.sections import Section, read_sections, sections_of, whole_prompt
from budwood.kinds.python_source import computed_in
from budwood.kinds.spots import around, with_value
from budwood.search.asking import ask_for
from budwood.search.moves import Moves, Offered, Position
from budwood.search.patch import Dropped
from budwood.search.reflection import HOW_TO_EDIT, Patch, briefing, patched
from budwood.search.terms import check_spelling

_GROWTH = 0.2
_SMALL_FIX_CHARACTERS = 400
"""A fifth of a short section would not fit one sentence."""
_WHO_IT_IS = re.compile(
    r"(?:^[\s>*#-]{0,9}|(?<=[.!?] ))((?:you are|you['’]re|i am|i['’]m|your name is|my name is) [^.!?\r\n]*)",
    re.I | re.M,
)
_INSTRUCTIONS = f"""\
You maintain one section of the prompt that an AI agent follows in every task. You are shown the whole prompt, the \
section, and what the agent did on some cases. Edit that section so that the agent gets such tasks right.

{HOW_TO_EDIT}

Only the section can change, so leave `file` empty. Add no heading, and leave alone its template placeholders and \
whatever says who the agent is."""
_PERCENT = r"%(?:\(\w+\)[-+#0]?\d*(?:\.\d+)?[a-z]|-?\d*(?:\.\d+)?[sdrif]\b)"
_DOLLAR = r"\$\{[^{}]{0,400}\}|\$[A-Za-z_]\w*"
_FORMS = (
    r"(?s:\{\{.{0,400}?\}\}|\{%.{0,400}?%\}|<!--.{0,400}?-->)",
    _DOLLAR,
    _PERCENT,
    r"\{[^{}\n]{0,200}\}|<<[^<>\n]{1,80}>>|\[\[[^\[\]\n]{1,80}\]\]|</?[A-Za-z][\w-]{0,80}>|\b__[A-Z][A-Z_0-9]{0,80}__\b",
    r"(?<!\S)@[\w~./-]*\w",
    r"[{}]",  # `str.format` would stumble on a lone brace.
)


class PromptRules(Rules):
    def check(self, before: Version, after: Version, limits: SizeLimits) -> list[Finding]:
        had, has = sections_of(before), sections_of(after)
        texts = {name: (section, has[name].spot.value if name in has else "") for name, section in had.items()}
        changed = {name: (section, text) for name, (section, text) in texts.items() if section.spot.value != text}
        old, new = (
            Version(kind="prompt", main=before.main, files={before.main: whole_prompt(each)})
            for each in (before, after)
        )
        placeholders = [_placeholders_in(each.text, old.text) for each in (old, new)]
        differing = sorted(
            {p for p in placeholders[0] + placeholders[1] if len({f.count(p) for f in placeholders}) > 1}
        )
        moved = [f"These are added, lost or moved: {listed(differing or placeholders[0])}."]
        return [
            finding_of("structure", list(_broken(before, after)), "The edit breaks no string or code fence."),
            _check_size(changed),
            finding_of(
                "placeholders", moved if placeholders[0] != placeholders[1] else [], f"All {len(placeholders[0])} stay."
            ),
            finding_of("identity", list(_identity(changed)), "Nothing that says who the agent is has changed."),
            check_lost_sections(old, new),
            check_secrets(before, after),
        ]

    def check_edit(self, baseline: Version, files: dict[str, str]) -> str | None:
        if problem := check_spelling(baseline, files):
            return problem
        if _rest(baseline) != _rest(baseline.with_files(files)):
            return f"It changes more of {code(baseline.main)} than {listed(baseline.parts)}."
        if computed_in(baseline.main, baseline.text) != computed_in(baseline.main, files[baseline.main]):
            return f"It changes what an f-string in {code(baseline.main)} computes."
        return None

    def loaded(self, version: Version, related: Version | None) -> Version:
        skill = related or version.without_skill()
        source = version.files if version.strings else {}
        return skill.model_copy(
            update={"preamble": {version.main: whole_prompt(version)}, "assets": skill.assets | source}
        )

    def as_read(self, version: Version) -> str:
        return whole_prompt(version)


class PromptMoves(Moves):
    def offer(self, at: Position) -> Offered:
        return {"patch": lambda: self.reworded(at, lambda text: _patched(at, text))}

    def reworded(self, at: Position, change: Callable[[str], str]) -> Version:
        parent, name = at.parent, _in_turn(at)
        spot = sections_of(parent)[name].spot
        text = change(spot.value)
        child = parent.with_files({parent.main: with_value(parent.text, spot, text)})
        if name not in sections_of(child) or sections_of(child)[name].spot.value != text:
            raise Dropped("did not apply")
        return child


def _in_turn(at: Position) -> str:
    return at.parent.parts[at.turn % len(at.parent.parts)]


def _patched(at: Position, text: str) -> str:
    parent = at.parent
    room = max(0, _allowed(sections_of(at.baseline)[_in_turn(at)]) - len(text.strip()))
    inputs = {"whole_prompt": whole_prompt(parent), "section": text, **briefing(at)}
    patch = ask_for(Patch, _INSTRUCTIONS, inputs | {"room": f"The section may grow by {room:,} characters."}, at.ask)
    at.explain(patch.reason)
    changes = [change.model_copy(update={"file": ""}) for change in patch.changes]
    return patched(Version(kind="prompt", main=parent.main, files={parent.main: text}), changes).text


def _rest(version: Version) -> list[str]:
    found = sections_of(version)
    return around(version.text, (found[name].spot for name in version.parts if name in found))


def _allowed(section: Section) -> int:
    length = len(section.spot.value.strip())
    return length + max(int(length * _GROWTH + 1e-9), _SMALL_FIX_CHARACTERS)


def _broken(before: Version, after: Version) -> Iterator[str]:
    try:
        read_sections(after.main, after.text, after.strings)
    except InputError as error:
        yield f"{code(after.main)}: {error.message}"
    if leaves_fence_open(whole_prompt(after)) and not leaves_fence_open(whole_prompt(before)):
        yield f"A code fence in {code(after.main)} is left open."


def _check_size(changed: dict[str, tuple[Section, str]]) -> Finding:
    sizes, problems = [], []
    for name, (section, text) in changed.items():
        old, new, most = len(section.spot.value.strip()), len(text.strip()), _allowed(section)
        sizes.append(f"{code(name)}: {new:,} characters, from {old:,}; at most {most:,} allowed.")
        if new > most:
            problems.append(sizes[-1])
    return finding_of("size", problems, " ".join(sizes[:8]) or "No section grew.")


def _identity(changed: dict[str, tuple[Section, str]]) -> Iterator[str]:
    for name, (section, text) in changed.items():
        if section.is_identity():
            yield f"{code(name)} is an identity section."
        elif said := set(_WHO_IT_IS.findall(section.spot.value)) ^ set(_WHO_IT_IS.findall(text)):
            yield f"The edit changes who the agent is told that it is: {listed(sorted(said), 2)}."


def _placeholders_in(text: str, template: str) -> list[str]:
    """Where `template` is filled in by `%` or `$`, a lone one of those would break it, and so counts too."""
    signs = [sign for sign, form in (("%%?", _PERCENT), (r"\$\$?", _DOLLAR)) if re.search(form, template)]
    return re.findall("|".join([*_FORMS, *signs]), text)


RULES = PromptRules()
MOVES = PromptMoves()
