"""The host's side of every model call. It keeps the key, enforces the budget and journals each reply."""

import functools
import threading
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from budwood.base.errors import ProviderError
from budwood.base.markdown import code
from budwood.base.secrets.scan import mask_secrets
from budwood.base.values import Value, digest
from budwood.models.budget import Budget
from budwood.models.caching import Warmer, opening_of
from budwood.models.calls import Call, Reply, Role
from budwood.models.journal import Journal
from budwood.models.meter import Claim, Grant, Meter
from budwood.models.model import Model
from budwood.models.token_limits import needs_more_tokens, without_blame

_FAILURES_IN_A_ROW = 12
_FAILURES_BEFORE_ANY_ANSWER = 4
_FRAMING_TOKENS = 32
_PREFIX = "call:"
_RATIONED = ":rationed"
_LONGER = ":longer"
_NEVER_MASKED = ("state", "thoughts", "images")
_IMAGE_TOKENS = 3000

_masked = functools.lru_cache(maxsize=2048)(mask_secrets)
_masking = threading.Lock()
"""Calls that start together share a long prompt. Taking turns, only the first has to search it."""


def _mask_all(value: Any) -> Any:
    """Mask every text in a call, except images, and the state that a provider gave and wants back unchanged."""
    if isinstance(value, dict):
        return {
            key: item if key in _NEVER_MASKED and isinstance(item, tuple) else _mask_all(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_mask_all(item) for item in value]
    return _masked(value) if isinstance(value, str) else value


def _size(call: Call, fields: set[str] | None = None) -> int:
    """No token is shorter than a byte, so this is the most tokens that these fields of a call can have."""
    size = len(call.model_dump_json(include=fields, exclude_defaults=True).encode()) + _FRAMING_TOKENS
    return size + sum(_IMAGE_TOKENS - len(image.jpeg) for message in call.messages for image in message.images)


class _Paid(Value):
    rollout: str
    searching: bool
    reply: Reply
    role: Role = "task"
    wrote_cache: bool = False


def paid_replies(journal: Journal) -> list[Reply]:
    """List the replies that a run has paid for, however it ended."""
    entries = journal.entries().items()
    return [_Paid.model_validate_json(value).reply for key, value in entries if key.startswith(_PREFIX)]


class Broker:
    def __init__(self, models: Mapping[Role, Model], budget: Budget, journal: Journal) -> None:
        self.models = models
        self.concurrency = models["task"].concurrency
        self.meter = Meter(budget, self.concurrency)
        self.served_by: set[str] = set()
        self.masked_a_secret = False
        self.last_failure = ""
        self._journal = journal
        self._turn = threading.Condition()
        self._stop = threading.Event()
        self._warmer = Warmer()
        self._asked: Counter[str] = Counter()
        self._failures: Counter[Role] = Counter()
        self._answered: set[Role] = set()
        self._room = {role: model.room.for_role(role) for role, model in models.items()}
        """It grows once a reply has needed more and come to an end."""
        self._answered_under: defaultdict[str, set[str]] = defaultdict(set)
        self._hidden_tokens = 0
        self._opening_tokens: dict[str, int] = {}
        """The most tokens that a system prompt and its tools can have, by what the provider has counted."""
        entries = journal.entries().items()
        self._paid = {key: _Paid.model_validate_json(value) for key, value in entries if key.startswith(_PREFIX)}
        self._cut_off_before = {
            key.removeprefix(_PREFIX).partition(":")[0]
            for key, paid in self._paid.items()
            if paid.reply.failure == "cut_off"
        }
        for paid in self._paid.values():
            self.meter.charge(paid.role, paid.rollout, paid.reply, paid.searching, paid.wrote_cache)
            self.served_by.update(filter(None, [paid.reply.served_by]))

    def close(self) -> None:
        """Send nothing more, and stop waiting to retry."""
        self._stop.set()

    def answer(self, job: str, call: Call) -> Reply:
        """Answer one call of a job, from the journal if an earlier life of this run already paid for it."""
        call, room = self._without_secrets(call), self.models[call.role].room
        name, most = digest(job, call.model_dump()), room.more_than(room.for_role(call.role))
        # A reply that the journal contains may have been cut off before the token limit grew.
        tokens = room.for_role(call.role) if name in self._cut_off_before else self._room[call.role]
        reply = self._answer(job, name, call, tokens)
        if tokens < most and needs_more_tokens(call, reply, tokens):
            reply, tokens = self._answer(job, name + _LONGER, call, most), most
            if reply.failure is None:
                self._room[call.role] = most
        return without_blame(call, reply, tokens, room)

    def _answer(self, job: str, name: str, call: Call, tokens: int) -> Reply:
        wanted = min(call.max_tokens or tokens, tokens)
        rollout = call.rollout and f"{job[:12]}:{call.rollout}"
        with self._turn:
            self._asked[name] += 1
            key = f"{_PREFIX}{name}:{self._asked[name]}"
            if key in self._paid:
                return self._paid.pop(key).reply
        price = self.models[call.role].price
        with self._warmer.turn(call, caches=price is not None and price.caches) as writes_cache:
            reply = None
            if key + _RATIONED not in self._paid:
                reply = self._pay_for(call, key, rollout, wanted, writes_cache, may_ration=not name.endswith(_LONGER))
            reply = reply or self._pay_for(call, key, rollout, wanted, writes_cache, may_ration=False)
        assert reply is not None
        return reply

    def _pay_for(
        self, call: Call, key: str, rollout: str, wanted: int, writes_cache: bool, may_ration: bool
    ) -> Reply | None:
        """Make the call, or give None if its ration cut the reply off and it needs the full token limit."""
        opening = opening_of(call)
        with self._turn:
            searching = self.meter.reserve is not None
            grant = self._admit(call, rollout, opening, wanted, may_ration)
            if grant.refused or self._stop.is_set():
                return Reply(failure="budget", text=grant.limited_by)
            self.meter.begin(rollout, searching)
            self.meter.held.append(grant)
        reply = Reply(failure="unavailable")
        try:
            reply = self.models[call.role].complete(call, grant.max_tokens, self._stop)
            was_rationed = reply.failure == "cut_off" and grant.is_rationed
            if reply.failure == "cut_off" and grant.limited_by:
                reply = reply.model_copy(update={"failure": "budget", "text": grant.limited_by})
            if reply.failure != "unavailable":
                paid = _Paid(
                    role=call.role, rollout=rollout, searching=searching, wrote_cache=writes_cache, reply=reply
                )
                self._journal.write(key + _RATIONED if was_rationed else key, paid.model_dump_json())
        finally:
            with self._turn:
                self.meter.held.remove(grant)
                self.meter.charge(call.role, rollout, reply, searching, writes_cache)
                self._learn_size(call, opening, reply.input_tokens)
                self._turn.notify_all()
        if searching or not self._fails_for_one_version(call, opening, reply):
            self._watch_health(call.role, reply)
        return None if was_rationed else reply

    def _admit(self, call: Call, rollout: str, opening: str, wanted: int, may_ration: bool) -> Grant:
        model = self.models[call.role]
        whole, messages = _size(call), _size(call, {"messages"})
        while True:
            most_input = whole + self._hidden_tokens
            if opening in self._opening_tokens:
                most_input = min(most_input, self._opening_tokens[opening] + messages)
            grant = self.meter.offer(Claim(call.role, rollout, whole, most_input, wanted, model.price), may_ration)
            if grant.limited_by not in ("tokens", "dollars") or not self.meter.held:
                return grant
            self._turn.wait()

    def _learn_size(self, call: Call, opening: str, input_tokens: int) -> None:
        # Some endpoints add a prompt of their own, and charge for it.
        self._hidden_tokens = max(self._hidden_tokens, input_tokens - _size(call))
        if input_tokens:
            self._opening_tokens[opening] = min(input_tokens, self._opening_tokens.get(opening, input_tokens))

    def _without_secrets(self, call: Call) -> Call:
        with _masking:
            safe = Call.model_validate(_mask_all(call.model_dump()))
        self.masked_a_secret |= safe != call and call.role == "task"
        return safe

    def _fails_for_one_version(self, call: Call, opening: str, reply: Reply) -> bool:
        """A request that has been answered only under another text may be failing for this text's sake."""
        with self._turn:
            answered_under = self._answered_under[digest(call.role, [message.text for message in call.messages[:1]])]
            if reply.failure != "unavailable":
                answered_under.add(opening)
            return bool(answered_under) and opening not in answered_under

    def _watch_health(self, role: Role, reply: Reply) -> None:
        with self._turn:
            if reply.failure != "unavailable":
                self._failures[role] = 0
                self._answered.add(role)
                self.served_by.update(filter(None, [reply.served_by]))
                return
            self._failures[role] += 1
            self.last_failure = reply.text
            if self._failures[role] >= (_FAILURES_IN_A_ROW if role in self._answered else _FAILURES_BEFORE_ANY_ANSWER):
                raise ProviderError(
                    f"The provider of {code(self.models[role].label)} failed {self._failures[role]} calls in a row: "
                    f"{code(reply.text, 300)}.",
                    "Check that it is up and that `BUDWOOD_API_BASE` is right, then try again.",
                )
