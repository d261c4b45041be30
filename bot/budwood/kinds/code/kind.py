"""A bug in code is shown by one test, and a fix by that test and the whole suite."""

import builtins
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from budwood.analysis.lessons import feedback, texts_in
from budwood.artifacts.discovery import is_python_test
from budwood.artifacts.model import Artifact, Problem, Version
from budwood.base.errors import InputError
from budwood.base.markdown import code, count, fenced, listed, paragraphs
from budwood.cases.model import Case
from budwood.catalog.catalog import Catalog, Finder
from budwood.catalog.entry import Entry
from budwood.catalog.parts import configured
from budwood.catalog.protection import require_unpinned
from budwood.config.settings import PATHS, Settings
from budwood.gates.comparison import Comparison
from budwood.gates.finding import Finding, finding_of
from budwood.kinds.code.blame import CodeBlame
from budwood.kinds.code.hiding import hide
from budwood.kinds.code.reproducing import ATTEMPTS, repeated_inputs, reproduce
from budwood.kinds.code.searching import search_for_patch
from budwood.kinds.code.trials import Reproductions
from budwood.kinds.python_source import MAX_SOURCE_BYTES, parse
from budwood.ledger.past import Past
from budwood.ledger.record import Growth, Result, Run
from budwood.models.budget import Reserve
from budwood.pipeline.context import RunContext
from budwood.pipeline.kind import Keep, Kind, Subject
from budwood.pipeline.measure import Runner
from budwood.pipeline.related import RelatedArtifacts, survey
from budwood.pipeline.repository_checks import run_tests
from budwood.pipeline.request import EvolveRequest
from budwood.pipeline.tool_calls import check_tool_calls
from budwood.pipeline.trace_cases import FromTraces
from budwood.reports.wording import Wording
from budwood.repository.tree import read_text, real_path
from budwood.sandbox.testing import check_tree_size
from budwood.search.job import SearchJob
from budwood.search.terms import SearchResult

_BUILT_IN_ERROR = re.compile("|".join(name for name in dir(builtins) if name.endswith("Error")))


class CodeFinder(Finder):
    def find(self, catalog: Catalog, settings: Settings) -> list[Entry]:
        return list(_find_code(catalog, settings))

    def changed(self, base: Catalog, head: Catalog, paths: Sequence[str]) -> list[tuple[Entry, Entry]]:
        """A person's change to a script is measured as a change to its skill."""
        entries = [
            e for e in base.of_kind("code") if e.artifact.path in paths and not _skills_with(base, e.artifact.path)
        ]
        pairs = [(entry, head.at(entry.artifact.path)) for entry in entries]
        return [(old, new) for old, new in pairs if new and new.version != old.version]


class CodeKind(Kind):
    blame = CodeBlame
    has_written_cases = False
    rests_on_a_model = False
    idle_gates = frozenset({"regression", "critical cases"})

    def most_rollouts(self, settings: Settings, budget: int) -> int:
        """Each is a request for a test or for a patch."""
        return ATTEMPTS + min(budget, settings.code.attempts)

    def require_can_start(self, context: RunContext, entry: Entry, request: EvolveRequest) -> None:
        name, command = code(entry.artifact.path), context.settings.test_command
        for skill in _skills_with(context.catalog, entry.artifact.path):
            require_unpinned(context.catalog, context.settings, skill)
        if not (request.report.strip() or request.guidance.strip() or request.lessons or request.onto):
            raise InputError(f"A fix to {name} starts from a bug report.", "Say what goes wrong, with `--report`.")
        if request.onto and request.onto.issue != request.issue:
            raise InputError(f"Another fix to {name} is open, as run {code(request.onto.id)}.", "Merge or close it.")
        try:
            parse(entry.usable_version().text)
        except InputError as error:
            raise InputError(f"{name}: {error.message}", error.hint) from None
        context.environment.sandbox.require_code(f"Fixing {name}")
        check_tree_size(context.repository.tree(context.base))
        if not command and any(map(is_python_test, context.catalog.tree.paths)):
            raise InputError(
                f"A fix to {name} must pass the repository's tests, and no `test_command` is set.",
                "Set it in `.github/budwood.yml`.",
            )
        if command and not (result := run_tests(context, context.base)).passed:
            raise InputError(
                f"{code(command)} {result.ending} before any change, so no fix could pass it.{result.last_words}",
                "Make it pass. If it lacks a dependency, set `image` (docs/guides/fix-tool-code.md).",
            )

    def gather(self, context: RunContext, entry: Entry, past: Past, request: EvolveRequest, keep: Keep) -> None:
        """A revision keeps its proposal's test."""
        if request.onto and not request.report and not request.lessons:
            keep(FromTraces(), Growth(cases=request.onto.cases, reported=request.onto.growth.reported))
            return
        lessons, from_traces = request.lessons, FromTraces()
        if lessons:
            from_traces = FromTraces(
                feedback=feedback(lessons.chosen[:3]), sessions=tuple(e.session for e in lessons.evidence)
            )
            # The name of one of Python's own errors gives nothing away, and a test or a patch may need it.
            said = (_BUILT_IN_ERROR.sub(" ", text) for text in texts_in(lessons.evidence))
            context.withheld.add((), () if lessons.quotable else said)
        keep(from_traces, Growth())  # So that sessions which give no test are not tried again each night.
        report = paragraphs(request.words, from_traces.feedback)
        unquotable = context.withheld.marks([report], [entry.usable_version().text, entry.artifact.path])
        context.broker.meter.reserve = Reserve()
        try:
            case = reproduce(context, entry, report, "trace" if lessons else "issue", unquotable)
        finally:
            context.broker.meter.reserve = None
        keep(from_traces, Growth(cases=(case,), reported=case.key))

    def search(self, context: RunContext, entry: Entry, job: SearchJob) -> SearchResult:
        return search_for_patch(context, job)

    def files_for(
        self, context: RunContext, entry: Entry, cases: Sequence[Case], retired: Sequence[str]
    ) -> dict[str, bytes]:
        return {path: text.encode() for case in cases for path, text in case.files.items()}

    def related_artifacts(self, context: RunContext, entry: Entry, changed: Entry | None) -> RelatedArtifacts:
        """Only a case with tools can reach a script."""
        owners = _skills_with(context.catalog, entry.artifact.path)
        check_tool_calls(context, [case for skill in owners for case in skill.cases])
        skills = [
            replace(skill, cases=tuple(case for case in skill.cases if context.harness.runs_code([case])))
            for skill in owners
        ]
        return survey(context, [(skill, "the script is one of its files") for skill in skills])

    def runner(self, context: RunContext, subject: Subject, head: str, attempt: str) -> Runner:
        return Reproductions(context, head, attempt)

    def examine(
        self, context: RunContext, subject: Subject, own: Comparison, head: str, runner: Runner
    ) -> tuple[Comparison, list[Comparison], list[Finding]]:
        if not subject.cases:
            return own.model_copy(update={"needs_no_cases": True}), [], []
        paths, tree = context.repository.changed_paths(context.base, head), context.catalog.tree
        touched = [path for path in paths if is_python_test(path) and path in tree.paths]
        hidden = hide(tree, context.settings, subject.entry.artifact.path)
        unseen = f"at least {hidden.tests} of their {hidden.of_tests}" if hidden.tests else "any that there are"
        problems = [f"The change edits or removes {listed(touched)}."] if touched else []
        failing = [f"{code(pair.id)} fails with the change." for pair in own.pairs if pair.after.score < 1]
        failing += [f"{code(pair.id)} passes without the change." for pair in own.pairs if pair.before.score > 0]
        return (
            own,
            [],
            [
                finding_of(
                    "reproducing test", failing, "It fails every time without the patch, and passes every time with it."
                ),
                finding_of(
                    "test files",
                    problems,
                    f"The existing tests are untouched, and {unseen} were hidden from the search.",
                ),
            ],
        )

    def gaps(self, context: RunContext, subject: Subject) -> list[str]:
        gaps = ["Inputs that no test covers, and checks that look like none of the usual kinds."]
        if subject.cases:
            gaps.append("Whether the new test asks for the right thing: a model wrote it from the report.")
        if inputs := repeated_inputs(subject.cases, *(version.text for version in subject.versions)):
            gaps.append(f"Any input but the test's: the patch spells out {listed(inputs)}, and may fix only that.")
        if not context.settings.test_command:
            gaps.append("All that worked before: no `test_command` is set.")
        return [*gaps, "Whatever needs a network: the sandbox has none."]


class CodeWording(Wording):
    evidence_title = "The test"
    advice = "fix it by hand"

    def scores(self, result: Result) -> str:
        if result.reported_case == "pass":
            return "fixes the reported case"
        tested = any(finding.gate == "tests" and finding.outcome == "pass" for finding in result.findings)
        return "passes the tests, and has no score" if tested else "has no score, and no test ran"

    def evidence(self, record: Run, result: Result) -> str:
        if not result.own or not result.own.pairs:
            return ""
        pair, tests = result.own.pairs[0], [case.expected_output for case in record.growth.cases if case.program]
        now = f", and {'passes' if pair.after.score == 1 else 'fails'} with it" if result.edit else ""
        was = "passes" if pair.before.score == 1 else "fails"
        place = f" {code(pair.id)}" if result.verdict == "unproven" else ""
        said = f"The model-written test{place} {was} without a patch{now}."
        return paragraphs(said, *(fenced(test, "python") for test in tests))

    def reach(self, result: Result) -> str:
        return "every call into this file"

    def signal(self, record: Run, result: Result) -> str:
        if not result.own or not result.own.pairs:
            return "No score: only the repository's own tests and benchmarks ran." if result.own else "None."
        source = "traces" if result.own.pairs[0].origin == "trace" else "the report"
        return f"One test that a model wrote from {source}, run {count(record.repeats, 'time')} per version (measured)."


def _find_code(catalog: Catalog, settings: Settings) -> Iterator[Entry]:
    texts = {
        real_path(catalog.tree, path): text
        for skill in catalog.entries
        for path, text in (skill.version.assets.items() if skill.version else ())
        if path.startswith(posixpath.join(skill.folder, "scripts/")) and _is_code(path)
    }
    for pattern, matches in configured(settings.code.files, catalog.tree.paths).items():
        if not any(map(_is_code, matches)):
            message = f"`code.files` names {code(pattern)}, which is no Python file, or only tests."
            catalog.report(Problem(path=PATHS[0], level="warning", message=message))
        for path in filter(_is_code, matches):
            try:
                texts[real_path(catalog.tree, path)] = read_text(catalog.tree, path, MAX_SOURCE_BYTES)
            except InputError as error:
                catalog.report(Problem(path=path, level="error", message=str(error)))
    for path, text in sorted(texts.items()):
        if text.strip():
            artifact = Artifact(kind="code", name=posixpath.basename(path).removesuffix(".py"), path=path)
            yield Entry(artifact, Version(kind="code", main=path, files={path: text}))


def _skills_with(catalog: Catalog, path: str) -> list[Entry]:
    return [
        skill
        for skill in catalog.entries
        if skill.version and path in map(skill.version.real_path, skill.version.assets)
    ]


def _is_code(path: str) -> bool:
    return path.endswith(".py") and not is_python_test(path)


FINDER = CodeFinder()
KIND = CodeKind()
WORDING = CodeWording()
