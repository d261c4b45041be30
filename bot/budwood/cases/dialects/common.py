"""Turning other tools' checks into assertions that mean the same."""

import posixpath
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, Literal

import regex

from budwood.base.errors import InputError
from budwood.cases import skill_use
from budwood.cases.assertions import RUBRIC, compile_pattern
from budwood.cases.checks import check_assertion
from budwood.cases.model import Assertion
from budwood.cases.source import Row, Source, several, text
from budwood.repository.listing import resolve

CaseFormat = Literal["promptfoo", "dotnet", "waza", "nvidia", "vally", "plugin-eval"]

ANY_REPLY = r"(?s)."
_OUR_TOOLS = {
    **dict.fromkeys(("bash", "powershell", "terminal"), "shell"),
    **dict.fromkeys(("view", "read_file"), "read"),
    **dict.fromkeys(("create", "edit", "create_file", "write_file"), "write"),
}
_TOKEN = regex.compile(r"\\k<\w+>|\\Q.*?(?:\\E|\Z)|\\x\{[0-9a-fA-F]{1,5}\}|\\.|\[\^\]|\[:\w+:\]|.", regex.S)
_ASCII = {r"\d": "0-9", r"\w": "A-Za-z0-9_"}


class NotPlainError(Exception):
    """Reading this would take running code, something from outside the repository, or what budwood lacks."""


def check(kind: str, value: Any) -> Row:
    return {"type": kind, "value": value}


def rubrics(sentences: Any) -> list[Row]:
    return [check(RUBRIC, rubric_text(sentence)) for sentence in several(sentences)]


def rubric_text(sentence: Any) -> str:
    """YAML takes an unquoted sentence that has a colon for a key and its value."""
    if isinstance(sentence, dict) and len(sentence) == 1:
        [(start, end)] = sentence.items()
        sentence = f"{start}: [{', '.join(map(str, end))}]" if isinstance(end, list) else f"{start}: {end or ''}"
    return text(sentence, "A rubric")


def unmeasured(case_format: CaseFormat, kind: Any, value: Any = None) -> Row:
    """Keep a check under a type that nothing runs, so that it is listed and never passed."""
    return check(f"{case_format}:{kind}", value)


def or_unmeasured(case_format: CaseFormat, made: Row) -> Row:
    """A check that is valid in its own tool and not here, such as one on a path outside the workspace, is no error."""
    value = made["value"]
    path = value.get("path") if isinstance(value, dict) else value
    try:
        check_assertion(Assertion.model_validate(made))
    except InputError:
        return unmeasured(case_format, made["type"], value)
    is_richer_glob = "file-" in made["type"] and regex.search(r"\{.*,.*\}|[!@+]\(", str(path))
    return unmeasured(case_format, made["type"], value) if is_richer_glob else made


def with_trigger(source: Source, fields: Row, checks: Sequence[Row]) -> Iterator[Row]:
    """Give a case, and a trigger case if `checks` say whether the skill should load. Every harness can run that."""
    skill = posixpath.basename(source.skill_folder) or source.skill_name

    def by_folder(given: Row) -> Assertion:
        """budwood knows a loaded skill by its folder, and its front matter may call it something else."""
        made = Assertion.model_validate(given)
        if not skill_use.is_skill_use(made) or isinstance(made.value, dict):
            return made
        names = [skill if name == source.skill_name else name for name in several(made.value)]
        return made.model_copy(update={"value": names})

    wishes = {skill_use.wish_for(each, skill) for each in map(by_folder, checks) if each.weight} - {None}
    assertions = list(map(by_folder, fields["assertions"]))
    # A case that asks for no more than the load and some reply would score the same on every version.
    asking = (each for each in assertions if each.weight and each.value != ANY_REPLY)
    others = [each for each in asking if not skill_use.is_only_about(each, skill)]
    if others or (assertions and len(wishes) != 1):
        yield fields | {"assertions": assertions}
    if len(wishes) == 1:
        yield fields | {"assertions": [], "tools": [], "pass_mark": None, "should_trigger": wishes.pop()}


def unknown_keys(fields: Row, known: Collection[str], prefix: str = "") -> list[str]:
    """List the options that are set and not known, so that one from a later release is never ignored in silence."""
    return [f"{prefix}{key}" for key, value in fields.items() if key not in known and value not in (None, "", [], {})]


def tool(name: Any) -> str:
    """Give the name that budwood's agent has for another agent's built-in tool."""
    return _OUR_TOOLS.get(text(name, "A tool's name").lower(), str(name))


def pattern_check(case_format: CaseFormat, pattern: Any, *, negated: bool) -> Row:
    """Rewrite a JavaScript, .NET or Go pattern for Python. One that Python cannot read is unmeasured."""
    given = text(pattern, "A pattern") if pattern != " " else pattern
    ours = (
        f"(?i){_translated(given, ascii_only=False)}"
        if case_format == "dotnet"
        else _translated(given, ascii_only=True)
    )
    try:
        compile_pattern(ours)
    except InputError:
        return unmeasured(case_format, "regex", given)
    return check("not-regex" if negated else "regex", ours)


def python_pattern(pattern: Any) -> str:
    """Rewrite a JavaScript pattern, which may begin with flags such as `(?i)`."""
    ours = _translated(text(pattern, "A pattern") if pattern != " " else pattern, ascii_only=True)
    try:
        compile_pattern(ours)
    except InputError:
        raise NotPlainError("Python cannot read its pattern") from None
    return ours


def matching_files(source: Source, pattern: Any) -> list[str]:
    """List the files that a path or glob means, from the folder of the file that is being read."""
    path = resolve(source.folder, text(pattern, "A file's path"))
    if not path or path in source.tree.paths:
        return [path] if path else []
    folder = posixpath.dirname(regex.split(r"[*?\[]", path)[0])
    deep = "**" in path
    return [
        file
        for file in source.listing.under(folder)
        if (deep or file.count("/") == path.count("/")) and fnmatchcase(file, path.replace("**/", "*"))
        if file != source.path
    ]


def _translated(pattern: str, *, ascii_only: bool) -> str:
    """In JavaScript and Go, `\\d`, `\\w` and `\\b` know only ASCII, and `$` does not match before a last newline."""
    end = r"\Z" if ascii_only and not regex.search(r"\(\?[isU]*m", pattern) else "$"
    parts, in_class = [], False
    for token in _TOKEN.findall(pattern):
        if in_class:
            in_class = token != "]"
            parts.append(_ASCII.get(token, token) if ascii_only else token)
        elif ascii_only and token in (r"\d", r"\D", r"\w", r"\W", r"\b", r"\B"):
            parts.append(f"(?a:{token})")
        else:
            in_class = token == "["
            parts.append({"$": end, "[^]": r"[\s\S]", r"\z": r"\Z"}.get(token) or _escape(token))
    return "".join(parts)


def _escape(token: str) -> str:
    if token.startswith(r"\k<"):
        return rf"\g{token[2:]}"
    if token.startswith(r"\x{"):
        return rf"\U{int(token[3:-1], 16):08x}"
    return regex.escape(token[2:].removesuffix(r"\E")) if token.startswith(r"\Q") else token
