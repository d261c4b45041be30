"""The `command` harness: a team's own agent program, under the contract in docs/guides/run-skills-as-agents.md."""

import json
from typing import TYPE_CHECKING

from pydantic import ValidationError

from budwood.artifacts.model import Version
from budwood.base.errors import InputError, describe_invalid
from budwood.base.markdown import code
from budwood.base.secrets.scan import mask_secrets
from budwood.base.values import Value
from budwood.cases.actions import Step
from budwood.harnesses.attempt import UnscoredError
from budwood.harnesses.endpoint.exchange import MODEL
from budwood.harnesses.program import READ_CHARACTERS, ProgramAgent
from budwood.harnesses.workspace import Workspace
from budwood.models.calls import Ask

if TYPE_CHECKING:
    from budwood.config.settings import Settings
    from budwood.repository.tree import Tree

_MAX_PROGRAM_BYTES = 10_000_000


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


class CommandAgent(ProgramAgent):
    def __init__(self, program: Program, scene: Workspace, max_steps: int, ask: Ask, rollout: str) -> None:
        super().__init__("`agent_command`", program.seconds, scene, max_steps, ask, rollout)
        self._command = program.command
        self._history: list[dict[str, str]] = []

    def _run(self, message: str) -> tuple[str, list[Step]]:
        steps_file = self._own_file(".budwood/steps", "")
        variables = {
            "AGENT_DIR": f"{self.scene.shell.root}/agent",
            "OPENAI_BASE_URL": f"{self._url}/v1",
            "OPENAI_API_KEY": "budwood",
            "OPENAI_MODEL": MODEL,
            "ANTHROPIC_BASE_URL": self._url,
            "ANTHROPIC_API_KEY": "budwood",
            "BUDWOOD_HISTORY_FILE": self._own_file(".budwood/history", json.dumps(self._history)),
            "BUDWOOD_STEPS_FILE": steps_file,
        }
        output = self._execute(self._command, message, variables)
        if output is None:
            return "", []
        reply = output.removesuffix("\n")
        self._history += [{"role": "user", "content": message}, {"role": "assistant", "content": reply}]
        return reply, _read_steps(self.scene.shell.ask("read", steps_file, 0, READ_CHARACTERS))


def _read_steps(report: str) -> list[Step]:
    try:
        steps = [Step.model_validate_json(line) for line in report.split("\n") if line.strip()]
    except ValidationError as error:
        raise UnscoredError(f"A line of $BUDWOOD_STEPS_FILE is no tool call: {describe_invalid(error)}.") from error
    return [step.model_copy(update={"result": mask_secrets(step.result)}) for step in steps]
