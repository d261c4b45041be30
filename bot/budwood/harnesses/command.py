"""The `command` harness: a team's own agent program, under the contract in docs/guides/run-skills-as-agents.md."""

import json

from pydantic import ValidationError

from budwood.artifacts.model import Version
from budwood.base.errors import describe_invalid
from budwood.base.secrets.scan import mask_secrets
from budwood.base.values import Value
from budwood.cases.actions import Step
from budwood.harnesses.attempt import UnscoredError
from budwood.harnesses.endpoint.exchange import MODEL
from budwood.harnesses.program import READ_CHARACTERS, ProgramAgent
from budwood.harnesses.workspace import Workspace
from budwood.models.calls import Ask


class Program(Value):
    command: str
    skills_folder: str
    seconds: float
    files: dict[str, str] = {}
    """The repository's files that it needs, by their paths from the working directory."""

    def files_for(self, version: Version) -> dict[str, str]:
        """Put a prompt under test where an agent reads it: in its working directory, and among its own files."""
        at_hand = {path.rpartition("/")[2]: text for path, text in version.preamble.items() if not path.endswith(".py")}
        own = {f"../agent/{path}": version.assets.get(path, text) for path, text in version.preamble.items()}
        return self.files | own | at_hand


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
