"""The sandbox's side. It performs one job, and reaches models only by asking the host."""

import importlib
import itertools
import os
import select
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import Any, BinaryIO

from budwood.models.calls import Call, Halt, OutOfBudget, Reply
from budwood.sandbox.keeper import hide_this_process
from budwood.sandbox.protocol import RELEASE, Answer, Job, Order, Output

JobClasses = Callable[[str], type[Job[Any]]]


class _Host:
    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._lock = threading.Lock()
        self._numbers = itertools.count(1)
        self._waiting: dict[int, Future[Reply]] = {}

    def listen(self) -> None:
        for line in self._incoming:
            answer = Answer.model_validate_json(line)
            if waiting := self._waiting.pop(answer.id, None):
                waiting.set_result(answer.reply)
        # The host is gone. Leaving at once is what takes the container away after a crash.
        os._exit(1)

    def send(self, output: Output) -> None:
        with self._lock:
            self._outgoing.write(output.model_dump_json().encode() + b"\n")
            self._outgoing.flush()

    def ask(self, call: Call) -> Reply:
        number = next(self._numbers)
        waiting: Future[Reply] = Future()
        self._waiting[number] = waiting
        self.send(Output(id=number, call=call))
        reply = waiting.result()
        if reply.failure == "budget":
            raise OutOfBudget(reply.text)
        return reply


def serve(job_class: JobClasses, likely_modules: Iterable[str]) -> None:
    """`job_class` gives the class that has a `job_name`. The `likely_modules` are loaded while no order has come."""
    hide_this_process()
    # The channel moves to private descriptors, so that neither a stray print nor a child process can write to it.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "true"
    for module in likely_modules:
        if not select.select([incoming], [], [], 0)[0]:
            importlib.import_module(module)
    if not (line := incoming.readline()):
        os._exit(0)
    order = Order.model_validate_json(line)
    host = _Host(incoming, outgoing)
    threading.Thread(target=host.listen, daemon=True).start()
    host.send(_perform(order, host, job_class))
    sys.stderr.flush()
    os._exit(0)


def _perform(order: Order, host: _Host, job_class: JobClasses) -> Output:
    if order.release != RELEASE:
        return Output(error=f"the image contains budwood {RELEASE}, not {order.release}; build it again")
    try:
        job = job_class(order.job_name).model_validate(order.job)
        return Output(result=job.perform(host.ask).model_dump(mode="json"))
    except OutOfBudget as halt:
        return Output(out_of=str(halt))
    except (Exception, Halt) as error:
        cause = error.__cause__ if isinstance(error, Halt) and error.__cause__ else error
        return Output(error=f"{type(cause).__name__}: {cause}")
