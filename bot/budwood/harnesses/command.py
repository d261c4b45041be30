"""The `command` harness: a team's own agent program, under the contract in docs/guides/run-skills-as-agents.md."""

import json
import time
from typing import TYPE_CHECKING

from pydantic import ValidationError

from budwood.artifacts.model import Version
from budwood.base.errors import InputError, describe_invalid
from budwood.base.markdown import code
from budwood.base.secrets.scan import mask_secrets
from budwood.base.values import Value
from budwood.cases.actions import Step
from budwood.harnesses.attempt import OVERFLOWED, SHELL_ENDED, Attempt, UnscoredError, looped, require_answer
from budwood.harnesses.endpoint import MODEL, serve, with_state
from budwood.harnesses.workspace import Workspace
from budwood.models.calls import Ask, Call, Halt, Reply
from budwood.sandbox.shell import ShellEndedError

if TYPE_CHECKING:
    from budwood.config.settings import Settings
    from budwood.repository.tree import Tree

_MAX_PROGRAM_BYTES = 10_000_000
_READ_CHARACTERS = 2_000_000
_SPARE_CALLS = 10


class Program(Value):
    command: str
    skills_folder: str
    seconds: float
    files: dict[str, str] = {}
    """The repository's files that it needs, by their paths from the working directory."""

    @classmethod
    def of(cls, settings: "Settings", tree: "Tree | None") -> "Program":
        return cls(
            command=settings.agent_command or "",
            skills_folder=settings.agent_skills_folder,
            seconds=settings.agent_timeout_seconds,
            files=_read_program(settings.agent_files, tree) if tree else {},
        )

    def files_for(self, version: Version) -> dict[str, str]:
        """Put a prompt under test where an agent reads it: in its working directory, and among its own files."""
        at_hand = {path.rpartition("/")[2]: text for path, text in version.preamble.items() if not path.endswith(".py")}
        own = {f"../agent/{path}": version.assets.get(path, text) for path, text in version.preamble.items()}
        return self.files | own | at_hand


def _read_program(wanted: tuple[str, ...], tree: "Tree") -> dict[str, str]:
    from budwood.repository.tree import read_text, real_path

    paths = set()
    for name in wanted:
        prefix = name.removeprefix("./").rstrip("/") + "/"
        # A folder of cases would show the agent its checks.
        found = {p for p in tree.paths if f"{p}/".startswith(prefix)}
        found = {p for p in found if not any("/evals/" in f"/{name}" for name in (p, real_path(tree, p)))}
        if not found:
            raise InputError(
                f"`agent_files` names {code(name)}, which has no file for the agent.",
                "Give a file or folder by its path from the repository's root, outside any `evals` folder.",
            )
        paths |= found
    if sum(map(tree.size, paths)) > _MAX_PROGRAM_BYTES:
        raise InputError(
            f"`agent_files` contain over {_MAX_PROGRAM_BYTES:,} bytes.", "Put the agent in the image instead."
        )
    files = {}
    for path in sorted(paths):
        try:
            files[f"../agent/{path}"] = read_text(tree, path)
        except InputError as error:
            raise InputError(f"{code(path)}, in `agent_files`: {error.message}", "Name only text files.") from error
    return files


class _Turn:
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


class CommandAgent:
    def __init__(self, program: Program, scene: Workspace, max_steps: int, ask: Ask, rollout: str) -> None:
        self.scene, self._program, self._max_steps, self._ask, self._rollout = scene, program, max_steps, ask, rollout
        self._history: list[dict[str, str]] = []
        self._steps: list[Step] = []
        self._turn = _Turn()
        self._replies: list[Reply] = []
        self._url = scene.enter_context(serve(scene.shell.listen(), self._relay))

    def answer(self, message: str) -> Attempt:
        turn = self._turn = _Turn()
        text, steps = "", None
        try:
            text, steps = self._run(message, turn)
        except ShellEndedError:
            turn.lost = turn.lost or SHELL_ENDED
        except OSError as error:
            turn.lost = f"The agent's reply could not be read: {error}."
        if turn.fault:
            raise turn.fault
        self._steps += steps or turn.steps
        self._history += [{"role": "user", "content": message}, {"role": "assistant", "content": text}]
        return Attempt(text, sum(reply.output_tokens for reply in turn.replies), tuple(self._steps), turn.lost)

    def _run(self, message: str, turn: _Turn) -> tuple[str, list[Step]]:
        shell = self.scene.shell
        given = {"PROMPT": message, "HISTORY": json.dumps(self._history), "REPLY": "", "STEPS": ""}
        paths = {name: f"{shell.root}/.budwood/{name.lower()}" for name in given}
        for name, text in given.items():
            shell.ask("write", paths[name], text, False)
        status, errors = shell.run(
            f'exec <"$BUDWOOD_PROMPT_FILE" >>"$BUDWOOD_REPLY_FILE"\n{self._program.command}',
            self._program.seconds,
            AGENT_DIR=f"{shell.root}/agent",
            OPENAI_BASE_URL=self._url,
            OPENAI_API_KEY="budwood",
            OPENAI_MODEL=MODEL,
            **{f"BUDWOOD_{name}_FILE": path for name, path in paths.items()},
        )
        ending = "ran out of time" if status is None else f"exited with {status}"
        ending = f"{ending}. {mask_secrets(errors)[-300:]}".strip()
        if status is None and turn.model_seconds > self._program.seconds / 2:
            raise UnscoredError("`agent_command` ran out of time, mostly in waiting for the model.")
        if not turn.replies:
            raise UnscoredError(f"`agent_command` got no reply from the model, and {ending}")
        if status != 0:
            turn.lost = OVERFLOWED if turn.replies[-1].failure == "overflow" else f"The agent {ending}"
            return "", []
        reply, report = (shell.ask("read", paths[name], 0, _READ_CHARACTERS) for name in ("REPLY", "STEPS"))
        return reply.removesuffix("\n"), _read_steps(report)

    def _relay(self, call: Call) -> Reply:
        """Answer one request, in the endpoint's thread. What ends the case is kept for `answer` to act on."""
        turn, started = self._turn, time.monotonic()
        turn.results |= {message.call_id: message.text for message in call.messages if message.call_id}
        messages = with_state(call.messages, self._replies)
        try:
            reply = self._ask(call.model_copy(update={"messages": messages, "rollout": self._rollout}))
            require_answer(reply)
        except (UnscoredError, Halt) as problem:
            turn.fault = problem
        else:
            turn.model_seconds += time.monotonic() - started
            turn.replies.append(reply)
            self._replies.append(reply)
            steps = sum(len(each.tool_calls) for each in turn.replies)
            if steps <= self._max_steps and len(turn.replies) <= self._max_steps + _SPARE_CALLS:
                return reply
            turn.lost = looped(self._max_steps)
        self.scene.shell.abort()
        return Reply(failure="unavailable", text="budwood has ended this case.")


def _read_steps(report: str) -> list[Step]:
    try:
        steps = [Step.model_validate_json(line) for line in report.split("\n") if line.strip()]
    except ValidationError as error:
        raise UnscoredError(f"A line of $BUDWOOD_STEPS_FILE is no tool call: {describe_invalid(error)}.") from error
    return [step.model_copy(update={"result": mask_secrets(step.result)}) for step in steps]
