"""Selection cases: offered every tool of a list, which does the agent call? No tool is run."""

import re
from typing import Literal

from budwood.artifacts.model import Version
from budwood.cases.model import Case
from budwood.harnesses.attempt import Attempt, UnscoredError
from budwood.harnesses.outcome import Outcome
from budwood.harnesses.rules import rules_of
from budwood.models.calls import Ask, Call, Message

_LONGEST_NAME = 64


def run_selection(version: Version, case: Case, calling: Literal["auto", "menu"], ask: Ask, rollout: str) -> Outcome:
    """The first call is the choice."""
    offered, names = [], dict[str, str]()
    for tool in rules_of(version.kind).choices(version).values():
        # MCP allows names that providers refuse.
        name = re.sub(r"[^a-zA-Z0-9_-]", "_", tool.name)[:_LONGEST_NAME]
        name = name if name not in names else f"{name[: _LONGEST_NAME - 4]}_{len(names)}"
        names[name] = tool.name
        offered.append(tool.model_copy(update={"name": name}))
    message = Message(role="user", text=case.prompt)
    reply = ask(Call(role="task", messages=(message,), tools=tuple(offered), choosing=calling, rollout=rollout))
    try:
        lost = Attempt.of(reply).lost
    except UnscoredError as cause:
        return Outcome(score=None, feedback=str(cause), is_ungraded=reply.lacked_room)
    # A long answer in words may be cut off, and is still a choice of no tool.
    is_in_words = reply.failure == "cut_off" and not reply.tool_calls and reply.text.strip()[:1].isalpha()
    chosen = names.get(reply.tool_calls[0].name) if reply.tool_calls else "" if is_in_words or not lost else None
    did = lost or "It named no tool on the list." if chosen is None else f"It called {chosen or 'no tool'}."
    return Outcome(
        score=chosen == case.expected_tool,
        feedback="" if chosen == case.expected_tool else f"It should call {case.expected_tool or 'no tool'}. {did}",
        chosen=chosen,
        by_menu=reply.by_menu,
        lost=lost if chosen is None else "",
        reply_tokens=reply.output_tokens,
    )
