"""The `reader` harness's one tool. It reads the skill's files from memory, so nothing runs and no disk is touched."""

import posixpath

from budwood.artifacts.model import Version
from budwood.base.binary import is_binary
from budwood.base.secrets.scan import mask_secrets
from budwood.cases.actions import Step
from budwood.harnesses.agent import SKILLS_FOLDER
from budwood.harnesses.tools import NOT_TEXT, READ_CHARACTERS, offset_in, page_of, reading_tool
from budwood.harnesses.workspace import folder_of, installed
from budwood.models.calls import ToolCall

READER_SETTING = (
    "Read those of the skill's files that you need, and then reply to the user. You cannot run anything or write files."
)
_MOST_LISTED = 200


class Reader:
    scene = None

    def __init__(self, version: Version) -> None:
        self._files = installed(version, SKILLS_FOLDER, {})
        self._folder = folder_of(version.main, SKILLS_FOLDER)
        for path, text in version.shared.items():  # In memory, no page is too far above the skill.
            from_skill = posixpath.relpath(f"/{path}", f"/{posixpath.dirname(version.main)}")
            self._files.setdefault(posixpath.normpath(f"{self._folder}/{from_skill}"), text)
        tool = reading_tool("Read one of the skill's files, from its start or from the character at `offset`.")
        self.offered = {tool.name: tool} if self._files else {}

    def where_files_are(self, main: str) -> str:
        return f"That skill's own files are in {folder_of(main, SKILLS_FOLDER)}/, which its paths start from."

    def use(self, call: ToolCall) -> Step:
        path = call.args.get("path")
        if call.name != "read" or not isinstance(path, str):
            return Step(name=call.name, args=call.args, result="Error: the only tool is read, which needs a path.")
        places = [posixpath.normpath(place) for place in (path, f"{self._folder}/{path}")]
        content = next((self._files[place] for place in places if place in self._files), None)
        if content is None or is_binary(content):
            return Step(name=call.name, args=call.args, result=NOT_TEXT if content else self._listing())
        offset = offset_in(call)
        page = page_of(content[offset : offset + READ_CHARACTERS + 1], offset)
        return Step(name=call.name, args=call.args, result=mask_secrets(page), reads_the_skill=True)

    def _listing(self) -> str:
        return "\n".join(["That is no file. These can be read:", *sorted(self._files)[:_MOST_LISTED]])
