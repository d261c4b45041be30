"""An agent that is a program of its own. It runs once for each message, and reaches the model through the endpoint."""

import time

from budwood.base.secrets.scan import mask_secrets
from budwood.cases.actions import Step
from budwood.harnesses.attempt import OVERFLOWED, SHELL_ENDED, Attempt, UnscoredError, looped, require_answer
from budwood.harnesses.endpoint.server import serve
from budwood.harnesses.endpoint.thoughts import with_state
from budwood.harnesses.workspace import Workspace
from budwood.models.calls import Ask, Call, Halt, Reply
from budwood.sandbox.shell import ShellEndedError

READ_CHARACTERS = 2_000_000
_SPARE_CALLS = 10
_KILLED = 137


class Turn:
    """The model calls that the program makes about one message."""

    def __init__(self) -> None:
        self.replies: list[Reply] = []
        self.results: dict[str, str] = {}
        self.model_seconds = 0.0
        self.fault: BaseException | None = None
        self.lost = ""

    @property
    def steps(self) -> list[Step]:
        calls = [call for reply in self.replies for call in reply.tool_calls]
        return [Step(name=c.name, args=c.args, result=mask_secrets(self.results.get(c.id, ""))) for c in calls]


class ProgramAgent:
    """`label` names the program in a fault's cause."""

    def __init__(self, label: str, seconds: float, scene: Workspace, max_steps: int, ask: Ask, rollout: str) -> None:
        self.scene, self._max_steps, self._ask, self._rollout = scene, max_steps, ask, rollout
        self._label, self._seconds = label, seconds
        self._steps: list[Step] = []
        self._turn = Turn()
        self._replies: list[Reply] = []
        self._url = scene.enter_context(serve(scene.shell.listen(), self._relay))

    def answer(self, message: str) -> Attempt:
        turn = self._turn = Turn()
        text, steps = "", None
        try:
            text, steps = self._run(message)
        except ShellEndedError:
            turn.lost = turn.lost or SHELL_ENDED
        except OSError as error:
            turn.lost = f"The agent's reply could not be read: {error}."
        if turn.fault:
            raise turn.fault
        self._steps += steps or turn.steps
        return Attempt(text, sum(reply.output_tokens for reply in turn.replies), tuple(self._steps), turn.lost)

    def _run(self, message: str) -> tuple[str, list[Step]]:
        """Give the reply, and the tool calls if the program reports them itself."""
        raise NotImplementedError

    def _should_stop_before(self, call: Call) -> bool:
        """Tell whether enough has been seen, so that this call need not be paid for."""
        return False

    def _own_file(self, name: str, text: str) -> str:
        """Write a file outside the working directory, and give its path."""
        path = f"{self.scene.shell.root}/{name}"
        self.scene.shell.ask("write", path, text, False)
        return path

    def _execute(self, command: str, message: str, variables: dict[str, str]) -> str | None:
        """Give the program the message on standard input. Give back its standard output, or None if it lost."""
        shell, turn = self.scene.shell, self._turn
        prompt, output = self._own_file(".budwood/prompt", message), self._own_file(".budwood/reply", "")
        status, errors = shell.run(
            f'exec <"$BUDWOOD_PROMPT_FILE" >>"$BUDWOOD_REPLY_FILE"\n{command}',
            self._seconds,
            BUDWOOD_PROMPT_FILE=prompt,
            BUDWOOD_REPLY_FILE=output,
            **variables,
        )
        if status is None and turn.model_seconds > self._seconds / 2:
            raise UnscoredError(f"{self._label} ran out of time, mostly in waiting for the model.")
        if status == _KILLED:
            raise UnscoredError(f"{self._label} was killed, most likely for memory. Raise `BUDWOOD_SANDBOX_MEMORY_MB`.")
        if status == 0 and turn.replies:
            return str(shell.ask("read", output, 0, READ_CHARACTERS))
        ending = "ran out of time" if status is None else f"exited with {status}"
        ending = f"{ending}. {mask_secrets(errors)[-300:]}".strip()
        if not turn.replies:
            raise UnscoredError(f"{self._label} got no reply from the model, and {ending}")
        turn.lost = OVERFLOWED if turn.replies[-1].failure == "overflow" else f"The agent {ending}"
        return None

    def _relay(self, call: Call) -> Reply:
        """Answer one request, in the endpoint's thread. What ends the case is kept for `answer` to act on."""
        self._turn.results |= {message.call_id: message.text for message in call.messages if message.call_id}
        if not self._should_stop_before(call) and (reply := self._reply_within_limits(call)):
            return reply
        self.scene.shell.abort()
        return Reply(failure="unavailable", text="budwood has ended this case.")

    def _reply_within_limits(self, call: Call) -> Reply | None:
        turn, started = self._turn, time.monotonic()
        if turn.fault or turn.lost:  # A program may try again in the moment before it is ended.
            return None
        messages = with_state(call.messages, self._replies)
        try:
            reply = self._ask(call.model_copy(update={"messages": messages, "rollout": self._rollout}))
            require_answer(reply)
        except (UnscoredError, Halt) as problem:
            turn.fault = problem
            return None
        turn.model_seconds += time.monotonic() - started
        turn.replies.append(reply)
        self._replies.append(reply)
        steps = sum(len(each.tool_calls) for each in turn.replies)
        if steps > self._max_steps or len(turn.replies) > self._max_steps + _SPARE_CALLS:
            turn.lost = looped(self._max_steps)
            return None
        return reply
