"""Jobs in a thread, which saves each test the seconds that a child process takes to import its libraries.

The host, the protocol and the jobs are the real ones. Once a run needs to run code, so is the sandbox.
"""

import contextlib
import io
import os
import threading
from types import SimpleNamespace

from budwood.models.calls import Reply
from budwood.sandbox import guest
from budwood.sandbox.launch import Sandbox
from budwood.sandbox.protocol import Answer, Order
from budwood.startup import job_class


class Jobs:
    def __init__(self, monkeypatch):
        self.orders = []
        """All that was sent into a thread."""
        self.in_threads = True
        start, require_code = Sandbox.start, Sandbox.require_code

        def start_anywhere(sandbox, *arguments, **options):
            return self._thread() if self.in_threads and not sandbox.engine else start(sandbox, *arguments, **options)

        def leave_threads(sandbox, what):
            self.in_threads = False
            require_code(sandbox, what)

        monkeypatch.setattr(Sandbox, "start", start_anywhere)
        monkeypatch.setattr(Sandbox, "require_code", leave_threads)

    def of(self, name):
        return [order.job for order in self.orders if order.job_name == name]

    @contextlib.contextmanager
    def _thread(self):
        (incoming, stdin), (stdout, outgoing) = _pipe(), _pipe()
        threading.Thread(target=self._serve, args=[incoming, outgoing], daemon=True).start()
        with contextlib.suppress(BrokenPipeError), stdin:
            yield SimpleNamespace(stdin=stdin, stdout=stdout, stderr=io.BytesIO())

    def _serve(self, incoming, outgoing):
        with contextlib.suppress(OSError, ValueError), outgoing:
            order = Order.model_validate_json(incoming.readline())
            self.orders.append(order)
            host = _Host(incoming, outgoing)
            threading.Thread(target=host.listen, daemon=True).start()
            host.send(guest._perform(order, host, job_class))


class _Host(guest._Host):
    def listen(self):
        with self._incoming:
            for answer in map(Answer.model_validate_json, self._incoming):
                if waiting := self._waiting.pop(answer.id, None):
                    waiting.set_result(answer.reply)
        # A thread cannot be killed, so its job is ended as a budget would end it.
        with self._lock, contextlib.suppress(OSError):
            self._outgoing.close()
        for waiting in list(self._waiting.values()):
            waiting.set_result(Reply(failure="budget", text="minutes"))


def _pipe():
    read, write = os.pipe()
    return os.fdopen(read, "rb"), os.fdopen(write, "wb")
