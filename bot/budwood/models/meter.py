"""The running count of what a run has spent, and what is left.

The budget is a hard cap, so it is held against the most that each call could cost. What a search keeps for the final
measurement is a forecast, so it is held against what calls are likely to cost.
"""

import time
from collections import defaultdict
from dataclasses import dataclass, field, replace
from statistics import fmean

from budwood.models.budget import Budget, Reserve, Usage
from budwood.models.calls import Reply, Role
from budwood.models.prices import Price

MARGIN = 1.15
"""The final measurement may cost this much more than the search's own rollouts suggest."""
_TIME_MARGIN = 1.5
_ROLLOUTS_TO_TIME = 4
_ROLLOUTS_TO_PRICE = 8
_REPLIES_TO_SIZE = 4
_SHORTEST_REPLY_TOKENS = 16
_SHORTEST_RATION_TOKENS = 1024
_BYTES_A_TOKEN = 4


@dataclass(frozen=True)
class Claim:
    """A call that wants to be made."""

    role: Role
    rollout: str
    prompt_bytes: int
    most_input_tokens: int
    max_tokens: int
    price: Price | None
    """That of the role's own model."""

    def most_usd(self, reply_tokens: int) -> float:
        """At worst, the cache is missed and the whole prompt is written to it."""
        if self.price is None:
            return 0
        tokens = self.most_input_tokens
        return max(self.price.of(tokens, reply_tokens), self.price.of(tokens, reply_tokens, cache_write_tokens=tokens))


@dataclass(frozen=True)
class Grant:
    """Leave to make one call. `limited_by` names the budget that shortened or refused the reply."""

    max_tokens: int
    tokens: int = 0
    usd: float = 0
    limited_by: str = ""
    likely_usd: float = 0
    rollout: str = ""
    is_rationed: bool = False
    """The reply has a lower token limit than it could have alone, so that other calls can run beside it."""

    @property
    def refused(self) -> bool:
        return bool(self.limited_by) and self.max_tokens < _SHORTEST_REPLY_TOKENS


@dataclass
class _Stage:
    rollouts: set[str] = field(default_factory=set)
    tokens: int = 0


class Meter:
    """Not safe for threads; the broker holds a lock around it."""

    def __init__(self, budget: Budget, concurrency: int) -> None:
        self.budget = budget
        self.reserve: Reserve | None = None
        """Set while the run is searching."""
        self.held: list[Grant] = []
        self._concurrency = concurrency
        self._started = time.monotonic()
        self._search, self._measurement = _Stage(), _Stage()
        self._search_tokens = self._usd = self._rollout_seconds = self._highest_write_usd = 0.0
        self._unpriced = False
        self._unpriced_tokens = 0.0
        """Those used outside the search, which has a count of its own."""
        self._timed: set[str] = set()
        self._timed_from = self._untimed_seconds = 0.0
        self._rollout_usd: defaultdict[str, float] = defaultdict(float)
        self._written: defaultdict[str, int] = defaultdict(int)
        self._wrote_cache: set[str] = set()
        self._call_usd: defaultdict[Role, list[float]] = defaultdict(list)
        self._reply_tokens: defaultdict[Role, list[int]] = defaultdict(list)

    def usage(self, searching: bool | None = None) -> Usage:
        """Give the whole run's usage, or the rollouts and tokens of the search or of the measurement alone."""
        stages = (self._search, self._measurement) if searching is None else (self._stage(searching),)
        return Usage(
            rollouts=sum(len(stage.rollouts) for stage in stages),
            tokens=sum(stage.tokens for stage in stages),
            usd=None if self._unpriced else self._usd,
            seconds=round(self.seconds, 1),
        )

    def _stage(self, searching: bool) -> _Stage:
        return self._search if searching else self._measurement

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def out_of_time(self) -> bool:
        kept = 0.0
        if self.reserve:
            done = len(self._search.rollouts)
            each = self._rollout_seconds / done / self._concurrency if done >= _ROLLOUTS_TO_TIME else 0
            kept = self.reserve.seconds + self.reserve.rollouts * max(each, self._seen_pace()) * _TIME_MARGIN
        return self.seconds + kept >= self.budget.minutes * 60

    def mean_reply_tokens(self) -> float | None:
        """Give what the agent writes in one rollout, over however many calls."""
        return fmean(self._written.values()) if self._written else None

    def kept_usd(self) -> float:
        """Give what the search must leave unspent: the forecast, until enough rollouts have shown how far off it is."""
        if self.reserve is None or not self.reserve.rollouts:
            return 0
        untypical = self._wrote_cache | {grant.rollout for grant in self.held}
        seen = [usd for rollout, usd in self._rollout_usd.items() if rollout not in untypical]
        if len(seen) < _ROLLOUTS_TO_PRICE:
            return self.reserve.rollouts * self.reserve.usd_per_rollout
        each = fmean(seen)
        if self.reserve.usd_per_search_rollout:  # Such a forecast has counted the writes to the cache.
            each *= self.reserve.usd_per_rollout / self.reserve.usd_per_search_rollout
            return self.reserve.rollouts * each * MARGIN
        # Each of the two versions may have to write its prompt to the cache again.
        return self.reserve.rollouts * each * MARGIN + 2 * self._highest_write_usd

    def offer(self, claim: Claim, may_ration: bool) -> Grant:
        """Work out how long a reply can be afforded even if every call under way costs its most."""
        if self.out_of_time():
            return Grant(0, limited_by="minutes")
        wanted = self._ration(claim) if may_ration else claim.max_tokens
        room = {"": float(wanted)}
        if self.reserve:
            begun = self._search.rollouts
            if claim.rollout and claim.rollout not in begun and len(begun) >= self.budget.rollouts:
                return Grant(0, limited_by="rollouts")
            held = sum(grant.tokens for grant in self.held)
            room["tokens"] = self.budget.tokens - self._search_tokens - held - claim.most_input_tokens
        elif claim.price is None:
            held = sum(grant.tokens for grant in self.held)
            room["tokens"] = self.budget.unpriced_tokens - self._unpriced_tokens - held - claim.most_input_tokens
        if claim.price and claim.price.of(1, 1):
            room["dollars"] = self._affordable_tokens(claim, claim.price)
        limit = min(room, key=room.__getitem__)
        reply_tokens = max(0, int(room[limit]))
        grant = Grant(reply_tokens, claim.most_input_tokens + reply_tokens, claim.most_usd(reply_tokens), limit)
        is_rationed = not limit and wanted < claim.max_tokens
        return replace(grant, likely_usd=self._likely_usd(claim), rollout=claim.rollout, is_rationed=is_rationed)

    def begin(self, rollout: str, searching: bool) -> None:
        if rollout:
            self._stage(searching).rollouts.add(rollout)
        if rollout and self.reserve and self.reserve.runs_code:
            self._timed_from = self._timed_from if self._timed else self.seconds
            self._timed.add(rollout)

    def charge(self, role: Role, rollout: str, reply: Reply, searching: bool, wrote_cache: bool) -> None:
        """`wrote_cache` marks the first call with a long prompt, which costs far more than those after it."""
        self.begin(rollout, searching)
        usd = reply.usd or 0
        self._stage(searching).tokens += reply.input_tokens + reply.output_tokens
        if searching:
            self._search_tokens += reply.counted_tokens
        elif reply.usd is None:
            self._unpriced_tokens += reply.counted_tokens
        self._usd += usd
        self._unpriced |= reply.usd is None and reply.input_tokens > 0
        if rollout and searching:
            self._rollout_seconds += reply.seconds
        elif self._timed:
            self._untimed_seconds += reply.seconds
        if not reply.input_tokens:  # A call that failed says nothing of what calls cost.
            return
        self._reply_tokens[role].append(reply.output_tokens)
        if role == "task" and rollout:
            self._written[rollout] += reply.output_tokens
        if not wrote_cache:
            self._call_usd[role].append(usd)
        if rollout and searching:
            self._rollout_usd[rollout] += usd
            if wrote_cache:
                self._wrote_cache.add(rollout)
                self._highest_write_usd = max(self._highest_write_usd, usd)

    def _seen_pace(self) -> float:
        """Give the seconds that have passed for each rollout that runs code, however many really ran at once."""
        if len(self._timed) < _ROLLOUTS_TO_TIME:
            return 0
        return (self.seconds - self._timed_from - self._untimed_seconds) / len(self._timed)

    def _unheld_usd(self) -> float:
        return self.budget.usd - self._usd - sum(grant.usd for grant in self.held)

    def _affordable_tokens(self, claim: Claim, price: Price) -> float:
        for_reply = self._unheld_usd() - claim.most_usd(0)
        if kept := self.kept_usd():
            spare = self.budget.usd - self._usd - kept - sum(grant.likely_usd for grant in self.held)
            if spare < self._likely_usd(claim):
                return 0
            # No one reply, however long, may take what is kept.
            for_reply = min(for_reply, spare)
        return for_reply / (price.usd_per_output_token or 1e-15)

    def _likely_usd(self, claim: Claim) -> float:
        if seen := self._call_usd[claim.role]:
            return fmean(seen)
        return claim.price.of(claim.prompt_bytes / _BYTES_A_TOKEN, 0) if claim.price else 0

    def _ration(self, claim: Claim) -> int:
        """When money is too short for every call to hold its longest reply, allow twice the longest seen so far."""
        seen, free_places = self._reply_tokens[claim.role], max(1, self._concurrency - len(self.held))
        is_short = self._unheld_usd() < free_places * claim.most_usd(claim.max_tokens)
        if not is_short or self._concurrency == 1 or len(seen) < _REPLIES_TO_SIZE:
            return claim.max_tokens
        return min(claim.max_tokens, max(_SHORTEST_RATION_TOKENS, 2 * max(seen)))
