"""A task as an environment for SkillOpt's trainer. Import this after `skillopt_trainer.load`."""

import json
from pathlib import Path
from typing import Any

from endpoint import Endpoint
from harness import answer_in, run_cases
from skillopt.datasets.base import BatchSpec, SplitDataLoader
from skillopt.envs.base import EnvAdapter
from task import Task

from budwood.models.calls import Halt

Item = dict[str, Any]


class Finished(Halt):
    """The trainer's choice can no longer change."""


class Environment(EnvAdapter):
    def __init__(self, task: Task, ask: Endpoint) -> None:
        self._task, self._ask, self._is_perfect = task, ask, False
        self._cases = {str(number): case for number, case in enumerate((*task.train, *task.val))}
        items = [{"id": name, "question": case.prompt} for name, case in self._cases.items()]
        self._loader = SplitDataLoader()
        self._loader._splits = {"train": items[: len(task.train)], "val": items[len(task.train) :]}

    def setup(self, cfg: dict[str, Any]) -> None:
        super().setup(cfg)
        for name in ("analyst_workers", "failure_only", "minibatch_size", "edit_budget"):
            setattr(self, name, cfg[name])

    def get_dataloader(self) -> SplitDataLoader:
        return self._loader

    def get_task_types(self) -> list[str]:
        return [self._task.baseline.kind]

    def build_env_from_batch(self, batch: BatchSpec, **_: object) -> list[Item]:
        if self._is_perfect or batch.split == "valid_unseen":
            raise Finished
        return list(batch.payload)

    def build_train_env(self, batch_size: int, seed: int, **_: object) -> list[Item]:
        return self.build_env_from_batch(self._loader.build_train_batch(batch_size, seed))

    def build_eval_env(self, env_num: int, split: str, seed: int, **_: object) -> list[Item]:
        return self.build_env_from_batch(self._loader.build_eval_batch(env_num, split, seed))

    def rollout(self, env_manager: list[Item], skill_content: str, out_dir: str, **_: object) -> list[Item]:
        """Its analysts read each case's conversation from a file."""
        cases = [self._cases[item["id"]] for item in env_manager]
        outcomes = run_cases(self._task, self._task.from_document(skill_content), cases, self._ask)
        results = []
        for item, outcome in zip(env_manager, outcomes, strict=True):
            folder = Path(out_dir, "predictions", item["id"])
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "conversation.json").write_text(json.dumps([{"content": answer_in(outcome)}]))
            scores = {"hard": int(outcome.score == 1), "soft": outcome.score or 0, "fail_reason": outcome.feedback}
            about = {"task_description": item["question"], "task_type": self._task.baseline.kind, "n_turns": 1}
            results.append(item | scores | about | {"predicted_answer": answer_in(outcome)})
        if env_manager == self._loader.val_items:
            self._is_perfect = all(result["hard"] for result in results)
        return results

    def reflect(self, *arguments: Any, **options: Any) -> list[Item | None]:
        return sorted(super().reflect(*arguments, **options), key=json.dumps)
