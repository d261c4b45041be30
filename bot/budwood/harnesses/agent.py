"""The `agent` harness: the model follows the skill with tools, in a directory of its own."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Protocol

from budwood.artifacts.model import Version
from budwood.artifacts.skill import body_start
from budwood.base.values import digest
from budwood.cases.actions import Scene, Step
from budwood.harnesses.attempt import SHELL_ENDED, Attempt, looped
from budwood.harnesses.workspace import skills_of
from budwood.models.calls import Ask, Call, Message, Tool, ToolCall
from budwood.sandbox.shell import ShellEndedError

SKILLS_FOLDER = "../skills"
_SETTING = "Use the tools to do what the user asks, in the working directory. Then reply to the user."


class Tools(Protocol):
    """What an agent acts on: a real directory, or a replay."""

    @property
    def offered(self) -> Mapping[str, Tool]: ...

    @property
    def scene(self) -> Scene | None: ...

    def where_files_are(self, main: str) -> str: ...

    def use(self, call: ToolCall) -> Step: ...


class ToolAgent:
    def __init__(
        self, version: Version, tools: Tools, max_steps: int, ask: Ask, rollout: str, setting: str = _SETTING
    ) -> None:
        self.scene, self._tools, self._max_steps, self._ask = tools.scene, tools, max_steps, ask
        self._messages: list[Message] = []
        self._steps: list[Step] = []
        parts = list(version.preamble.values())
        for main, files in skills_of(version).items():
            parts.append(files[main][body_start(files[main]) :])
            if len(files) > 1 or (main == version.main and version.shared):
                # With the revision, two versions that differ only in a script or a reference have different prompts.
                revision = digest(files, version.shared)[:6]
                parts.append(f"{tools.where_files_are(main)} Their revision is {revision}.")
        if tools.offered:
            parts.append(setting)
        system, offered = "\n\n".join(parts), tuple(tools.offered.values())
        self._call = Call(role="task", system=system, messages=(), tools=offered, rollout=rollout)

    def answer(self, message: str) -> Attempt:
        self._messages.append(Message(role="user", text=message))
        most_steps, tokens = len(self._steps) + self._max_steps, 0
        while True:
            reply = self._ask(self._call.model_copy(update={"messages": tuple(self._messages)}))
            tokens += reply.output_tokens
            attempt = replace(Attempt.of(reply), tokens=tokens, steps=tuple(self._steps))
            self._messages.append(reply.as_message())
            if attempt.lost or not reply.tool_calls:
                return attempt
            for call in reply.tool_calls:
                if len(self._steps) == most_steps:
                    return Attempt("", tokens, tuple(self._steps), looped(self._max_steps))
                try:
                    step = self._tools.use(call)
                except ShellEndedError:
                    return Attempt("", tokens, (*self._steps, Step(name=call.name, args=call.args)), SHELL_ENDED)
                self._steps.append(step)
                self._messages.append(Message(role="tool", text=step.result, call_id=call.id))
