"""The host's side of one job: it passes model calls to the broker and trusts nothing that comes out."""

import contextlib
import queue
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable

from pydantic import JsonValue, ValidationError

from budwood.base.errors import BudgetError, CancelledError, ProviderError, SandboxError, SandboxKilledError
from budwood.base.markdown import code
from budwood.base.numbers import dollars
from budwood.base.values import Value
from budwood.models.broker import Broker
from budwood.models.calls import Call, Reply
from budwood.models.meter import Meter
from budwood.sandbox.protocol import MAX_LINE_BYTES, Answer, Order, Output

_TICK_SECONDS = 0.2
_WIND_DOWN_SECONDS = 3
_MAX_CALLS_WAITING = 256
_KILLED = (137, -9)


class Conversation:
    """Lasts from a job's order to its result. Every thread is a daemon, so a hung call holds up nothing."""

    def __init__(self, process: "subprocess.Popen[bytes]", broker: Broker, job_name: str) -> None:
        self._process, self._broker, self._job_name = process, broker, job_name
        self._events: queue.Queue[bytes | Exception] = queue.Queue(_MAX_CALLS_WAITING)
        self._errors: deque[bytes] = deque(maxlen=4)
        self._waiting: set[int] = set()
        self._slots = threading.Semaphore(broker.concurrency)
        self._writing = threading.Lock()
        self._over = self._is_refusing = self._was_called = False
        self.last_result: dict[str, JsonValue] | None = None

    def run(self, order: Order, tick: Callable[[], None], winds_down: bool = False) -> dict[str, JsonValue]:
        """Give the job's result. `tick` is called several times a second, and may raise to end the job.

        A job that `winds_down` is first asked for what it has, which is then in `last_result`.
        """
        for work in (self._read_output, self._read_errors, lambda: self._send(order)):
            threading.Thread(target=work, daemon=True).start()
        try:
            while True:
                tick()
                self._keep_time()
                if (result := self._next_result()) is not None:
                    return result
        except (CancelledError, KeyboardInterrupt, OSError, ProviderError):
            if winds_down and self._was_called:
                self._wind_down()
            raise
        finally:
            self._over = True

    def _next_result(self) -> dict[str, JsonValue] | None:
        with contextlib.suppress(queue.Empty):
            return self._handle(self._events.get(timeout=_TICK_SECONDS))
        return None

    def _wind_down(self) -> None:
        self._is_refusing, deadline = True, time.monotonic() + _WIND_DOWN_SECONDS
        with contextlib.suppress(BudgetError, SandboxError):
            while self.last_result is None and time.monotonic() < deadline:
                self._refuse_waiting_calls()
                with contextlib.suppress(OSError, ProviderError):
                    self.last_result = self._next_result()

    def _refuse_waiting_calls(self) -> None:
        for number in list(self._waiting):
            self._waiting.discard(number)
            answer = Answer(id=number, reply=Reply(failure="budget", text="minutes"))
            threading.Thread(target=self._send, args=[answer], daemon=True).start()

    def _keep_time(self) -> None:
        meter = self._broker.meter
        if meter.seconds >= meter.budget.minutes * 60:
            raise _out_of("minutes")
        if meter.out_of_time():
            self._refuse_waiting_calls()

    def _handle(self, event: bytes | Exception) -> dict[str, JsonValue] | None:
        if isinstance(event, Exception):
            raise event
        if not event:
            raise self._died()
        try:
            output = Output.model_validate_json(event)
        except ValidationError:
            raise SandboxError("The sandbox wrote something other than a result.", "Build its image again.") from None
        if output.out_of == "dollars":
            raise _out_of_dollars(self._broker.meter)
        if output.out_of is not None:
            raise _out_of(output.out_of)
        if output.error is not None or len(self._waiting) >= _MAX_CALLS_WAITING:
            raise SandboxError(f"The job failed in the sandbox: {code(output.error or 'too many calls', 400)}.")
        if output.call is not None:
            self._was_called = True
            self._waiting.add(output.id)
            threading.Thread(target=self._answer, args=[output.id, output.call], daemon=True).start()
        return output.result

    def _answer(self, number: int, call: Call) -> None:
        try:
            with self._slots:
                if self._over or self._is_refusing or number not in self._waiting:
                    return
                reply = self._broker.answer(self._job_name, call)
        except Exception as error:
            self._is_refusing = True
            self._events.put(error)
        else:
            self._waiting.discard(number)
            self._send(Answer(id=number, reply=reply))

    def _send(self, message: Value) -> None:
        assert self._process.stdin is not None
        with self._writing, contextlib.suppress(OSError, ValueError):
            self._process.stdin.write(message.model_dump_json().encode() + b"\n")
            self._process.stdin.flush()

    def _read_output(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as output:
            while (line := output.readline(MAX_LINE_BYTES)) and not self._over:
                self._events.put(line)
        if not self._over:
            self._events.put(b"")

    def _read_errors(self) -> None:
        assert self._process.stderr is not None
        with self._process.stderr as errors:
            while line := errors.readline(1000):
                self._errors.append(line)

    def _died(self) -> SandboxError:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        if self._process.returncode in _KILLED:
            return SandboxKilledError(
                "The sandbox was killed, most likely for using too much memory.", "Raise `BUDWOOD_SANDBOX_MEMORY_MB`."
            )
        said = b"".join(self._errors).decode(errors="replace")[-400:]
        return SandboxError(f"The sandbox ended with status {self._process.returncode}: {code(said, 400)}.")


def _out_of_dollars(meter: Meter) -> BudgetError:
    spent = f"The run spent {dollars(meter.usage().usd or 0)} of its {dollars(meter.budget.usd)}"
    rest = "was kept for measuring" if meter.kept_usd() else "might not have paid for its next call"
    return BudgetError(f"{spent}, and the rest {rest}.", "Raise `budget.usd` or the operator's limit, and try again.")


def _out_of(budget: str) -> BudgetError:
    unit = budget if budget in ("rollouts", "tokens", "minutes") else "money or time"
    setting = f"`budget.{unit}` or the operator's limit" if unit == budget else "the budget"
    return BudgetError(f"The run used up its {unit} before it was measured.", f"Raise {setting}, and try again.")
