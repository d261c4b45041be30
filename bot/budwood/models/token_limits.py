"""How long a reply may be, and whose doing it is when one is cut off."""

import json
import zlib
from dataclasses import dataclass
from typing import Any

from budwood.config.operator import Operator
from budwood.models.calls import Call, Reply, Role
from budwood.models.local import server
from budwood.models.prices import listing
from budwood.models.route import is_local

_PLAIN_TOKENS, _THINKING_TOKENS, _MOST_TOKENS = 8192, 32_000, 64_000
_UNLISTED_WRITING_TOKENS = 16_384
_GROWTH = 4
_TAIL_BYTES = 2000
_LOOP_SHARE = 0.1
"""Prose and code pack to about a third of their size, and a passage that is said over and over to far less."""


@dataclass(frozen=True)
class TokenLimits:
    """The tokens that a reply may have, its thinking included."""

    reply: int
    writing: int
    """For the reflection role, which writes whole skills and many cases in one reply."""
    most: int
    """For a reply that was cut off and is asked for again."""

    @classmethod
    def of(cls, name: str, operator: Operator) -> "TokenLimits":
        if tokens := operator.max_reply_tokens:
            return cls(tokens, tokens, tokens)
        if is_local(name):
            return cls(server.REPLY_TOKENS, server.REPLY_TOKENS, server.MOST_REPLY_TOKENS)
        listed = listing(name, operator)
        most = min(_MOST_TOKENS, int(listed.get("max_output_tokens") or _MOST_TOKENS))
        thinks = _thinks(name, listed, operator)
        writing = _THINKING_TOKENS if thinks or "max_output_tokens" in listed else _UNLISTED_WRITING_TOKENS
        return cls(min(most, _THINKING_TOKENS if thinks else _PLAIN_TOKENS), min(most, writing), most)

    def for_role(self, role: Role) -> int:
        return self.writing if role == "reflection" else self.reply

    def more_than(self, tokens: int) -> int:
        return min(self.most, tokens * _GROWTH)


def _thinks(name: str, listed: dict[str, Any], operator: Operator) -> bool:
    if operator.reasoning_effort:
        return operator.reasoning_effort != "off"
    # Older Claude models think only when they are asked to.
    return bool(listed.get("supports_adaptive_thinking" if "claude" in name else "supports_reasoning"))


def needs_more_tokens(call: Call, reply: Reply, tokens: int) -> bool:
    """Tell whether our limit of so many tokens cut off a reply that might have ended well."""
    if reply.failure != "cut_off" or (call.max_tokens and call.max_tokens <= tokens):
        return False
    if not _written(reply):
        return True
    # The other roles ask for less when a reply is too long, and a choice of tool shows in the first words.
    return call.role == "task" and not call.choosing and not _loops(reply)


def without_blame(call: Call, reply: Reply, tokens: int, room: TokenLimits) -> Reply:
    """Leave unscored an agent's reply that our limit cut off. One that loops, or outruns any token limit, is lost."""
    never_ends = _written(reply) and tokens > room.reply
    if call.role != "task" or never_ends or not needs_more_tokens(call, reply, tokens):
        return reply
    cause = (
        f"The reply was cut off at {tokens:,} tokens{'' if _written(reply) else ', while the model was thinking'}. "
        "Raise `BUDWOOD_MAX_REPLY_TOKENS`, or lower `BUDWOOD_REASONING_EFFORT`."
    )
    # Thinking that outruns even the higher token limit on one version only may be the text's doing.
    return reply.model_copy(update={"failure": "unavailable", "text": cause, "lacked_room": tokens <= room.reply})


def _written(reply: Reply) -> bytes:
    return (reply.text.strip() + "".join(json.dumps(call.args) for call in reply.tool_calls)).encode()


def _loops(reply: Reply) -> bool:
    tail = _written(reply)[-_TAIL_BYTES:]
    return len(zlib.compress(tail)) < _LOOP_SHARE * len(tail)
