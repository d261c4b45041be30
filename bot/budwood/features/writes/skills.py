"""Carrying out `skill_manage` on a draft. No path leaves the skill's folder."""

import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from budwood.artifacts.indents import indented_to_fit
from budwood.artifacts.skill import is_skill_file, parse_skill
from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.catalog.catalog import Catalog
from budwood.catalog.contents import MAX_FILE_BYTES
from budwood.catalog.entry import Entry
from budwood.catalog.places import usual_root
from budwood.config.settings import Settings
from budwood.features.writes.archive import archive, find_skill
from budwood.features.writes.operations import Operation, SkillOperation, required
from budwood.kinds.python_source import parse
from budwood.repository.documents import parse_json, parse_yaml
from budwood.repository.draft import Draft
from budwood.repository.listing import inside
from budwood.repository.tree import Tree, read_text

MAX_CHARACTERS = 100_000
_FOLDERS = ("references", "templates", "scripts", "assets")
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")
_PART = re.compile(r"\w[\w .,+=@()-]{0,120}(?<![ .])")
_PARSERS = {"py": parse, "json": parse_json, "yaml": parse_yaml, "yml": parse_yaml}
_QUOTE_EXACTLY = "Quote the lines exactly as `skill_view` shows them, and indent the new ones as they must stand."


def apply_to_skill(draft: Draft, operation: SkillOperation, settings: Settings, home: str, now: datetime) -> None:
    catalog = Catalog(draft)
    if operation.action == "create":
        _create(draft, catalog, operation, home)
        return
    entry = find_skill(catalog, operation.name, home)
    if operation.action == "delete":
        if operation.absorbed_into and not _other_skill(catalog, entry, operation.absorbed_into):
            raise InputError(
                f"No other skill is named {code(operation.absorbed_into)}, so nothing was archived.",
                "Write the skill that takes over the content, and have it approved, first.",
            )
        archive(draft, catalog, settings, entry, now)
        return
    if _is_rewrite(operation):
        _put(draft, entry.artifact.path, required(operation, "content"))
        return
    _change_file(draft, entry, operation, home)


def _change_file(draft: Draft, entry: Entry, operation: SkillOperation, home: str) -> None:
    is_patch = operation.action == "patch"
    path = path_in(entry, (operation.file_path or "SKILL.md") if is_patch else required(operation, "file_path"))
    if path in draft.links and path not in entry.paths:
        raise InputError(f"{code(path)} is a link to a file that is not the skill's.", "Change it by hand.")
    is_new = path not in draft.paths
    if not is_new:
        _require_own(entry, path)
    if operation.action == "write_file":
        _put(draft, path, required(operation, "file_content"))
        if is_new:
            _require_own(find_skill(Catalog(draft), operation.name, home), path)
    elif is_new:
        raise InputError(f"There is no file {code(path)}.", "`skill_view` lists the skill's files.")
    elif is_patch:
        _put(draft, path, patched(path, read_text(draft, path), operation))
    elif path == entry.artifact.path:
        raise InputError("A skill cannot do without its `SKILL.md`.", "Use `delete`, which archives the skill.")
    else:
        draft.put(path, None)


def require_as_viewed(tree: Tree, operations: Sequence[Operation], viewed: Mapping[str, bytes]) -> None:
    """A whole file that is written from an old reading would undo whatever has been written since."""
    stale = {path for path, data in viewed.items() if path in tree.paths and tree.read(path) != data}
    for operation in (each for each in operations if stale and isinstance(each, SkillOperation)):
        is_whole = _is_rewrite(operation) or operation.action in ("write_file", "remove_file")
        if is_whole and (catalog := Catalog(tree)).matching(operation.name):
            relative = "SKILL.md" if _is_rewrite(operation) else required(operation, "file_path")
            if (path := path_in(find_skill(catalog, operation.name), relative)) in stale:
                raise InputError(
                    f"{code(path)} has changed since you read it, so nothing was written.",
                    "Read it again with `skill_view`, or use `patch`.",
                )


def _is_rewrite(operation: SkillOperation) -> bool:
    is_whole_patch = operation.action == "patch" and operation.old_string is None and bool(operation.content)
    return operation.action == "edit" or is_whole_patch


def path_in(entry: Entry, relative: str) -> str:
    """Give the path from the root of a file in the skill's folder. Its cases are not among those."""
    parts = relative.removeprefix("./").split("/")
    if len(parts) == 1 and is_skill_file(parts[0]):
        return entry.artifact.path
    path = posixpath.join(entry.folder, *parts)
    is_plain = all(map(_PART.fullmatch, parts)) and not is_skill_file(relative)
    if not (is_plain or path in _files_of(entry)) or path in entry.case_files:
        raise _not_its_own(relative)
    return path


def _files_of(entry: Entry) -> Collection[str]:
    """The files that `skill_view` shows."""
    return entry.version.files | entry.version.assets if entry.version else ()


def _require_own(entry: Entry, path: str) -> None:
    """A file may be the skill's and not be shown, as an image is, if it is in one of the usual folders."""
    relative = inside(entry.folder, path)
    folder, _, rest = relative.partition("/")
    if path != entry.artifact.path and path not in _files_of(entry) and not (rest and folder in _FOLDERS):
        raise _not_its_own(relative)


def _not_its_own(relative: str) -> InputError:
    return InputError(
        f"{code(relative)} is not a file of the skill's.",
        "Give a path in its folder, with `/` between the parts and no `..`. Cases, tests and hidden files are closed.",
    )


def _create(draft: Draft, catalog: Catalog, operation: SkillOperation, home: str) -> None:
    name, content = operation.name, required(operation, "content")
    for word in (name, operation.category) if operation.category else (name,):
        if not _NAME.fullmatch(word):
            raise InputError(f"{code(word)} is not a valid name.", "Use up to 64 of `a-z`, `0-9`, `.`, `_` and `-`.")
    root = posixpath.join(home, "skills") if home else usual_root(catalog)
    folder = posixpath.join(root, operation.category or "", name)
    others = [e for e in catalog.entries if e.artifact.name.casefold() == name and e.folder.startswith(home)]
    if others or draft.under(folder):
        where = others[0].artifact.path if others else folder
        raise InputError(f"{code(name)} already exists, at {code(where)}.", "Use `patch` to change it.")
    if outer := next((e for e in catalog.entries if e.folder and folder.startswith(f"{e.folder}/")), None):
        raise InputError(f"{code(folder)} is inside the skill {code(outer.artifact.name)}.", "Give another category.")
    if (given := parse_skill(content).name) != name:
        raise InputError(
            f"The front matter's `name` is {code(given) if given else 'missing'}.", f"Make it {code(name)}."
        )
    _put(draft, f"{folder}/SKILL.md", content)


def _other_skill(catalog: Catalog, entry: Entry, name: str) -> bool:
    return any(other is not entry for other in catalog.skills_named(name))


def _put(draft: Draft, path: str, text: str) -> None:
    # A file that a person has made longer can still be changed, for as long as runs would load it.
    limit = MAX_FILE_BYTES if path in draft.paths and draft.size(path) > MAX_CHARACTERS else MAX_CHARACTERS
    if len(text) > limit:
        raise InputError(f"The file would have {len(text):,} characters; the limit is {limit:,}.", "Split it.")
    draft.put(path, text.encode(errors="replace"))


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
    if (problem := _syntax_error(path, result)) and not _syntax_error(path, text):
        raise InputError(f"With this patch, {code(path)} would not parse. {problem}", _QUOTE_EXACTLY)
    return result


def _syntax_error(path: str, text: str) -> str:
    try:
        if parser := _PARSERS.get(path.rpartition(".")[2].lower()):
            parser(text)
    except InputError as error:
        return error.message
    return ""
