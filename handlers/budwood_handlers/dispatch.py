"""From a delivery to the handlers of its event."""

import typing
from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

from budwood.base.values import Value
from budwood_handlers.github.events import Event, Repo
from budwood_handlers.jobs.tasks import Context, Task

Handler = TypeVar("Handler", bound=Callable[[Any, Context], None])

_handlers: defaultdict[tuple[str, str | None], list[tuple[type[Event], Callable[[Any, Context], None]]]]
_handlers = defaultdict(list)


def on(event: str, *actions: str) -> Callable[[Handler], Handler]:
    """Register `handler(event, context)`. The annotation of `event` says which fields of the payload it reads.

    A handler checks, queues a task and returns. It may be called twice for an event, or late, or out of order.
    """

    def register(handler: Handler) -> Handler:
        for action in actions or [None]:
            _handlers[event, action].append((typing.get_type_hints(handler)["event"], handler))
        return handler

    return register


class _Reference(Value):
    id: int
    full_name: str = ""


class Envelope(Value):
    """What any payload says about where it comes from."""

    action: str | None = None
    installation: _Reference | None = None
    repository: _Reference | None = None

    @property
    def repo(self) -> Repo | None:
        if self.repository is None or self.installation is None:
            return None
        return Repo(id=self.repository.id, full_name=self.repository.full_name, installation=self.installation.id)


class Deliver(Task):
    kind = "delivery"

    event: str
    action: str | None
    payload: str

    def perform(self, context: Context) -> None:
        for shape, handler in _handlers.get((self.event, self.action), ()):
            handler(shape.model_validate_json(self.payload), context)
