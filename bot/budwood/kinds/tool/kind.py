"""A description is scored on its whole list's cases, since an edit can win requests and give them up alike."""

from collections.abc import Sequence

from budwood.artifacts.model import Artifact
from budwood.base.errors import InputError
from budwood.base.markdown import code, listed
from budwood.catalog.catalog import Catalog, Finder
from budwood.catalog.entry import Entry
from budwood.catalog.parts import as_it_became, joined
from budwood.config.settings import Settings
from budwood.gates.comparison import Comparison
from budwood.gates.finding import Finding
from budwood.kinds.tool.blame import ToolBlame
from budwood.kinds.tool.confusion import confusion
from budwood.kinds.tool.discovery import find_tools
from budwood.kinds.tool.listing import edited, tools_of
from budwood.kinds.tool.stolen_requests import NO_TOOL, by_expected_tool, check_taking
from budwood.ledger.record import Result, Run
from budwood.pipeline.context import RunContext
from budwood.pipeline.kind import Kind, Subject
from budwood.pipeline.measure import Runner
from budwood.pipeline.preflight import may_have_goal
from budwood.pipeline.request import EvolveRequest
from budwood.reports.wording import Wording, signal


class ToolFinder(Finder):
    def find(self, catalog: Catalog, settings: Settings) -> list[Entry]:
        return find_tools(catalog, settings)

    def changed(self, base: Catalog, head: Catalog, paths: Sequence[str]) -> list[tuple[Entry, Entry]]:
        """A list is measured once. A new tool can take requests too, so then the change is to all of it."""
        pairs = []
        for family in dict.fromkeys(entry.artifact.family for entry in base.of_kind("tool")):
            had, has = ([e for e in c.of_kind("tool") if e.artifact.family == family] for c in (base, head))
            files = [entry.artifact.path for entry in has]
            if (new := as_it_became(had[0], head.tree, files)) is None:
                continue
            before, after = had[0].version, new.version
            names = edited(before, after) | edited(after, before) if before and after else {""}
            entry = joined([entry for entry in had if entry.artifact.name in names] or had)
            if names and (successor := as_it_became(entry, head.tree, files)):
                pairs.append((entry, successor))
        return pairs


class ToolKind(Kind):
    blame = ToolBlame
    may_merge_itself = True
    has_written_cases = False

    def require_can_start(self, context: RunContext, entry: Entry, request: EvolveRequest) -> None:
        if not entry.cases and not request.lessons and not may_have_goal(context, entry, request):
            place = f"{entry.folder}/evals/evals.json".lstrip("/")
            raise InputError(
                f"{code(entry.artifact.name)} has no cases.",
                f"Put requests, each with its `expected_tool`, in {code(place)} (docs/guides/tool-descriptions.md).",
            )

    def examine(
        self, context: RunContext, subject: Subject, own: Comparison, head: str, runner: Runner
    ) -> tuple[Comparison, list[Comparison], list[Finding]]:
        """Tools that are evolved together are related to each other, so one's gain cannot hide another's fall."""
        before, after = subject.versions
        if before == after or not own.is_sound:
            return own, [], []
        paths = {
            entry.artifact.name: entry.artifact.path
            for entry in context.catalog.of_kind("tool")
            if entry.artifact.family == own.artifact.family
        }
        neighbours = [
            Comparison(
                artifact=Artifact(kind="tool", name=name or NO_TOOL, path=paths.get(name, before.main)),
                pairs=tuple(pair.model_copy(update={"critical": False}) for pair in pairs),
                relation="they are offered together",
            )
            for name, pairs in by_expected_tool(own.pairs).items()
            if (name,) != before.parts
        ]
        return own, neighbours, [check_taking(own, subject.to_run, edited(before, after), runner)]

    def gaps(self, context: RunContext, subject: Subject) -> list[str]:
        expected = {case.expected_tool for case in subject.to_run}
        gaps = ["Whether a description is true, and whether arguments are filled in well: no tool was run."]
        if untried := [name for name in tools_of(subject.versions[1]) if name not in expected]:
            gaps.append(f"Tools that no measured case expects: {listed(untried)}.")
        if not any(case.expected_tool == "" and not case.refusal for case in subject.to_run):
            gaps.append("Requests that need no tool: no such case ran.")
        if not any(case.refusal for case in subject.to_run):
            gaps.append("Requests that should be refused: no case is marked `refusal`.")
        else:
            gaps.append("What is said to a request that should be refused: it passes if no tool is called.")
        return [*gaps, "Choices made with a system prompt, other tools or earlier turns: each request stood alone."]


class ToolWording(Wording):
    evidence_title = "Which tool was chosen"
    advice = "add requests on which the wrong tool is chosen"

    def evidence(self, record: Run, result: Result) -> str:
        return confusion(result, bool(record.head and result.edit))

    def reach(self, result: Result) -> str:
        return "which tool is chosen, for every request"

    def signal(self, record: Run, result: Result) -> str:
        by_menu = result.own and any(pair.choices and pair.choices.by_menu for pair in result.own.pairs)
        how = "from a text menu" if by_menu else "by native tool calling"
        return signal(record, result, f"The first tool chosen, {how}, with all tools offered (measured)")


FINDER = ToolFinder()
KIND = ToolKind()
WORDING = ToolWording()
