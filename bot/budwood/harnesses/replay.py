"""The tools of a replay: those that the recorded agent had, and one that reads the skill's own files."""

import posixpath

from budwood.artifacts.model import Version
from budwood.cases.actions import Step
from budwood.cases.model import Case
from budwood.cases.replay import Replay
from budwood.harnesses.tools import mock_tools
from budwood.harnesses.world import Answers, World
from budwood.models.calls import Tool, ToolCall

_READER = Tool(
    name="read_skill_file",
    description="Read one of the skill's own files, given its path from the skill's folder.",
    parameters={"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
)
_SPARE_STEPS = 10


class ReplayTools:
    """Nothing is run, so a replay needs no container."""

    scene = None

    def __init__(self, version: Version, case: Case, replay: Replay, answers: Answers) -> None:
        self._world = World(case, replay, answers)
        folder, files = posixpath.dirname(version.main), version.whole.files
        self._files = {posixpath.relpath(f"/{p}", f"/{folder}"): files[p] for p in files if p != version.main}
        self.offered = mock_tools(case)
        if self._files:
            self.offered[_READER.name] = _READER

    def where_files_are(self, main: str) -> str:
        return f"Read that skill's own files with {_READER.name}."

    def use(self, call: ToolCall) -> Step:
        if call.name not in self.offered:
            return Step(name=call.name, args=call.args, result=f"Error: there is no tool named {call.name}.")
        if call.name != _READER.name:
            return self._world.use(call)
        missing = f"Error: no such file. The skill has: {', '.join(self._files)}."
        path = posixpath.normpath(str(call.args.get("path")))
        return Step(name=call.name, args=call.args, result=self._files.get(path, missing))


def most_steps(replay: Replay, max_steps: int) -> int:
    """Each step costs two model calls, so an agent that is lost gets few more than the recorded one needed."""
    return min(max_steps, replay.calls + _SPARE_STEPS)
