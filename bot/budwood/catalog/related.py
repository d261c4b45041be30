"""The skills that a change to one skill could disturb."""

import re

from budwood.base.markdown import code, listed
from budwood.catalog.catalog import Catalog
from budwood.catalog.entry import Entry

# Nearly every skill has these, so sharing one says nothing.
_COMMON_TOOL = re.compile(
    r"agent|askuserquestion|bash|edit|glob|grep|ls|lsp|multiedit|notebookedit|read|shell|skill|task|terminal|todowrite"
    r"|webfetch|websearch|write|read_file|write_file|cat|cd|cp|echo|find|git|head|mkdir|mv|node|npm|npx|python3?|rm|sed"
    r"|tail|uv|"
)
_SHELL_PROGRAM = re.compile(r"(?:bash|shell)\(\s*([^\s:*)]*)", re.I)
_BOILERPLATE = re.compile(r"(?:^|/)(?:licen[cs]e|notice|copying|__init__|\.)[^/]*$|\.(?:json|ya?ml|toml|txt)$", re.I)
_LEAST_SHARED_CHARACTERS = 20


def neighbours(catalog: Catalog, entry: Entry) -> list[tuple[Entry, str]]:
    """List the other artifacts that name it, that it names, or that share its files or tools, each with the reason."""
    others = (other for other in catalog.entries if other.artifact.path != entry.artifact.path)
    return [(other, reason) for other in others if (reason := _reason(entry, other))]


def _reason(entry: Entry, other: Entry) -> str:
    if entry.artifact.name.casefold() != other.artifact.name.casefold():
        for one, named in ((entry, other), (other, entry)):
            if named.artifact.name.casefold() in one.mentions:
                return f"{code(one.artifact.name)} names {code(named.artifact.name)}"
    if shared := entry.paths & other.paths:
        return f"both use {listed(sorted(shared), 3)}"
    theirs = _contents(other)
    if copies := [path for text, path in _contents(entry).items() if text in theirs]:
        return f"both have a copy of {listed(copies, 3)}"
    if tools := (_tools(entry) & _tools(other)):
        return f"both use the tool {listed(sorted(tools), 3)}"
    return ""


def _contents(entry: Entry) -> dict[str, str]:
    files = entry.version.files | entry.version.assets if entry.version else {}
    return {
        text: path
        for path, text in files.items()
        if len(text) >= _LEAST_SHARED_CHARACTERS and not _BOILERPLATE.search(path)
    }


def _tools(entry: Entry) -> set[str]:
    allowed = (m[1] if (m := _SHELL_PROGRAM.match(tool)) else tool.partition("(")[0] for tool in entry.allowed_tools)
    mocked = (tool.name for case in entry.cases for tool in case.tools)
    return {name.casefold() for name in (*allowed, *mocked) if not _COMMON_TOOL.fullmatch(name.casefold())}
