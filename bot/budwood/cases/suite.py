"""All of a skill's cases, from however many files."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from budwood.artifacts.model import Problem, Skipped
from budwood.base.errors import InputError
from budwood.cases.dialects import READERS, case_format_of
from budwood.cases.discovery import CaseFiles
from budwood.cases.model import Case
from budwood.cases.source import Source


@dataclass
class Suite:
    cases: list[Case] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    passed_over: list[Skipped] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    dialects: list[str] = field(default_factory=list)


def read_suite(found: CaseFiles, skill_path: str) -> Suite:
    """Read each file by its own format's rules. The cases come back with distinct ids, and retired ones as `train`."""
    paths = found.of(skill_path)
    sources: list[tuple[Source, str]] = []
    used: set[str] = set()
    # A file with some other name may turn out to be a part or an input of one that is named for cases.
    for path in sorted(paths, key=lambda path: path not in found.paths):
        if path not in used:
            source = Source(found.tree, found.listing, path, skill_path, found.paths, found.names[skill_path])
            if case_format := _read(found, source):
                sources.append((source, case_format))
                used.update(source.parts, source.inputs)
    suite = _gathered(sorted(sources, key=lambda pair: paths.index(pair[0].path)))
    reason = "beside a skill's cases, and in no format of cases that budwood reads"
    others = [path for path in paths if path not in used and path not in suite.files]
    suite.passed_over = [Skipped(path=path, reason=reason, is_gap=True) for path in others]
    return suite


def read_native_suite(found: CaseFiles, paths: list[str], owner: str, read: Callable[[Source, Any], None]) -> Suite:
    """Read the cases of an artifact that is no skill, from those of `paths` that exist, in any letter case."""
    sources = []
    for path in found.spelt_like(paths):
        source = Source(found.tree, found.listing, path, owner, {*found.paths, path})
        try:
            read(source, found.document(path))
        except InputError as error:
            source.cases.clear()
            source.report("error", str(error))
        source.finish()
        sources.append((source, "skill-creator"))
    return _gathered(sources)


def _gathered(sources: list[tuple[Source, str]]) -> Suite:
    retired = {key for source, _ in sources for key in source.retired}
    suite, taken = Suite(), set[str]()
    for source, case_format in sources:
        for case in source.cases:
            is_retired = bool(retired) and not retired.isdisjoint(case.keys)
            suite.cases.append((case.model_copy(update={"split": "train"}) if is_retired else case).named_apart(taken))
        suite.problems += [problem for problem in source.problems if problem not in suite.problems]
        suite.files += [source.path, *sorted(source.parts)]
        suite.inputs += sorted(source.inputs)
        suite.dialects += [case_format] if source.cases and case_format not in suite.dialects else []
    return suite


def _read(found: CaseFiles, source: Source) -> str | None:
    """Give the file's case format, or None if it is not a file of cases at all."""
    is_expected = source.path in found.paths
    case_format = None
    try:
        document = found.document(source.path)
        case_format = case_format_of(document)
        if case_format is None and not is_expected:
            return None
        if case_format is None and not source.path.lower().endswith(".json"):
            source.report(
                "warning", "It is in no format that budwood reads; docs/reference/case-formats.md lists them."
            )
        else:
            READERS[case_format or "skill-creator"](source, document)
    except InputError as error:
        source.cases.clear()
        source.report("error" if is_expected or case_format else "warning", str(error))
    source.finish()
    return case_format or "unknown"
