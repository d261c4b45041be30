"""Running many cases, in the sandbox."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, get_args

from budwood.artifacts.model import Version
from budwood.base.values import Value
from budwood.cases import actions, assertions, scripts, skill_use
from budwood.cases.model import Assertion, Case, TaskHarness
from budwood.harnesses.agent import SKILLS_FOLDER, ToolAgent
from budwood.harnesses.agents.running import Installation, RealAgent
from budwood.harnesses.attempt import Agent, UngradedError, UnscoredError
from budwood.harnesses.chat import Chat
from budwood.harnesses.command import CommandAgent, Program
from budwood.harnesses.grading import play
from budwood.harnesses.loaded import Listener
from budwood.harnesses.outcome import Outcome
from budwood.harnesses.reader import READER_SETTING, Reader
from budwood.harnesses.replay import ReplayTools, most_steps
from budwood.harnesses.rules import rules_of
from budwood.harnesses.selection import run_selection
from budwood.harnesses.tools import Toolbox, tools_for
from budwood.harnesses.trigger import run_trigger
from budwood.harnesses.workspace import Workspace
from budwood.harnesses.world import Answers
from budwood.models.calls import Ask
from budwood.sandbox.protocol import MAX_LINE_BYTES, Job

_BLOCK_CASES = 25
_RESULT_CHARACTERS = MAX_LINE_BYTES // 8
"""For the texts of all of a job's outcomes. They leave the sandbox as one line, at up to six bytes a character."""
# More at once would not fit a container's limits on processes and memory.
_MOST_AT_ONCE = {"agent": 8, "command": 4}
_LIMITS = {
    "chat": (
        "The agent has no tools, files or network, and answers with one reply, so it cannot open, run or check "
        "anything. Its instructions and their reference files are pasted into its prompt."
    ),
    "reader": (
        "The agent has its instructions in its prompt, and one tool, which reads the skill's other files when it "
        "chooses to. It has no other files and no network, cannot run or write anything, and answers with one reply."
    ),
    "command": (
        "The team's own agent program runs in a directory of its own, with the skill installed and the tools that the "
        "program brings. It has no network, apart from its model."
    ),
    "trigger": "The agent sees only the name and description of each skill, and chooses one or none. No skill is run.",
    "selection": "The agent sees the request and the list of tools, and only its first call counts. No tool is run.",
    "replay": (
        "The agent has the tools that the recorded sessions show, and a simulation of their world answers its calls. "
        "It knows only its instructions, the request and what its calls give."
    ),
    "test": "No agent takes part. A test program runs against the code, with no network.",
}

_SHOWN_TO_A_GRADER = " A grader is shown its tool calls too, and the content and structure of the files that it writes."
Kind = TaskHarness | Literal["trigger", "selection", "test", "replay"]


class Harness(Value):
    """How cases are run."""

    kind: Literal["auto", "chat", "agent", "command"] = "auto"
    program: Program | None = None
    """What the `command` harness runs."""
    real: Installation | None = None
    """A real agent. It counts as the `command` harness, and takes the trigger cases too."""
    concurrency: int = 1
    max_steps: int = 30
    tool_seconds: float = 60
    descriptions: dict[str, str] = {}
    """Every skill's description by its name, for trigger cases."""
    calling: Literal["auto", "menu"] = "auto"
    screened: dict[str, bool] = {}
    """The rubrics that the judge has reviewed, each with whether it is set aside for needing files or tools."""
    may_run_code: bool = True
    """Whether there is a container, or the operator has agreed to do without."""
    calls_tools: bool | None = None
    """Whether the model does, once it has been tried."""
    counts_loading: bool = False
    """Whether each outcome says how much of the skill reached the model."""

    def kind_for(self, case: Case) -> Kind:
        if case.replay:
            return "replay"
        if case.program:
            return "test"
        if case.expected_tool is not None:
            return "selection"
        if case.should_trigger is not None:
            return "trigger"
        if case.measured_in:
            return case.measured_in
        if self.real and case.tools:  # A real agent has only its own tools, so budwood's loop offers the mocked ones.
            return "agent"
        if self.kind != "auto":
            return self.kind
        if _acts(case):
            return "agent"
        if case.needs is None or self.calls_tools is False:
            return "chat"
        return "agent" if case.needs == "running" and self.may_run_code else "reader"

    def has_tools_for_the_skill(self, case: Case) -> bool:
        """Tell whether it is only the skill's other files that keep the case out of `chat`."""
        is_chosen = bool(case.measured_in) or self.kind == "auto"
        return is_chosen and bool(case.needs) and self.kind_for(case) in ("reader", "agent") and not _acts(case)

    def as_measured(self, case: Case) -> Case:
        """Give the case as a proposal's record keeps it."""
        kind = self.kind_for(case)
        agent = self.real.name if self.real and self.is_real(case) else None
        case = case.model_copy(update={"measured_by": case.measured_by or agent})
        return case.model_copy(update={"measured_in": kind}) if kind in get_args(TaskHarness) else case

    def has_the_agent_of(self, case: Case) -> bool:
        """Tell whether a proposal's case would run in the agent that measured it."""
        if case.measured_by:
            return self.real is not None and self.real.name == case.measured_by
        return case.measured_by is None or self.kind_for(case) != "command" or self.program is not None

    def is_real(self, case: Case) -> bool:
        """Tell whether a real agent runs the case."""
        return self.real is not None and case.measured_by != "" and self.kind_for(case) in ("command", "trigger")

    def name_for(self, case: Case) -> str:
        """Name what runs the case, for reports."""
        return self.real.cli.label if self.real and self.is_real(case) else self.kind_for(case)

    def runs_code(self, cases: Iterable[Case]) -> bool:
        """Tell whether a repository's or a model's commands would run. If so, call `Sandbox.require_code` first."""
        return any(self.kind_for(case) in ("agent", "command", "test") or self.is_real(case) for case in cases)

    def limits_for(self, case: Case) -> str:
        """Tell a model that writes edits or cases what the agent can and cannot do in this case."""
        kind = self.kind_for(case)
        if self.real and kind == "command":
            return (
                f"The agent is {self.real.cli.title}. It works in a directory of its own with a shell and no network, "
                "and reads the skill only if it chooses to load it."
                f"{_SHOWN_TO_A_GRADER}"
            )
        if kind != "agent":
            return _LIMITS[kind] + (_SHOWN_TO_A_GRADER if kind == "command" else "")
        return (
            f"The agent works in a directory of its own with these tools: {', '.join(tools_for(case))}. "
            f"It has no network, can read the skill's other files, and may make {self.max_steps} tool calls."
            f"{_SHOWN_TO_A_GRADER}"
        )

    def screens(self, case: Case) -> bool:
        """Tell whether the case's rubrics may be set aside. Those that budwood wrote were written for this harness."""
        return self.kind_for(case) in ("chat", "reader") and case.purpose == "own" and case.origin != "model"

    def is_set_aside(self, case: Case, assertion: Assertion) -> bool:
        """Tell whether this is a rubric that needs files or tools, in a case that runs without them."""
        if not assertions.is_rubric(assertion) or not self.screens(case):
            return False
        return self.screened.get(assertions.rubric_of(assertion), False)

    def unmeasured(self, case: Case) -> list[Assertion]:
        """List the assertions that this harness cannot run. They neither pass nor fail."""
        return [assertion for assertion in case.assertions if not self._measures(case, assertion)]

    def can_score(self, case: Case) -> bool:
        return self.kind_for(case) in ("trigger", "selection", "test") or bool(self._counted(case))

    def is_judged(self, case: Case) -> bool:
        """Tell whether any of the score rests on the judge model."""
        return any(map(assertions.is_rubric, self._counted(case)))

    def run(self, work: Sequence[tuple[Version, Case, str]], ask: Ask) -> list[Outcome]:
        """Run each (version, case, rollout name), starting them in the order given."""
        limits = [self._most_at_once(case) for _, case, _ in work]
        answers, run_one = Answers(ask), self._run_counting if self.counts_loading else self._run_one
        with ThreadPoolExecutor(min([self.concurrency, *limits])) as pool:
            return list(pool.map(lambda item: run_one(ask, answers, *item), work))

    def _most_at_once(self, case: Case) -> int:
        if self.real and self.is_real(case):
            return self.real.at_once
        return _MOST_AT_ONCE.get(self.kind_for(case), self.concurrency)

    def _counted(self, case: Case) -> list[Assertion]:
        return [assertion for assertion in case.assertions if assertion.weight and self._measures(case, assertion)]

    def _measures(self, case: Case, assertion: Assertion) -> bool:
        kind = self.kind_for(case)
        if kind == "trigger" or (kind == "command" and case.tools):  # A team's agent has only its own tools.
            return False
        if actions.is_action(assertion):
            tools = self.real.cli.tools if self.real and kind == "command" else None
            can_act = kind not in ("chat", "reader")
            return can_act and actions.can_run(assertion, tools_for(case) if kind == "agent" else tools)
        if assertions.is_rubric(assertion):
            return not self.is_set_aside(case, assertion)
        if skill_use.is_skill_use(assertion):
            return self.real is not None and self.is_real(case) and skill_use.can_run(assertion, self.real.folders)
        return assertions.can_run(assertion) or (self.may_run_code and scripts.can_run(assertion))

    def _run_counting(self, ask: Ask, answers: Answers, version: Version, case: Case, rollout: str) -> Outcome:
        listener = Listener(ask)
        outcome = self._run_one(listener, answers, version, case, rollout)
        return outcome.model_copy(update={"loaded_tokens": listener.loaded_tokens(version)})

    def _run_one(self, ask: Ask, answers: Answers, version: Version, case: Case, rollout: str) -> Outcome:
        version = rules_of(version.kind).loaded(version, case.neighbour)
        if self.kind_for(case) == "selection":
            return run_selection(version, case, self.calling, ask, rollout)
        if self.kind_for(case) == "trigger" and not self.is_real(case):
            return run_trigger(version, case, self.descriptions, ask, rollout)
        try:
            if not self.can_score(case):
                raise UnscoredError("The case has no check that this harness can run.")
            with self._start(version, case, ask, answers, rollout) as agent:
                if isinstance(agent, RealAgent) and self.kind_for(case) == "trigger":
                    return agent.choose()
                return play(agent, case, self._counted(case), ask, rollout)
        except UnscoredError as cause:
            held = (None,) * len(case.assertions)
            return Outcome(score=None, feedback=str(cause), held=held, is_ungraded=isinstance(cause, UngradedError))

    @contextlib.contextmanager
    def _start(self, version: Version, case: Case, ask: Ask, answers: Answers, rollout: str) -> Iterator[Agent]:
        if case.replay:
            tools = ReplayTools(version, case, case.replay, answers)
            yield ToolAgent(version, tools, most_steps(case.replay, self.max_steps), ask, rollout)
        elif self.real and self.is_real(case):
            with self.real.start(version, case, self.tool_seconds, self.max_steps, ask, rollout) as agent:
                yield agent
        elif self.kind_for(case) == "reader":
            yield ToolAgent(version, Reader(version), self.max_steps, ask, rollout, READER_SETTING)
        elif self.program and self.kind_for(case) == "command":
            files = self.program.files_for(version)
            with Workspace(version, case, self.program.skills_folder, self.tool_seconds, files) as scene:
                yield CommandAgent(self.program, scene, self.max_steps, ask, rollout)
        elif self.kind_for(case) == "agent":
            with Workspace(version, case, SKILLS_FOLDER, self.tool_seconds, {}) as scene:
                yield ToolAgent(version, Toolbox(case, scene), self.max_steps, ask, rollout)
        else:
            yield Chat(version, ask, rollout)


def _acts(case: Case) -> bool:
    return bool(case.files or case.setup or case.tools or any(map(actions.is_action, case.assertions)))


class Outcomes(Value):
    by_side: dict[str, list[list[Outcome]]]
    """For each version, for each case, an outcome a repeat."""


class MeasureJob(Job[Outcomes]):
    """Runs several versions on the same cases, in alternating blocks: prompt caches work, and drift hits all alike."""

    job_name = "measure"

    harness: Harness
    sides: dict[str, Version]
    cases: tuple[Case, ...]
    repeats: int
    attempt: str
    """Tells one measurement from another, so that a second opinion is a fresh one."""

    def perform(self, ask: Ask) -> Outcomes:
        order = list(self.sides)
        slots = []
        for repeat in range(self.repeats):
            for start in range(0, len(self.cases), _BLOCK_CASES):
                block = range(start, min(start + _BLOCK_CASES, len(self.cases)))
                slots += [(side, index, repeat) for side in order for index in block]
                order.reverse()
        work = [(self.sides[side], self.cases[index], f"{side}:{index}:{repeat}") for side, index, repeat in slots]
        by_side: dict[str, list[list[Outcome]]] = {side: [[] for _ in self.cases] for side in self.sides}
        for (side, index, _), outcome in zip(slots, self.harness.run(work, ask), strict=True):
            by_side[side][index].append(outcome.within(_RESULT_CHARACTERS // len(slots)))
        return Outcomes(by_side=by_side)
