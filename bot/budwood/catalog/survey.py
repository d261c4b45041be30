"""What `budwood check` reports: each artifact with its counts, and every problem, the settings' included."""

from pydantic import Field

from budwood.artifacts.model import Problem, Skipped
from budwood.artifacts.traits import traits_of
from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.base.values import Value
from budwood.cases.checks import is_measurable
from budwood.catalog.catalog import Catalog, finders
from budwood.catalog.entry import Entry
from budwood.config.settings import PATHS, read_settings, settings_path


class Surveyed(Value):
    kind: str
    name: str
    path: str
    cases: int
    """Those whose answer is graded. For a tool, those that expect it."""
    trigger_cases: int
    unmeasured_assertions: int
    dialects: tuple[str, ...]
    is_off_limits: bool = Field(False, exclude=True)

    @property
    def label(self) -> str:
        name = self.name if traits_of(self.kind).has_bare_name else f"{self.kind}:{self.name}"
        return f"{name} (never edited)" if self.is_off_limits else name


class Survey(Value):
    artifacts: tuple[Surveyed, ...]
    problems: tuple[Problem, ...]
    passed_over: tuple[Skipped, ...] = ()

    @property
    def errors(self) -> int:
        return sum(problem.level == "error" for problem in self.problems)

    @property
    def cases(self) -> int:
        """Count once the cases that several artifacts share."""
        owners = {(row.path, "" if traits_of(row.kind).shares_cases else row.name): row for row in self.artifacts}
        return sum(row.cases + row.trigger_cases for row in owners.values())


def take_survey(catalog: Catalog) -> Survey:
    besides = [finder.only_checked(catalog) for finder in finders()]
    more = [entry for entries, _ in besides for entry in entries]
    problems = (*_settings_problems(catalog), *catalog.problems, *(p for entry in more for p in entry.problems))
    artifacts = tuple(map(_surveyed, [*catalog.all_entries, *more]))
    passed_over = (*catalog.passed_over, *(each for _, left_out in besides for each in left_out))
    return Survey(artifacts=artifacts, problems=problems, passed_over=passed_over)


def _surveyed(entry: Entry) -> Surveyed:
    own = [case for case in entry.cases if case.expected_tool in (None, entry.artifact.name)]
    graded = [case for case in own if case.should_trigger is None]
    return Surveyed(
        kind=entry.artifact.kind,
        name=entry.artifact.name,
        path=entry.artifact.path,
        cases=len(graded),
        trigger_cases=len(own) - len(graded),
        unmeasured_assertions=sum(not is_measurable(check) for case in graded for check in case.assertions),
        dialects=entry.dialects,
        is_off_limits=bool(entry.off_limits),
    )


def _settings_problems(catalog: Catalog) -> list[Problem]:
    tree = catalog.tree
    used = settings_path(tree)
    lookalikes = {*PATHS, *(path.removeprefix(".github/") for path in PATHS), ".budwood.yml", ".budwood.yaml"}
    problems = [
        Problem(path=path, level="warning", message=f"This file is not read. Settings go in {code(used or PATHS[0])}.")
        for path in sorted(path for path in tree.paths if path.lower() in lookalikes and path != used)
    ]
    try:
        unknown = [name for name in read_settings(tree).skills.pinned if not catalog.matching(name)]
    except InputError as error:
        message = f"{error.detail} {error.hint}".strip()
        problems.insert(0, Problem(path=used or PATHS[0], level="error", message=message))
    else:
        messages = (f"`skills.pinned` names {code(name)}, and there is no such skill." for name in unknown)
        problems += [Problem(path=used or PATHS[0], level="warning", message=message) for message in messages]
    return problems
