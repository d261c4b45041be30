"""What passes between the host and the sandbox: one JSON value a line, on standard input and output."""

from importlib.metadata import version
from typing import ClassVar, Generic, TypeVar

from pydantic import JsonValue

from budwood.base.values import Value
from budwood.models.calls import Ask, Call, Reply

MAX_LINE_BYTES = 64_000_000
RELEASE = version("budwood")

R = TypeVar("R", bound=Value)


class Job(Value, Generic[R]):
    """Work for the sandbox. Its fields are all that the sandbox is given."""

    job_name: ClassVar[str]
    """Names it to the sandbox and in a run's journal, so it stays the same when the class is moved or renamed."""
    gives_best_so_far: ClassVar[bool] = False
    """Whether it still has a result when its calls are refused half-way."""

    def perform(self, ask: Ask) -> R:
        """Do the work, inside the sandbox."""
        raise NotImplementedError


class Order(Value):
    """The first line in."""

    release: str
    job_name: str
    job: dict[str, JsonValue]

    @classmethod
    def of(cls, job: Job[R]) -> "Order":
        return cls(release=RELEASE, job_name=job.job_name, job=job.model_dump(mode="json"))


class Answer(Value):
    """Every later line in."""

    id: int
    reply: Reply


class Output(Value):
    """A line out: a numbered call, or at last the result or the reason that there is none."""

    id: int = 0
    call: Call | None = None
    result: dict[str, JsonValue] | None = None
    error: str | None = None
    out_of: str | None = None
