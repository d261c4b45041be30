"""An agent's `patch`: its quotation may be spaced unlike the file, and the result is spaced like the file."""

import re

from budwood.artifacts.indents import indented_to_fit
from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.features.writes.operations import SkillOperation, required
from budwood.kinds.python_source import parse
from budwood.repository.documents import parse_json, parse_yaml

_PARSERS = {"py": parse, "json": parse_json, "yaml": parse_yaml, "yml": parse_yaml}
_QUOTE_EXACTLY = "Quote the lines exactly as `skill_view` shows them, and indent the new ones as they must stand."


def patched(path: str, text: str, operation: SkillOperation) -> str:
    old, new = required(operation, "old_string"), required(operation, "new_string")
    if not old.strip():
        raise InputError("`old_string` is empty.", "Quote the text to replace.")
    is_exact = old in text
    matches = list(re.finditer(re.escape(old) if is_exact else r"\s+".join(map(re.escape, old.split())), text))
    if not matches:
        raise InputError("`old_string` is not in the file.", "Read it again with `skill_view`.")
    if len(matches) > 1 and not operation.replace_all:
        raise InputError(
            f"`old_string` is in the file {len(matches)} times.", "Quote more of it, or set `replace_all`."
        )
    pieces, done = [], 0
    for match in matches:
        fitted = (match.start(), new) if is_exact else indented_to_fit(text, *match.span(), old, new)
        if fitted is None:
            raise InputError("`old_string` is indented unlike the file, so the new lines may be too.", _QUOTE_EXACTLY)
        start, lines = fitted
        pieces += [text[done:start], re.sub(r"\r?\n", "\r\n", lines) if "\r\n" in text else lines]
        done = match.end()
    result = "".join([*pieces, text[done:]])
    if (fault := _fault(path, result)) and not _fault(path, text):
        raise InputError(f"With this patch, {code(path)} would not parse. {fault}", _QUOTE_EXACTLY)
    return result


def _fault(path: str, text: str) -> str:
    try:
        if parser := _PARSERS.get(path.rpartition(".")[2].lower()):
            parser(text)
    except InputError as error:
        return error.message
    return ""
