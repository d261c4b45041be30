"""SkillOpt's research trainer, from a clone of its repository, with its prompts and its default configuration.

It departs from those in these ways:
- A step takes 10 training cases and not 40, so that a small budget pays for a whole step.
- Its calls to the optimizer model go to the endpoint, with no reasoning effort named.
- Its analysts' patches are merged in a fixed order and not as they arrive, so that a run can be replayed.
- It stops once a text passes every validation case, as its gate could accept no other, and it runs no test cases.
"""

import contextlib
import importlib
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from endpoint import Endpoint
from task import Task

from budwood.artifacts.model import Version
from budwood.base.errors import InputError
from budwood.models.calls import Call, Message, OutOfBudget

_BATCH_CASES = 10
_DEFAULTS = "configs/_base_/default.yaml"
_config: dict[str, Any] = {}
_run = threading.local()
"""The trainer reaches its model through module globals, so each thread is told whose endpoint to use."""


def load(clone: Path | None) -> None:
    """Import the clone, and turn its calls to the optimizer model our way."""
    if not (clone and (clone / _DEFAULTS).is_file()):
        raise InputError(
            "The `skillopt` arm needs a clone of https://github.com/microsoft/SkillOpt.",
            "Give its folder as `--skillopt`, or leave the arm out of `--arms`.",
        )
    sys.path.insert(0, str(clone.resolve()))
    importlib.import_module("skillopt.engine.trainer")
    config = importlib.import_module("skillopt.config")
    _config.update(config.flatten_config(config.load_config(str(clone / _DEFAULTS))))
    for name, module in list(sys.modules.items()):
        if name.startswith(("skillopt.engine.", "skillopt.gradient.", "skillopt.optimizer.")):
            vars(module).update(chat_optimizer=_chat, ThreadPoolExecutor=_pool, print=lambda *_, **__: None)


def _chat(system: str, user: str, max_completion_tokens: int | None = None, **_: object) -> tuple[str, dict[str, int]]:
    messages = (Message(role="user", text=user),)
    return _run.ask(
        Call(role="reflection", system=system, messages=messages, max_tokens=max_completion_tokens)
    ).text, {}


def _pool(max_workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max_workers, initializer=setattr, initargs=(_run, "ask", _run.ask))


def search(task: Task, ask: Endpoint, seed: int) -> Version:
    from skillopt.engine.trainer import ReflACTTrainer
    from skillopt_environment import Environment, Finished

    _run.ask = ask
    with tempfile.TemporaryDirectory() as folder:
        start, best = Path(folder, "start.md"), Path(folder, "best_skill.md")
        start.write_text(task.document)
        config = dict(_config)
        config.update(out_root=folder, skill_init=str(start), seed=seed, batch_size=_BATCH_CASES)
        with contextlib.suppress(OutOfBudget, Finished):
            ReflACTTrainer(config, Environment(task, ask)).train()
        return task.from_document(best.read_text()) if best.exists() else task.baseline
