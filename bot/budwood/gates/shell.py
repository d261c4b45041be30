"""Reading shell text far enough to tell its commands from its data. Nothing is run, and any text can be read."""

import re
from collections.abc import Iterator

BLANK = "\0"
"""Stands for a value that is the user's to choose."""

_PLACEHOLDER = re.compile(
    r"<\w[\w .,:/|@=-]{0,60}(?<! )>|\$?\{\{[^{}\n]{1,60}\}\}|\$?\{[\w .,:|-]{1,60}\}|\$\w+|\.{3}|…"
)
_HERE_DOCUMENT = re.compile(r"<<-? ?(['\"]?)(\w+)\1([^\n]*)\n.*?^[ \t]*\2[ \t]*$", re.S | re.M)
_QUOTE_OR_COMMENT = re.compile(r"""(?<!\S)#[^\n]*|"(?:\\.|[^"\\])*"|'[^']*'""", re.S)
_REDIRECTION = re.compile(r"(?<!\S)[\d&]?>>?[ \t]*(&?[^\s;|&)]+)")
_NEW_COMMAND = re.compile(r"(?<=\s)\|\|?|\|\|?(?=\s)|&&|;|\$\(|\n")
_CASE_LABEL = re.compile(r"^[ \t]*[\w*|.\0-]+\)", re.M)
_LEADS_IN = {"if", "then", "elif", "else", "while", "until", "do", "!", "time", "{", "}", "fi", "done", "esac"}


def without_placeholders(text: str) -> str:
    return _PLACEHOLDER.sub(BLANK, text)


def commands_in(script: str) -> Iterator[list[str]]:
    """Give the words of each command. Comments, quoted data, here-documents and printed output are left out."""
    script = re.sub(r"\\[ \t]*\n", " ", _HERE_DOCUMENT.sub(r"\3", script))
    script = _QUOTE_OR_COMMENT.sub(_unquoted, without_placeholders(_typed(script)))
    for command in _NEW_COMMAND.split(_CASE_LABEL.sub("", _REDIRECTION.sub("", script))):
        words = command.split()
        while words and words[0] in _LEADS_IN:
            words.pop(0)
        if words:
            yield [word.strip("()") for word in words]


def names_made_by(script: str) -> list[str]:
    """List the files that a script writes, and the functions and plain variables that it defines."""
    functions = re.findall(r"^[ \t]*([\w-]+)\(\)", script, re.M)
    variables = re.findall(r"^[ \t]*(\w+)=(?:\$\(|\S*[ \t]*$|\"[^\"\n]*\"[ \t]*$)", script, re.M)
    return [*_REDIRECTION.findall(script), *functions, *variables]


def _typed(script: str) -> str:
    """Where lines begin with a prompt, the others are output, unless a quotation runs on into them."""
    if not re.search(r"^\$ ", script, re.M):
        return script
    typed = re.findall(r"""^\$ ((?:"[^"]*"|'[^']*'|[^\n])*)""", script, re.M)
    return "\n".join(typed)


def _unquoted(found: re.Match[str]) -> str:
    if found[0].startswith("#"):
        return ""
    inner = found[0][1:-1]
    return inner if re.fullmatch(r"(?:https?:/|[~.\0]*)/[^\s;|]*", inner) else BLANK
