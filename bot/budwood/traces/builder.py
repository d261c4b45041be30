"""Builds a session from messages, calls and results in the order that a reader meets them."""

from collections import Counter
from operator import attrgetter
from typing import Any

from budwood.base.values import digest
from budwood.traces import speech
from budwood.traces.outcomes import judge, leading_object, message_of
from budwood.traces.records import Skipped
from budwood.traces.session import Call, Occasion, Session, SkillUse, Status, Step, Turn, session_id
from budwood.traces.skills import SKILL_MESSAGE, SKILL_TOOLS, note_text, short_name, skill_called
from budwood.traces.stopping import occasion_of
from budwood.traces.text import clip, text_of

TURN_CHARACTERS = 20_000
CALL_CHARACTERS = 4_000
NAME_CHARACTERS = 200

_HERMES_INSTRUCTION = "alongside the skill invocation:"


class Builder:
    """Methods take values as the file has them, and the session that comes out is always valid.

    Each step that is added takes the `mark` that is set at the time.
    """

    def __init__(self, skipped: Skipped) -> None:
        self.steps: list[Step] = []
        self.model: Any = ""
        self.directory: Any = ""
        self.delegated = self.forked = False
        self.mark = 0
        self._skipped = skipped
        self._after: Occasion = ""
        self._waiting: dict[Any, Call] = {}
        self._loading: dict[int, str] = {}
        self._skill: SkillUse | None = None
        self._first_call_id: Any = ""
        self._last_result_at = 0.0

    def user(self, content: Any, at: float | None) -> None:
        """Add what the user wrote of a message in their role. Its parts can be the program's or theirs."""
        if isinstance(content, list):
            parts = (part if isinstance(part, str) else text_of([part]) for part in content)
            text = "\n".join(filter(None, [self._typed(part, at) for part in parts]))
        else:
            text = self._typed(text_of(content), at)
        if text:
            self._add_user(text, at)

    def _typed(self, text: str, at: float | None) -> str:
        text = text.strip()
        if text.startswith(("<", "[")):
            if skill := SKILL_MESSAGE.match(text):
                loaded, found, instruction = text.rpartition(_HERMES_INSTRUCTION)
                self.user(instruction.partition("\n\n[Runtime note:")[0] if found else "", at)
                self.skill(skill[1] or skill[2], at, loaded or text)
                return ""
            if speech.is_interruption(text):
                self.interrupt()
        return speech.typed(text)

    def _add_user(self, text: str, at: float | None) -> None:
        self.steps.append(Turn("user", clip(text, TURN_CHARACTERS), at, self._after, self.mark))
        self._after, self._skill = "", None

    def interrupt(self) -> None:
        """Note that the user stopped the agent. Declining a call stops it too, and says more."""
        self._after = self._after or "interrupted"

    def assistant(self, content: Any, at: float | None) -> None:
        if text := speech.replied(text_of(content)):
            self.steps.append(Turn("assistant", clip(text, TURN_CHARACTERS), at, "", self.mark))

    def skill(self, name: str, at: float | None, text: str = "") -> None:
        """Add a load. Where a call and a message both mention it, the one that has the text completes the other."""
        name, use = short_name(name), self._skill
        if use is None or use.name != name or (use.lines and "\n" in text):
            use = self._skill = SkillUse(name, at, mark=self.mark)
            self.steps.append(use)
        note_text(use, text)

    def skill_text(self, text: str) -> None:
        """Give the text of the skill that has just loaded."""
        if self._skill and not self._skill.lines:
            note_text(self._skill, text)

    def call(self, call_id: Any, tool: Any, arguments: Any, at: float | None) -> Call:
        """Add a call. Ids can repeat, so a result goes to the latest call with its id."""
        if not isinstance(tool, str):
            raise TypeError("a tool's name is text")
        text = arguments if isinstance(arguments, str) else text_of(arguments)
        if len(text) > CALL_CHARACTERS:
            text = clip(text, CALL_CHARACTERS)
        if len(tool) > NAME_CHARACTERS:
            tool = clip(tool, NAME_CHARACTERS)
        call = Call(tool, text, at, "unknown", "", "", self.mark)
        self._waiting[call_id or id(call)] = call
        self._first_call_id = self._first_call_id or str(call_id)
        self._after, self._skill = "", None
        self.steps.append(call)
        if (tool in SKILL_TOOLS or "SKILL.md" in text) and (skill := skill_called(tool, text)):
            self._loading[id(call)] = skill
        return call

    def is_waiting(self, call_id: Any) -> bool:
        return call_id in self._waiting

    def result(
        self,
        call_id: Any,
        content: Any,
        at: float | None,
        failed: bool | None = None,
        tool: Any = None,
        stopped: Status | None = None,
    ) -> None:
        """Join a result to its call, or with no id to the oldest one waiting. One that names a tool can stand alone.

        `failed` and `stopped` are what the format's own fields say, where it has them.
        """
        call = self._waiting.pop(call_id or next(iter(self._waiting), None), None)
        if call is None and (call := self._by_position(tool, at)) is None:
            self._skipped.count += 1
            return
        text = content if isinstance(content, str) else text_of(content)
        call.status, error = (stopped, "") if stopped else judge(text, failed)
        call.result = text if len(text) <= CALL_CHARACTERS else clip(text, CALL_CHARACTERS)
        if at:
            self._last_result_at = at
        if call.status == "ok":
            if self._loading and (skill := self._loading.pop(id(call), None)):
                self.skill(skill, at or call.at, text)
            elif call.tool in speech.QUESTION_TOOLS and (answers := speech.answers_in(call.result)):
                self._after = "question"
                self._add_user(_storable(answers), at)
        elif call.status == "failed":
            call.error = _storable(error)
        elif call.status == "rejected":
            self._add_refusal(_storable(message_of(text, leading_object(text))), at)
        if text.endswith(speech.STEERING_ENDS):
            self.user(speech.said_during(text), at)

    def _by_position(self, tool: Any, at: float | None) -> Call | None:
        if not tool:
            return None
        if id(oldest := next(iter(self._waiting.values()), None)) not in self._waiting:
            oldest = self.call(None, tool, "", at)
        return self._waiting.pop(id(oldest))

    def _add_refusal(self, message: str, at: float | None) -> None:
        said, last = speech.typed(speech.said_on_declining(message).strip()), self.steps[-1]
        # Each of the calls that were sent together gets the same refusal.
        if isinstance(last, Turn) and last.after == "declined" and said in ("", last.text):
            return
        if self._after != "declined":
            self._after = "declined" if said else occasion_of(message)
        if said:
            self._add_user(said, at)

    def forget_waiting(self) -> None:
        """Give up on calls with no result so far, where results are matched by position."""
        self._waiting.clear()

    def finish(self, family: str, source_id: Any, started_at: float | None = None, part: str = "") -> Session:
        """`part` tells apart the files of an agent that goes on in a new one under the same id."""
        times = [*filter(None, (started_at, self._last_result_at, *map(attrgetter("at"), self.steps)))]
        source_id = text_of(source_id)
        return Session(
            session_id(family, f"{source_id}/{part}" if part else source_id),
            self.steps,
            clip(source_id, NAME_CHARACTERS),
            min(times, default=None),
            max(times, default=None),
            clip(text_of(self.model), NAME_CHARACTERS),
            clip(text_of(self.directory), CALL_CHARACTERS),
            self.delegated,
            self.forked,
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


def _storable(text: str) -> str:
    """The lenient parser lets half of a surrogate pair through, and that cannot be stored."""
    return text.encode(errors="replace").decode()
