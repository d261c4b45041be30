"""One run's models, budget and sandbox, and the jobs that it performs with them."""

import contextlib
import functools
import math
import threading
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, TypeVar, get_args

from pydantic import ValidationError

from budwood.analysis.withheld import LEFT_OUT, FolderVault, Withheld
from budwood.base.errors import BudgetError, BudwoodError, CancelledError, ProviderError, SandboxError, describe_invalid
from budwood.base.markdown import code
from budwood.base.values import Value, digest
from budwood.catalog.catalog import Catalog
from budwood.config.settings import read_settings
from budwood.harnesses.agents.known import AGENTS
from budwood.harnesses.choosing import choose_harness
from budwood.harnesses.rollouts import Harness
from budwood.ledger.record import Run, Sacrifice
from budwood.ledger.store import Ledger
from budwood.models.broker import Broker
from budwood.models.budget import Budget, Usage
from budwood.models.calls import Call, Reply, Role
from budwood.models.choice import choose_models
from budwood.models.journal import pin
from budwood.models.model import connect
from budwood.models.prices import Price
from budwood.models.token_limits import TokenLimits
from budwood.pipeline.cap import cap_of
from budwood.pipeline.environment import Environment, Progress
from budwood.pipeline.fitting import Size
from budwood.sandbox.host import Conversation
from budwood.sandbox.protocol import Job, Order
from budwood.sandbox.standby import Standby

R = TypeVar("R", bound=Value)
CANCELLED = "The run was cancelled."


class _NoModel:
    label = "no model"
    room, concurrency = TokenLimits(1, 1, 1), 1
    price: Price | None = None

    def complete(self, call: Call, max_tokens: int, stop: threading.Event) -> Reply:
        raise ProviderError("A dry run asks no model.")


class RunContext:
    """Settings and cases come from `base`. Use it in a `with` block, so that no call outlives the run."""

    def __init__(self, environment: Environment, base: str, is_dry: bool = False) -> None:
        """A dry context can run a repository's commands, and has no model."""
        self.repository = environment.repository
        self.base = pin(environment.journal, "base", lambda: self.repository.resolve(base))
        self.time = datetime.fromisoformat(pin(environment.journal, "time", datetime.now(UTC).isoformat))
        tree = self.repository.tree(self.base, with_ignored=True)
        self.wished = self.settings = read_settings(tree)
        """`settings` become those of the plan, once it is fitted to the budget."""
        self.gave_up: tuple[Sacrifice, ...] = ()
        self._is_dry = is_dry
        sandbox = environment.sandbox.with_image(self.settings.image, environment.operator)
        if agent := AGENTS.get(self.settings.harness):
            sandbox = sandbox.for_agent(agent.name, agent.pinned, environment.operator)
        self.environment = replace(environment, sandbox=sandbox)
        self.catalog = Catalog(tree)
        self.budget = Budget.lower_of(environment.operator, self.settings.budget)
        self.withheld = Withheld(environment.vault or FolderVault(environment.operator.home / "trace-cases"))
        self._broker: Broker | None = None
        self._standby = Standby(sandbox, environment.run_id)
        self.interruption: BaseException | None = None
        """What cut the run short, if it still gave a result. The caller keeps that result, and then raises this."""
        self._ends_gently = False

    def __enter__(self) -> "RunContext":
        self.environment.sandbox.clear(self.environment.run_id)
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.closing(self._standby):
            if self._broker:
                self._broker.close()

    @functools.cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.repository).follow(self.base)

    @property
    def broker(self) -> Broker:
        """Set up the models on first use, which for a local one may mean a download."""
        if self._broker is None and self._is_dry:
            self._broker = Broker(dict.fromkeys(get_args(Role), _NoModel()), self.budget, self.environment.journal)
        if self._broker is None:
            operator = self.environment.operator
            names = choose_models(operator, self.settings)
            self._standby.prepare(math.ceil(self.budget.minutes * 60))
            providers = {name: connect(name, operator, self.say) for name in set(names.values())}
            models = {role: providers[name] for role, name in names.items()}
            self._broker = Broker(models, self.budget, self.environment.journal)
        return self._broker

    @functools.cached_property
    def harness(self) -> Harness:
        descriptions = {entry.artifact.name: entry.offer for entry in self.catalog.entries if entry.offer}
        harness = choose_harness(self.settings, self.broker.concurrency, descriptions, self.catalog.tree)
        harness = harness.model_copy(update={"may_run_code": self.environment.sandbox.runs_untrusted_code})
        if harness.real is None:
            return harness
        skills = [entry.version for entry in self.catalog.of_kind("skill") if entry.version]
        real = harness.real.for_run(self.broker.models["task"].label, self.environment.sandbox.agents_at_once, skills)
        return harness.model_copy(update={"real": real})

    @property
    def usage(self) -> Usage:
        return self._broker.meter.usage() if self._broker else Usage()

    def follow(self, size: Size) -> None:
        self.settings, self.gave_up = size.settings, size.gave_up

    def say(self, stage: str, done: int = 0, total: int = 0) -> None:
        self.environment.watch(Progress(stage, done, total, self.usage, self.budget.usd, self._cap))

    @functools.cached_property
    def _cap(self) -> str:
        return "" if self._is_dry else cap_of(self.environment.operator, self.wished)

    def perform(self, job: Job[R], result_type: type[R], stage: str, rollouts: int = 0) -> R:
        """Perform a job in a fresh sandbox, unless this run already has. `stage` and `rollouts` are for progress."""
        if self._ends_gently and self.interruption:
            raise BudgetError(CANCELLED)
        order = Order.of(job)
        name = digest(order.job_name, order.job)
        begun = self.broker.meter.usage().rollouts

        conversation: Conversation | None = None

        def in_sandbox() -> str:
            nonlocal conversation

            def tick() -> None:
                self.say(stage, min(rollouts, self.usage.rollouts - begun), rollouts)

            seconds = math.ceil(max(0, self.budget.minutes * 60 - self.broker.meter.seconds))
            with self._standby.start(seconds) as process:
                conversation = Conversation(process, self.broker, name)
                result = conversation.run(order, tick, job.gives_best_so_far)
            try:
                return result_type.model_validate(result).model_dump_json()
            except ValidationError as error:
                raise SandboxError(f"The sandbox's result is not valid: {code(describe_invalid(error))}.") from None

        try:
            return result_type.model_validate_json(pin(self.environment.journal, f"job:{name}", in_sandbox))
        except (BudwoodError, KeyboardInterrupt, OSError) as error:
            if self._ends_gently and isinstance(error, CancelledError | KeyboardInterrupt):
                self.interruption = error
                raise BudgetError(CANCELLED) from None
            failure = self._publishable(error, stage)
            with contextlib.suppress(ValidationError):
                best_so_far = result_type.model_validate(conversation and conversation.last_result)
                self.interruption = failure
                return best_so_far
            raise failure from None

    @contextlib.contextmanager
    def ending_gently(self) -> Iterator[None]:
        """Have a person's stop end each step as a spent budget would, so that finished steps keep their results."""
        self._ends_gently = True
        try:
            yield
        except BudgetError as error:
            raise self.interruption or error from None

    def stop_if_interrupted(self, run: Run) -> None:
        """Hand over what was measured before a person's stop, and then pass the stop on."""
        if self.interruption:
            self.environment.rescue(run)
            raise self.interruption

    def _publishable(self, error: BaseException, stage: str) -> BaseException:
        if isinstance(error, BudgetError):
            return BudgetError(f"{error.message} It was {stage}.", error.hint)
        if isinstance(error, ProviderError | SandboxError) and self.withheld.is_quoted_in(str(error)):
            culprit = "The model's provider" if isinstance(error, ProviderError) else "The sandbox"
            return type(error)(f"{culprit} failed. {LEFT_OUT}")
        return error

    def record(self, **fields: Any) -> Run:
        """Make the run's record from what it found and from how it was run."""
        broker = self._broker
        if unreadable := self.ledger.unreadable:
            fields["notes"] = (*fields.get("notes", ()), unreadable)
        return Run(
            id=self.environment.run_id,
            time=self.time,
            base=self.base,
            models={role: model.label for role, model in broker.models.items()} if broker else {},
            served_by=tuple(sorted(broker.served_by)) if broker else (),
            sandbox=self.environment.sandbox.kind,
            repeats=self.settings.repeats,
            gave_up=self.gave_up,
            usage=self.usage,
            **fields,
        )
