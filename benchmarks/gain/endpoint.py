"""The one way from any arm to the models. It prices each call, holds the budget, and takes turns at the agent."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from filelock import FileLock
from models import Models
from progress import say

from budwood.models.calls import Call, OutOfBudget, Reply

_AGENT_RATES, _REFLECTOR_RATES = (1, 5), (3, 15)
"""Millionths of a dollar for a token read and a token written: Haiku's and Sonnet's, with no discount for a cache."""
_MOST_CHARACTERS_A_TOKEN, _FEWEST_CHARACTERS_A_TOKEN = 6, 2


@dataclass
class Batch:
    """One text's cases. It has the agent to itself, among processes too, from its first call with no kept reply."""

    turn: FileLock
    costs: list[int] = field(default_factory=list)
    first_tokens: int = 0
    began: float | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def wait_for_turn(self) -> None:
        with self._lock:
            if self.began is None:
                self.turn.acquire()
                self.began = time.monotonic()


@dataclass
class Endpoint:
    """One run's account, in millionths of a dollar. A kept reply costs what it first cost.

    A reply or a batch that passes the budget is withheld and not charged, and nothing is answered after it.
    """

    models: Models
    label: str
    reflector: str = ""
    lane: str = ""
    dollars: float = float("inf")

    def __post_init__(self) -> None:
        self.on_agent = self.on_reflector = self.rollouts = self.reflections = 0
        self.ran_out = False
        self._batch: Batch | None = None
        self._asked: Counter[str] = Counter()
        self._lock, self._one_batch = threading.RLock(), threading.Lock()

    @property
    def spent(self) -> float:
        return (self.on_agent + self.on_reflector) / 1e6

    def __call__(self, call: Call) -> Reply:
        call = call.model_copy(update={"rollout": ""})
        return self._act(call) if call.role == "task" else self._reflect(call)

    @contextlib.contextmanager
    def batch(self, size: int) -> Iterator[None]:
        with self._one_batch:
            batch = self._batch = Batch(FileLock(self.models.folder / "agent.lock", thread_local=False))
            try:
                yield
                with self._lock:
                    self.on_agent += sum(batch.costs)
                    self.rollouts += size
                    self._batch = None
            finally:
                self._batch = None
                batch.turn.release()
        if batch.began is not None:
            say(f"{self.label}: {size} cases in {time.monotonic() - batch.began:.0f} s, ${self.spent:.3f} so far.")

    def require_rest(self, first: str, rest: Sequence[str]) -> None:
        """After a batch's first prompt, stop if the others cannot be paid for even at the least that they may cost."""
        assert self._batch
        shared = max(0, self._batch.first_tokens - len(first) / _FEWEST_CHARACTERS_A_TOKEN)
        self._require(sum(shared + len(prompt) / _MOST_CHARACTERS_A_TOKEN for prompt in rest) * _AGENT_RATES[0])

    def _act(self, call: Call) -> Reply:
        batch = self._batch
        assert batch, "the agent is asked only through the task's harness"
        self._require(_least(call, _AGENT_RATES))
        reply = self.models.act(call, batch.wait_for_turn)
        with self._lock:
            self._require(cost := _cost(reply, _AGENT_RATES))
            batch.costs.append(cost)
            batch.first_tokens = batch.first_tokens or reply.input_tokens
        return reply

    def _reflect(self, call: Call) -> Reply:
        with self._lock:
            self._require(_least(call, _REFLECTOR_RATES))
            self._asked[request := call.model_dump_json()] += 1
            repeat = self._asked[request]
        reply = self.models.reflect(call, self.reflector, self.lane, repeat)
        with self._lock:
            self._require(cost := _cost(reply, _REFLECTOR_RATES))
            self.on_reflector += cost
            self.reflections += 1
        return reply

    def _require(self, cost: float) -> None:
        with self._lock:
            under_way = sum(batch.costs) if (batch := self._batch) else 0
            if self.ran_out or (self.on_agent + self.on_reflector + under_way + cost) / 1e6 > self.dollars:
                self.ran_out = True
                raise OutOfBudget("dollars")


def _cost(reply: Reply, rates: tuple[int, int]) -> int:
    return reply.input_tokens * rates[0] + reply.output_tokens * rates[1]


def _least(call: Call, rates: tuple[int, int]) -> float:
    texts = [call.system, *(message.text for message in call.messages), *(tool.description for tool in call.tools)]
    return sum(map(len, texts)) / _MOST_CHARACTERS_A_TOKEN * rates[0]
