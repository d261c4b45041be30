"""The one way from any arm to the model. It counts, holds the budget, and keeps each reply so that a run can resume."""

import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from budwood.base.errors import ProviderError
from budwood.base.values import digest
from budwood.config.operator import Operator
from budwood.config.settings import Settings
from budwood.models.calls import Call, Halt, OutOfBudget, Reply, Role
from budwood.models.choice import choose_models
from budwood.models.provider import Provider


def keep(path: Path, text: str) -> None:
    """Write a file whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{threading.get_ident()}")
    draft.write_bytes(text.encode())
    draft.replace(path)


class Models:
    """The models that the `BUDWOOD_*` variables name. What they said is kept in a folder of their own."""

    def __init__(self, state: Path) -> None:
        operator = Operator()
        names = choose_models(operator, Settings())
        providers = {name: Provider(name, operator, print) for name in set(names.values())}
        self._providers: Mapping[Role, Provider] = {role: providers[name] for role, name in names.items()}
        self.label, self.concurrency = self._providers["task"].label, self._providers["task"].concurrency
        self.folder = state / digest(names, operator.api_base, operator.temperature, operator.max_reply_tokens)[:12]
        self.stop = threading.Event()
        self._repeats_itself = operator.temperature == 0
        self._asking: dict[str, threading.Lock] = {}

    def answer(self, call: Call, draw: object) -> Reply:
        """At temperature 0 a call is made once. Otherwise each `draw` of it gets a reply of its own."""
        name = digest(call.model_dump(exclude_defaults=True), None if self._repeats_itself else draw)
        path, provider = self.folder / "replies" / name, self._providers[call.role]
        with self._asking.setdefault(name, threading.Lock()):
            if self.stop.is_set():
                raise Halt("It was interrupted.")
            if not path.exists():
                try:
                    reply = provider.complete(call, call.max_tokens or provider.room.reply, self.stop)
                except ProviderError as error:  # The peers would swallow it, and be scored as if they had run.
                    raise Halt(str(error)) from error
                if reply.failure == "unavailable":
                    raise Halt(f"The provider failed: {reply.text}")
                keep(path, reply.model_dump_json(exclude_defaults=True))
            return Reply.model_validate_json(path.read_bytes())


@dataclass
class Endpoint:
    """One run's account. A kept reply costs what it first cost, and a reply that passes the budget is withheld."""

    models: Models
    draw: object
    budget: float = float("inf")

    def __post_init__(self) -> None:
        self.tokens = 0
        self.rollouts: set[str] = set()
        self.first_ran: dict[str, int] = {}
        """For each text, the tokens that had been spent when it first ran."""
        self._asked: Counter[str] = Counter()
        self._lock = threading.Lock()

    def __call__(self, call: Call) -> Reply:
        plain = call.model_copy(update={"rollout": ""})
        with self._lock:
            self._asked[name := plain.model_dump_json()] += 1
            draw = (self.draw, self._asked[name])
        reply = self.models.answer(plain, draw)
        with self._lock:
            if self.tokens + (cost := reply.input_tokens + reply.output_tokens) > self.budget:
                raise OutOfBudget("tokens")
            if call.rollout:
                self.first_ran.setdefault(call.system, self.tokens)
            self.tokens += cost
            self.rollouts.update(filter(None, [call.rollout]))
        return reply
