"""One arm on one task, with one seed and one budget."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from arms import ARMS
from endpoint import Endpoint
from harness import run_cases
from models import Models, keep, lane_of
from progress import say
from task import Task

from budwood.artifacts.changes import unified_diff
from budwood.base.values import Value, digest
from budwood.cases.model import Case
from budwood.gates.text import SizeLimits
from budwood.harnesses.rules import rules_of


class Row(Value):
    task: str
    arm: str
    seed: int
    budget: float
    dollars: float
    reflector_dollars: float
    rollouts: int
    reflections: int
    """These four are the search's. Scoring its result comes on top."""
    ran_out: bool
    """Whether it was the budget that stopped it."""
    characters: int
    passes_gates: bool
    """Whether the text passes the gates of budwood's that need no case, such as those on structure and size."""
    scores: tuple[float, ...]
    diff: str
    setting: str
    """Stands for the models, the text and the cases. Rows can be compared only if they have the same."""

    @property
    def score(self) -> float:
        return fmean(self.scores)


@dataclass(frozen=True)
class Bench:
    """A task, with the cases that score an arm's result and the folder that keeps it."""

    task: Task
    scored: Sequence[Case]
    models: Models
    reflector: str
    folder: Path

    @property
    def setting(self) -> str:
        task, models = self.task, self.models
        cases = [
            [(case.prompt, case.expected_tool, repr(case.assertions)) for case in group]
            for group in (task.train, task.val, self.scored)
        ]
        agent = (models.agent, models.agent_reply_tokens, task.harness.calling)
        return digest(agent, self.reflector, task.baseline.hash, cases)

    def try_arm(self, arm: str, seed: int, budget: float) -> None:
        """Search, score the result on cases that the arm never had, and keep it for people to read."""
        task, label = self.task, f"{self.task.name} {arm} seed {seed} at ${budget:g}"
        ask = Endpoint(self.models, label, self.reflector, lane_of(arm, seed), budget)
        found = ARMS[arm](task, ask, seed)
        outcomes = run_cases(task, found, self.scored, Endpoint(self.models, f"Scoring {label}"))
        findings = rules_of(found.kind).check(task.baseline, found, SizeLimits())
        texts = task.components(found) if task.is_tools else found.files
        row = Row(
            task=task.name,
            arm=arm,
            seed=seed,
            budget=budget,
            dollars=ask.spent,
            reflector_dollars=ask.on_reflector / 1e6,
            rollouts=ask.rollouts,
            reflections=ask.reflections,
            ran_out=ask.ran_out,
            characters=sum(map(len, texts.values())),
            passes_gates=all(finding.outcome != "fail" for finding in findings),
            scores=tuple(outcome.score or 0 for outcome in outcomes),
            diff=unified_diff(task.baseline, found),
            setting=self.setting,
        )
        place = self.folder / task.name / f"{arm}-{seed}-{budget:g}"
        keep(place / Path(found.main).name, found.text)
        keep(place / "edit.diff", row.diff)
        keep(place / "row.json", row.model_dump_json())
        say(f"{label}: {row.score:.0%} for ${row.dollars:.3f}.")

    def rows(self) -> list[Row]:
        """Give those of earlier commands too."""
        kept = [
            Row.model_validate_json(path.read_bytes()) for path in (self.folder / self.task.name).glob("*/row.json")
        ]
        rows = [row for row in kept if row.setting == self.setting]
        if len(rows) < len(kept):
            say(f"{self.task.name}: {len(kept) - len(rows)} rows are left out, as their models or cases were others.")
        return sorted(rows, key=lambda row: (row.budget, list(ARMS).index(row.arm), row.seed))
