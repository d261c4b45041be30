"""Builds a session from messages, calls and results in the order that a reader meets them."""

import re
from collections import Counter
from typing import Any

from budwood.base.values import digest
from budwood.traces.outcomes import judge, leading_object
from budwood.traces.session import Call, Session, SkillUse, Step, Turn, session_id
from budwood.traces.text import clip, text_of

TURN_CHARACTERS = 20_000
CALL_CHARACTERS = 4_000
NAME_CHARACTERS = 200

_INJECTED = re.compile(
    r"<(?:environment_context|user_instructions|turn_aborted|user_shell_command|subagent_notification|local-command-"
    r"|task-notification|bash-(?:input|stdout|stderr))|(?:# |\[)AGENTS\.md instructions|\[Request interrupted by user"
    r"|\[(?:CONTEXT (?:COMPACTION|SUMMARY)|SYSTEM:|System:|System note:|IMPORTANT:|Your active task list)"
)
_ASIDE = re.compile(r"<(system-reminder|ide_opened_file|ide_selection|think)>.*?(?:</\1>|\Z)", re.DOTALL)
_HERMES_SKILL = re.compile(r'\[(?:IMPORTANT|SYSTEM): The user has invoked the "([^"\n]{1,200})" skill')
_HERMES_INSTRUCTION = "alongside the skill invocation:"
_CODEX_SKILL = re.compile(r"<skill>\s*<name>([^<\n]{1,200})</name>")
_SAID_ON_DECLINING = re.compile(r"the user said:\s*(.+)", re.DOTALL)
_SKILL_TOOLS = frozenset({"skill_view", "Skill", "skill", "activate_skill", "load_skill"})
_READ_TOOLS = frozenset({"Read", "read_file", "read", "view"})
_SKILL_FILE = re.compile(r"[/\\]([\w.-]{1,100})[/\\]{1,2}SKILL\.md")
_PRINTS_SKILL_FILE = re.compile(r"\b(?:cat|sed -n|head|nl|bat|Get-Content) [^|;&>]{0,300}?" + _SKILL_FILE.pattern)


class Builder:
    """Methods take values as the file has them, and the session that comes out is always valid."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.model: Any = ""
        self.directory: Any = ""
        self.delegated = False
        self._waiting: dict[Any, Call] = {}
        self._loading: dict[int, str] = {}
        self._first_call_id = ""
        self._last_result_at = 0.0

    def user(self, content: Any, at: float | None) -> None:
        text = text_of(content).strip()
        if "<" in text:
            text = _ASIDE.sub("", text).strip()
        if text.startswith(("<", "[", "#")):
            if skill := _HERMES_SKILL.match(text) or _CODEX_SKILL.match(text):
                self.user(text.rpartition(_HERMES_INSTRUCTION)[2] if _HERMES_INSTRUCTION in text else "", at)
                self.skill(skill[1], at)
                return
            if _INJECTED.match(text):
                return
        if text:
            self.steps.append(Turn("user", clip(text, TURN_CHARACTERS), at))

    def assistant(self, content: Any, at: float | None) -> None:
        text = text_of(content)
        if text := (_ASIDE.sub("", text) if "<" in text else text).strip():
            self.steps.append(Turn("assistant", clip(text, TURN_CHARACTERS), at))

    def skill(self, name: str, at: float | None) -> None:
        self.steps.append(SkillUse(clip(name, NAME_CHARACTERS), at))

    def call(self, call_id: Any, tool: Any, arguments: Any, at: float | None) -> Call:
        """Add a call. Ids can repeat, so a result goes to the latest call with its id."""
        if not isinstance(tool, str):
            raise TypeError("a tool's name is text")
        text = arguments if isinstance(arguments, str) else text_of(arguments)
        call = Call(
            tool if len(tool) <= NAME_CHARACTERS else clip(tool, NAME_CHARACTERS),
            text if len(text) <= CALL_CHARACTERS else clip(text, CALL_CHARACTERS),
            at,
        )
        self._waiting[call_id or id(call)] = call
        self._first_call_id = self._first_call_id or str(call_id)
        self.steps.append(call)
        if (tool in _SKILL_TOOLS or "SKILL.md" in text) and (skill := _skill_loaded(tool, text)):
            self._loading[id(call)] = skill
        return call

    def result(
        self, call_id: Any, content: Any, at: float | None, failed: bool | None = None, tool: Any = None
    ) -> None:
        """Join a result to its call, or with no id to the oldest one waiting. One that names a tool can stand alone."""
        call = self._waiting.pop(call_id or next(iter(self._waiting), None), None)
        if call is None:
            if not tool:
                return
            if id(oldest := next(iter(self._waiting.values()), None)) not in self._waiting:
                oldest = self.call(None, tool, "", at)
            call = self._waiting.pop(id(oldest))
        text = content if isinstance(content, str) else text_of(content)
        call.status, error = judge(text, failed)
        call.result = text if len(text) <= CALL_CHARACTERS else clip(text, CALL_CHARACTERS)
        if at:
            self._last_result_at = at
        if call.status == "failed":
            # The lenient parser lets half of a surrogate pair through, and that cannot be stored.
            call.error = error.encode(errors="replace").decode()
        elif call.status == "rejected":
            if said := _SAID_ON_DECLINING.search(text):
                self.user(said[1], at)
        elif self._loading and (skill := self._loading.pop(id(call), None)):
            self.skill(skill, at or call.at)

    def forget_waiting(self) -> None:
        """Give up on calls with no result so far, where results are matched by position."""
        self._waiting.clear()

    def finish(self, family: str, source_id: Any, started_at: float | None = None) -> Session:
        times = [step.at for step in self.steps if step.at]
        times += [at for at in (started_at, self._last_result_at) if at]
        source_id = text_of(source_id)
        return Session(
            session_id(family, source_id),
            self.steps,
            clip(source_id, NAME_CHARACTERS),
            min(times, default=None),
            max(times, default=None),
            clip(text_of(self.model), NAME_CHARACTERS),
            clip(text_of(self.directory), CALL_CHARACTERS),
            self.delegated,
        )

    def finish_unnamed(self, openings: Counter[str], started_at: float | None = None) -> Session:
        """Name a session by how it opens, which growth leaves alone. `openings` tells apart equal ones in a file."""
        opening: list[object] = [started_at]
        for step in self.steps:
            if isinstance(step, Call):
                opening += [self._first_call_id, step.tool, step.arguments]
                break
            if isinstance(step, Turn):
                opening += [step.text, step.at]
                if step.role == "assistant":
                    break
        key = digest(*opening)
        openings[key] += 1
        session = self.finish("chat", f"{key}#{openings[key]}", started_at)
        session.source_id = ""
        return session


def _skill_loaded(tool: str, arguments: str) -> str:
    if tool in _SKILL_TOOLS:
        fields = leading_object(arguments) or {}
        name = fields.get("skill") or fields.get("name") or fields.get("command")
        # A category or a plugin can come before the name.
        return re.split("[/:]", name)[-1].encode(errors="replace").decode() if isinstance(name, str) else ""
    if tool.lower().endswith(("patch", "write", "edit", "write_file", "skill_manage")):
        return ""
    found = (_SKILL_FILE if tool in _READ_TOOLS else _PRINTS_SKILL_FILE).search(arguments[:CALL_CHARACTERS])
    return found[1] if found else ""
