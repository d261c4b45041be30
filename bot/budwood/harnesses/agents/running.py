"""One case in a real agent."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from budwood.artifacts.model import Version
from budwood.base.values import Value
from budwood.cases.actions import Step
from budwood.cases.model import Case
from budwood.harnesses.agents.cli import Cli, Session
from budwood.harnesses.agents.known import AGENTS
from budwood.harnesses.agents.loading import Loading
from budwood.harnesses.attempt import OVERFLOWED, Attempt, UnscoredError
from budwood.harnesses.outcome import Outcome
from budwood.harnesses.program import ProgramAgent
from budwood.harnesses.workspace import Workspace, skills_of
from budwood.models.calls import Ask, Call

TRIGGER_CALLS = 4
"""An agent may look around before it loads a skill. After so many calls of the model, it is taken not to."""
_MOST_SKILL_CHARACTERS = 5_000_000


class Installation(Value):
    """An agent as a repository uses it."""

    name: str
    model: str = "budwood"
    """Agents choose their prompt and tools by the model's name."""
    seconds: int = 600
    at_once: int = 1
    skills: tuple[Version, ...] = ()
    """All of the repository's, since they compete for the agent's choice."""

    @property
    def cli(self) -> Cli:
        return AGENTS[self.name]

    @property
    def folders(self) -> list[str] | None:
        """What its skills are called once they are loaded. None until it has them."""
        return [_folder(each.main) for each in self.skills] or None

    def for_run(self, model: str, at_once: int, skills: Iterable[Version]) -> "Installation":
        """Each case gets a copy of every skill. Where that is too much, the others come with `SKILL.md` alone."""
        whole = tuple(Version(kind=each.kind, main=each.main, files=each.files, assets=each.assets) for each in skills)
        if sum(len(text) for each in whole for text in each.whole.files.values()) > _MOST_SKILL_CHARACTERS:
            whole = tuple(Version(kind=each.kind, main=each.main, files={each.main: each.text}) for each in whole)
        return self.model_copy(update={"model": model.rpartition("/")[2], "at_once": at_once, "skills": whole})

    @contextlib.contextmanager
    def start(
        self, version: Version, case: Case, tool_seconds: float, max_steps: int, ask: Ask, rollout: str
    ) -> Iterator["RealAgent"]:
        if os.getpid() != 1:  # With its approvals turned off, it must never have a person's machine to work on.
            raise UnscoredError(f"{self.cli.title} runs only in a container.")
        others = {_folder(each.main): each for each in self.skills if _folder(each.main) != _folder(version.main)}
        files = {
            f"{self.cli.skills_folder}/{name}/{PurePosixPath(path).relative_to(PurePosixPath(each.main).parent)}": text
            for name, each in others.items()
            for path, text in each.whole.files.items()
            if PurePosixPath(path).is_relative_to(PurePosixPath(each.main).parent)
        }
        if version.preamble:
            files[self.cli.instructions_file] = "\n\n".join(version.preamble.values())
        texts = {name: each.text for name, each in others.items()}
        texts |= {_folder(main): own[main] for main, own in reversed(skills_of(version).items())}
        loading = Loading(texts, " ".join([case.prompt, *version.preamble.values()]))
        with Workspace(version, case, self.cli.skills_folder, tool_seconds, files) as scene:
            yield RealAgent(self, version, case, loading, scene, max_steps, ask, rollout)


class RealAgent(ProgramAgent):
    def __init__(
        self,
        installation: Installation,
        version: Version,
        case: Case,
        loading: Loading,
        scene: Workspace,
        max_steps: int,
        ask: Ask,
        rollout: str,
    ) -> None:
        super().__init__(installation.cli.title, installation.seconds, scene, max_steps, ask, rollout)
        self._installation, self._case, self._loading = installation, case, loading
        self._skill = _folder(version.main) if version.text else None
        self._is_resumed = self._has_stopped = False

    def answer(self, message: str) -> Attempt:
        attempt = super().answer(message)
        is_loaded = None if self._skill is None else self._skill in self._loading.loaded
        return replace(attempt, skills=tuple(sorted(self._loading.loaded)), is_loaded=is_loaded)

    def choose(self) -> Outcome:
        """Play a trigger case. A run that broke down before it loaded the skill scores zero, whichever is expected."""
        attempt = self.answer(self._case.prompt)
        chosen = ", ".join(attempt.skills or ()) or "none"
        if attempt.lost and not self._has_stopped:
            return Outcome(score=0, feedback=attempt.lost, lost=attempt.lost)
        if bool(attempt.is_loaded) == self._case.should_trigger:
            return Outcome(score=1, reply=chosen)
        should = "should" if self._case.should_trigger else "should not"
        feedback = f"The agent {should} load {self._skill or 'the skill'} for this request. It chose {chosen}."
        return Outcome(score=0, reply=chosen, feedback=feedback)

    def _run(self, message: str) -> tuple[str, list[Step]]:
        cli, model = self._installation.cli, self._installation.model
        launch = cli.launch(Session(self._url, model, self._installation.seconds, self._is_resumed))
        self._is_resumed = True
        for name, text in launch.files.items():
            self._own_file(name, text)
        # Codex refuses a home folder that lies in the temporary one.
        temporary = self._own_file(".tmp/.keep", "").rpartition("/")[0]
        output = self._execute(f"exec {launch.command}", message, launch.variables | {"TMPDIR": temporary})
        if output is not None and self._turn.replies[-1].failure == "overflow":
            self._turn.lost = OVERFLOWED
        return cli.reply(output or ""), []

    def _should_stop_before(self, call: Call) -> bool:
        self._loading.see(call)
        if self._case.should_trigger is not None:
            answered = [reply for reply in self._turn.replies if not reply.failure]
            self._has_stopped = self._skill in self._loading.loaded or len(answered) >= TRIGGER_CALLS
        return self._has_stopped


def _folder(main: str) -> str:
    return PurePosixPath(main).parent.name or "skill"
