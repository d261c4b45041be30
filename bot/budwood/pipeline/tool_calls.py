"""Making sure that the model can call tools, before a skill's references are left for it to read."""

from collections.abc import Sequence

from budwood.base.errors import BudgetError, ProviderError
from budwood.base.markdown import code
from budwood.cases.model import Case
from budwood.gates.comparison import Comparison
from budwood.harnesses.outcome import Outcome
from budwood.harnesses.tools import reading_tool
from budwood.models.calls import Call, Message
from budwood.models.menu import refuses_tools
from budwood.pipeline.context import RunContext

_BySide = dict[str, list[list[Outcome]]]
_ATTEMPTS = 2
_QUESTION = Call(
    role="task",
    messages=(Message(role="user", text="Use your tool to read the file notes.md, and tell me its first line."),),
    tools=(reading_tool("Read a text file."),),
)


def check_tool_calls(context: RunContext, cases: Sequence[Case]) -> bool:
    """Where the model calls no tool, have `context.harness` paste the references in, and give True."""
    relying = [case for case in cases if context.harness.has_tools_for_the_skill(case)]
    if relying and context.harness.calls_tools is None:
        context.harness = context.harness.model_copy(update={"calls_tools": _calls_tools(context)})
    if context.harness.calls_tools is False and any(case.measured_in for case in relying):
        raise ProviderError(
            f"The change was measured with tools, and {_model(context)} calls none.", "Use a model with tool calls."
        )
    return bool(relying) and context.harness.calls_tools is False


def unscored_without_tools(context: RunContext, cases: Sequence[Case], by_side: _BySide) -> _BySide:
    """A model with no tool calls never sees a case's files, so what it says about them is no score."""
    with_files = {at for at, case in enumerate(cases) if case.files and context.harness.kind_for(case) == "agent"}
    outcomes = [outcome for side in by_side.values() for repeats in side for outcome in repeats]
    if not with_files or any(each.steps for each in outcomes) or all(each.score is None for each in outcomes):
        return by_side
    if context.harness.calls_tools or (context.harness.calls_tools is None and _calls_tools(context)):
        return by_side
    label = context.broker.models["task"].label
    blind = Outcome(score=None, feedback=f"The case has files, and {label} calls no tools, so it cannot open them")
    return {
        name: [[blind] * len(repeats) if at in with_files else repeats for at, repeats in enumerate(side)]
        for name, side in by_side.items()
    }


def unused_tools(context: RunContext, comparison: Comparison, cases: Sequence[Case]) -> list[str]:
    """Say so if the model had tools and never used one."""
    if context.harness.calls_tools is False and any(case.needs for case in cases):
        return [f"Reading references as an agent does: {_model(context)} calls no tools, so they were pasted in."]
    kinds = {context.harness.kind_for(case) for case in cases}
    steps = [side.steps for pair in comparison.pairs for side in (pair.before, pair.after) if side.steps is not None]
    if not steps or any(steps):
        return []
    if "agent" in kinds:
        return [f"Tool use: {_model(context)} called no tool in any case. Check that its endpoint supports them."]
    return ["The skill's references: the agent opened none in any case."] if "reader" in kinds else []


def _calls_tools(context: RunContext) -> bool:
    """An endpoint may refuse tools, or take them and drop them without a word."""
    failures = []
    for _ in range(_ATTEMPTS):
        reply = context.broker.answer("try tools", _QUESTION)
        if reply.failure == "budget":
            raise BudgetError(f"The budget of {reply.text} ran out.", "Raise the budget.")
        if reply.tool_calls:
            return True
        if reply.failure == "unavailable":
            if refuses_tools(reply.text):
                return False
            failures.append(reply.text)
    if len(failures) == _ATTEMPTS:
        raise ProviderError(
            f"{_model(context)} failed a call with a tool: {code(failures[-1], 300)}.",
            "Check the provider. If the model has no tool calls, set `harness: chat`.",
        )
    return False


def _model(context: RunContext) -> str:
    return code(context.broker.models["task"].label)
