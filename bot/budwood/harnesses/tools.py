"""The tools of the `agent` harness: three real ones, and those that a case mocks."""

from collections import Counter

from budwood.base.secrets.scan import mask_secrets
from budwood.cases.actions import Step
from budwood.cases.model import Case
from budwood.harnesses.workspace import Workspace
from budwood.models.calls import Tool, ToolCall

READ_CHARACTERS = 20_000
NOT_TEXT = "Error: that file is not text."


def _tool(name: str, description: str, *required: str, **optional: str) -> Tool:
    properties = {key: {"type": kind} for key, kind in (dict.fromkeys(required, "string") | optional).items()}
    parameters = {"type": "object", "properties": properties, "required": list(required)}
    return Tool.model_validate({"name": name, "description": description, "parameters": parameters})


def reading_tool(description: str) -> Tool:
    return _tool("read", description, "path", offset="integer")


_REAL = {
    "shell": _tool("shell", "Run a bash command in the working directory.", "command"),
    "read": reading_tool("Read a text file, from its start or from the character at `offset`."),
    "write": _tool("write", "Create or replace a text file.", "path", "content"),
}


def tools_for(case: Case) -> dict[str, Tool]:
    """A mock with the name of a real tool takes its place."""
    return _REAL | mock_tools(case)


def mock_tools(case: Case) -> dict[str, Tool]:
    blank = {"type": "object", "properties": {}}
    return {
        mock.name: Tool(name=mock.name, description=mock.description, parameters={**blank, **mock.parameters})
        for mock in case.tools
    }


class Toolbox:
    def __init__(self, case: Case, workspace: Workspace) -> None:
        self.scene, self.offered = workspace, tools_for(case)
        self._mocks = {mock.name: mock.results or ("",) for mock in case.tools}
        self._uses: Counter[str] = Counter()
        if case.setup:
            _ = workspace.shell  # A setup that fails is found before the model is paid.

    def where_files_are(self, main: str) -> str:
        return f"That skill's own files are in {self.scene.folder_of(main)}/, which its paths start from."

    def use(self, call: ToolCall) -> Step:
        """A call that is wrong or fails is told so, and the agent goes on."""
        try:
            result = mask_secrets(self._use(call))
        except OSError as error:
            return Step(name=call.name, args=call.args, result=f"Error: {error}.")
        return Step(name=call.name, args=call.args, result=result, reads_the_skill=self._reads_the_skill(call))

    def _use(self, call: ToolCall) -> str:
        if results := self._mocks.get(call.name):
            self._uses[call.name] += 1
            return results[min(self._uses[call.name], len(results)) - 1]
        match call.name, call.args:
            case "shell", {"command": str(command)}:
                status, output = self.scene.shell.run(command, self.scene.seconds)
                ending = f"stopped after {self.scene.seconds:g} s" if status is None else f"exit status {status}"
                return f"{output.rstrip()}\n[{ending}]".lstrip("\n")
            case "read", {"path": str(path)}:
                return self._read(path, offset_in(call))
            case "write", {"path": str(path), "content": str(content)}:
                self.scene.shell.ask("write", path, content, False)
                return f"Wrote {path}."
            case name, _ if name in _REAL:
                return f"Error: {name} needs text for each of {_REAL[name].parameters['required']}."
        return f"Error: there is no tool named {call.name}."

    def _read(self, path: str, offset: int) -> str:
        text: str = self.scene.shell.ask("read", path, offset, READ_CHARACTERS + 1)
        return NOT_TEXT if "\0" in text else page_of(text, offset)

    def _reads_the_skill(self, call: ToolCall) -> bool:
        path = call.args.get("path")
        return call.name == "read" and "read" not in self._mocks and self.scene.is_of_a_skill(str(path))


def offset_in(call: ToolCall) -> int:
    offset = call.args.get("offset")
    return max(offset, 0) if isinstance(offset, int) else 0


def page_of(text: str, offset: int) -> str:
    """`text` starts at `offset` in its file, and has one character more than a page if there is more."""
    if len(text) <= READ_CHARACTERS:
        return text
    # Whole lines, so that no secret escapes masking by being cut in two.
    end = text.rfind("\n") + 1 or len(text)
    return f"{text[:end]}[the file may go on at offset {offset + end}]"
