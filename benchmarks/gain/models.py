"""The agent and the reflector, each at its own address. Every reply is kept, so that a run can resume."""

import threading
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from progress import say

from budwood.base.errors import ProviderError
from budwood.base.values import digest
from budwood.config.operator import Operator
from budwood.models.calls import Call, Halt, Reply
from budwood.models.provider import Provider

_PATIENCE_SECONDS = 6 * 3600


def keep(path: Path, text: str) -> None:
    """Write a file whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{uuid.uuid4().hex}.draft")
    draft.write_bytes(text.encode())
    draft.replace(path)


def lane_of(arm: str, seed: int) -> str:
    """Name a conversation with the reflector, without telling it whose that is."""
    return digest(arm, seed)[:6]


@dataclass
class Models:
    folder: Path
    agent: str
    agent_url: str | None
    agent_reply_tokens: int
    reflector_url: str | None
    """With no address, a model is found as budwood finds it."""

    def __post_init__(self) -> None:
        self.stop = threading.Event()
        place = {"api_base": self.agent_url, "api_key": None} if self.agent_url else {}
        self._agent = Provider(self.agent, Operator(temperature=0, **place), say)
        self._reflectors: dict[str, Provider] = {}
        self._lock = threading.Lock()

    def act(self, call: Call, wait_for_turn: Callable[[], None]) -> Reply:
        """The agent answers a call once, whoever asks. A reply that is cut off is not asked for again."""
        tokens = min(call.max_tokens or self.agent_reply_tokens, self.agent_reply_tokens)
        path = self.folder / "replies" / "agent" / digest(self.agent, tokens, call.model_dump(exclude_defaults=True))
        if not path.exists():
            wait_for_turn()
        return self._answer(path, self._agent, call, tokens)

    def reflect(self, call: Call, model: str, lane: str, repeat: int) -> Reply:
        """Each lane has replies of its own, and so has each repeat of a request within one run."""
        name = model.replace("{lane}", lane)
        with self._lock:
            if name not in self._reflectors:
                place = {"api_base": self.reflector_url} if self.reflector_url else {}
                operator = Operator(reflection_model=name, model_timeout_seconds=_PATIENCE_SECONDS, **place)
                self._reflectors[name] = Provider(name, operator, say)
        provider = self._reflectors[name]
        path = self.folder / "replies" / lane / digest(model, repeat, call.model_dump(exclude_defaults=True))
        if not path.exists():
            say(f"Waiting for {name}.")
        return self._answer(path, provider, call, call.max_tokens or provider.room.for_role(call.role))

    def _answer(self, path: Path, provider: Provider, call: Call, tokens: int) -> Reply:
        if self.stop.is_set():
            raise Halt("It was stopped.")
        if not path.exists():
            try:
                reply = provider.complete(call, tokens, self.stop)
            except ProviderError as error:  # The peers would swallow it, and be scored as if they had run.
                raise Halt(str(error)) from error
            if reply.failure == "unavailable":
                raise Halt(f"The provider of {provider.label} failed: {reply.text}")
            keep(path, reply.model_dump_json(exclude_defaults=True))
        return Reply.model_validate_json(path.read_bytes())
