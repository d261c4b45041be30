"""What budwood needs of a model, and how to get one."""

import threading
from collections.abc import Callable
from typing import Protocol

from budwood.config.operator import Operator
from budwood.models.calls import Call, Reply
from budwood.models.prices import Price
from budwood.models.token_limits import TokenLimits


class Model(Protocol):
    label: str
    price: Price | None
    room: TokenLimits
    concurrency: int

    def complete(self, call: Call, max_tokens: int, stop: threading.Event) -> Reply:
        """Answer a call. An error that no other call would escape raises `ProviderError`; others are in the reply."""


def connect(name: str, operator: Operator, say: Callable[[str], None]) -> Model:
    from budwood.models.provider import Provider  # It imports DSPy, which takes seconds.

    return Provider(name, operator, say)
