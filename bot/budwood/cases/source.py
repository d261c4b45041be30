"""A file of cases while it is read: what it refers to, and what is wrong with it. Every format reads through this."""

import posixpath
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from budwood.artifacts.model import Problem
from budwood.base.binary import is_binary, pack, unpack
from budwood.base.errors import InputError, describe_invalid
from budwood.base.markdown import code, count, listed
from budwood.cases.checks import check_assertion, is_measurable
from budwood.cases.model import Case
from budwood.repository.documents import parse_json, parse_json_lines, parse_yaml
from budwood.repository.links import why_unread
from budwood.repository.listing import Listing, inside, resolve
from budwood.repository.tree import LFS_POINTER, Tree, read_text

MAX_CASES = 5000
MAX_INPUT_FILES = 200
MAX_INPUT_BYTES = 1_000_000
MAX_BINARY_BYTES = 5_000_000
_MAX_BINARY_CHARACTERS = 30_000_000
"""In base64, for all the cases of one file, each of which has its own copy."""
_MAX_CHARACTERS = 50_000_000
_MAX_PROBLEMS = 20
_FLAG = TypeAdapter(bool)

Row = dict[str, Any]


@dataclass
class Source:
    tree: Tree
    listing: Listing
    path: str
    skill_path: str
    case_paths: Collection[str] = ()
    """Every file that may contain cases. None of them is ever a case's input."""
    skill_name: str = ""
    suite: str = ""
    """Where each case is a file of its own, the folder that their warnings are given for, once."""
    cases: list[Case] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    retired: list[str] = field(default_factory=list)
    parts: set[str] = field(default_factory=set)
    """Further files that contain this one's cases."""
    inputs: dict[str, str | None] = field(default_factory=dict)
    """The files that its cases name, with their content if it can be used."""
    _left_out: dict[str, str] = field(default_factory=dict)
    _unsaid: set[str] = field(default_factory=set)
    _binary_characters: int = 0

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.path)

    @property
    def skill_folder(self) -> str:
        return posixpath.dirname(self.skill_path)

    def report(self, level: Literal["error", "warning"], message: str) -> None:
        """Note a problem. Past the first few of a level, more are only counted."""
        problem = Problem(
            path=self.suite if level == "warning" and self.suite else self.path,
            level=level,
            message=message,
            is_gap=level == "warning",
        )
        if problem in self.problems:
            return
        if sum(known.level == level for known in self.problems) < _MAX_PROBLEMS:
            self.problems.append(problem)
        elif problem.is_gap:
            self._unsaid.add(message)

    def not_followed(self, options: Iterable[str]) -> None:
        """Name another tool's options that bear on a case or its score there, and have no effect here."""
        for option in options:
            self.report("warning", f"Unmeasured: the effect of {code(option)}, which budwood does not follow.")

    def read_rows(self, rows: Any, read: Callable[["Source", Row], Iterable[Row]]) -> None:
        """Turn each row into the fields of any number of cases. A bad row is a problem of its own."""
        if not isinstance(rows, list):
            raise InputError(
                "There is no list of cases.", 'Write them as `{"evals": [...]}`; see docs/reference/case-formats.md.'
            )
        characters = 0
        _within_limit(len(rows), characters)
        for number, row in enumerate(rows, 1):
            name = str(number)
            try:
                fields = mapping(row, "A case")
                name = next((str(fields[key]) for key in ("id", "name") if fields.get(key) not in (None, "")), name)
                cases = [_case({"id": name, **made}) for made in read(self, fields)]
                characters += sum(len(text) for case in cases for text in (case.prompt, *case.text_files.values()))
                self.cases += cases
            except InputError as error:
                self.report("error", f"Case {code(name, 80)}: {error}")
            except ValidationError as error:
                self.report(
                    "error", f"Case {code(name, 80)}: {describe_invalid(error)}. See docs/reference/case-formats.md."
                )
            _within_limit(len(self.cases), characters)

    def part(self, path: str) -> Any:
        """Read a further file of cases that this one names."""
        self.parts.add(path)
        try:
            return read_document(self.tree, path)
        except InputError as error:
            raise error.in_file(path) from error

    def input_files(self, folder: str, given: Any, place: str | None = None) -> dict[str, str]:
        """Read the file or folder that a case names, and put it at `place` or else at the path that it gave."""
        path = self._as_spelt(resolve(folder, text(given, "A file's path")))
        if path is None:
            found = []
        elif path in self.tree.paths:
            found = [path]
        else:
            found = [file for file in self.listing.under(path) if file != self.skill_path]
        found = [file for file in found if file not in self.case_paths and file not in self.parts and file != self.path]
        if path is None or not found or len(found) > MAX_INPUT_FILES:
            self.inputs |= {file: self.inputs.get(file) for file in found}
            self._left_out[str(given)] = self._why_absent(path, is_large=bool(found))
            return {}
        self._left_out |= {file: why for file, why in self.tree.unread.items() if file.startswith(f"{path}/")}
        if place is None:
            place = resolve("", str(given))
        place = path if place is None else place
        texts = {place if f == path else posixpath.join(place, inside(path, f)): self._input(f) for f in found}
        return {name: content for name, content in texts.items() if content is not None}

    def text_files(self, path: str) -> dict[str, str]:
        """Read a file whose text goes into a prompt."""
        return {name: content for name, content in self.input_files("", path).items() if not is_binary(content)}

    def finish(self) -> None:
        """Sum up what could not be used."""
        summary = []
        for reason in dict.fromkeys(self._left_out.values()):
            names = [name for name, why in self._left_out.items() if why == reason]
            summary.append(f"Cases run without {count(len(names), 'input')} ({listed(names, 20)}): {reason}.")
        if self._unsaid:
            summary.append(f"It has {count(len(self._unsaid), 'more warning')}, shown once these are dealt with.")
        self.problems += [Problem(path=self.path, level="warning", message=each, is_gap=True) for each in summary]
        if skipped := [check.type for case in self.cases for check in case.assertions if not is_measurable(check)]:
            kinds = listed(sorted(set(skipped)))
            message = f"Unmeasured: budwood cannot run {count(len(skipped), 'assertion')} ({kinds})."
            self.problems.append(Problem(path=self.path, level="warning", message=message))

    def _why_absent(self, path: str | None, is_large: bool) -> str:
        if path is None:
            return "outside the repository"
        return f"over {MAX_INPUT_FILES} files" if is_large else why_unread(self.tree.unread, path) or "absent"

    def _as_spelt(self, path: str | None) -> str | None:
        """Find a file whose name differs only in letter case, as the machine of the case's author may have."""
        if not path or path in self.tree.paths or self.listing.under(path):
            return path
        return next((file for file in self.listing.under(self.skill_folder) if file.lower() == path.lower()), path)

    def _input(self, path: str) -> str | None:
        if self.inputs.get(path) is None:
            self.inputs[path] = self._content(path)
        content = self.inputs[path]
        if content and is_binary(content):
            if self._binary_characters + len(content) > _MAX_BINARY_CHARACTERS:
                self._left_out[path] = "over the limit on all the binary inputs of one file of cases"
                return None
            self._binary_characters += len(content)
        return content

    def _content(self, path: str) -> str | None:
        size = self.tree.size(path)
        content = pack(self.tree.read(path)) if size <= MAX_BINARY_BYTES else None
        if content is None or (size > MAX_INPUT_BYTES and not is_binary(content)):
            self._left_out[path] = "too large"
            return None
        if content.startswith(LFS_POINTER):
            self._left_out[path] = "in Git LFS"
            return None
        return content


def read_document(tree: Tree, path: str) -> Any:
    suffix = path.rpartition(".")[2].lower()
    parsers: dict[str, Callable[[str], Any]] = {"json": parse_json, "jsonl": parse_json_lines}
    return parsers.get(suffix, parse_yaml)(read_text(tree, path))


def mapping(value: Any, what: str) -> Row:
    """Give a set of fields, with their names in lower case. Nothing at all is an empty one."""
    if value is not None and not isinstance(value, dict):
        raise InputError(f"{what} must be a set of named fields.", "See docs/reference/case-formats.md.")
    fields = {str(key).strip().lower(): item for key, item in (value or {}).items()}
    if len(fields) < len(value or {}):
        raise InputError(f"{what} has two keys that differ only in letter case or spacing.", "Keep one.")
    return fields


def several(value: Any) -> list[Any]:
    """Read a list, where one item may stand alone."""
    return value if isinstance(value, list) else [] if value is None else [value]


def text(value: Any, what: str) -> str:
    if not isinstance(value, str | int | float) or not str(value).strip():
        raise InputError(f"{what} is missing, or is not text.", "See docs/reference/case-formats.md.")
    return str(value)


def flag(value: Any, *, default: bool) -> bool:
    return default if value is None else _FLAG.validate_python(value)


def work_path(given: Any) -> str:
    """Check the place of a file in the agent's directory."""
    if path := resolve("", text(given, "A file's path")):
        return path
    raise InputError(f"The file {code(given)} is outside the agent's directory.", "Give a relative path with no `..`.")


def _within_limit(cases: int, characters: int) -> None:
    if characters > _MAX_CHARACTERS:
        raise InputError(f"The prompts and inputs add up to over {_MAX_CHARACTERS:,} characters.", "Use smaller ones.")
    if cases > MAX_CASES:
        raise InputError(f"There are over {MAX_CASES:,} cases, which is the limit.", "Keep fewer.")


def _case(fields: Row) -> Case:
    case = Case.model_validate({key: value for key, value in fields.items() if value is not None})
    is_a_choice = case.should_trigger is not None or case.expected_tool is not None
    if not is_a_choice and not any(assertion.weight for assertion in case.assertions):
        raise InputError("It has no checks.", "Add a list of `assertions`, with a weight above 0.")
    if len(case.text_files) > MAX_INPUT_FILES or sum(map(len, case.text_files.values())) > MAX_INPUT_BYTES:
        limits = f"{MAX_INPUT_FILES} files or {MAX_INPUT_BYTES:,} characters"
        raise InputError(f"Its input is over {limits}.", "Give it fewer or smaller files.")
    for path in sorted(case.files.keys() - case.text_files.keys()):
        try:
            unpack(case.files[path])
        except ValueError:
            raise InputError(f"The data URL of {code(path)} is not base64.", "Name a file instead.") from None
    for assertion in case.assertions:
        check_assertion(assertion)
    try:
        case.model_dump_json()
    except ValueError as error:
        raise InputError("It has half of a `\\u` pair, which is no character.", "Correct the escape.") from error
    return case
