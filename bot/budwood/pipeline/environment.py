"""What a run is given by whoever starts it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from budwood.analysis.withheld import Vault
from budwood.base.values import new_run_id
from budwood.config.operator import Operator
from budwood.ledger.record import Run
from budwood.models.budget import Usage
from budwood.models.journal import Journal, MemoryJournal
from budwood.repository.git import Repository
from budwood.sandbox.launch import Sandbox


@dataclass(frozen=True)
class Progress:
    stage: str
    """What is going on, as Markdown that can follow "Running: "."""
    done: int = 0
    total: int = 0
    """In rollouts; 0 where the stage has no count."""
    usage: Usage = field(default_factory=Usage)
    budget_usd: float = 0
    cap: str = ""
    """A sentence that gives the most that the run may spend. It is empty for a run that asks no model."""


@dataclass(frozen=True)
class Environment:
    repository: Repository
    operator: Operator
    sandbox: Sandbox
    run_id: str = field(default_factory=new_run_id)
    journal: Journal = field(default_factory=MemoryJournal)
    """With the same id and journal, a run that was cut short goes on from where it was."""
    watch: Callable[[Progress], None] = lambda progress: None
    """Called several times a second. It may raise `CancelledError`."""
    vault: Vault | None = None
    """Where the cases go that may not go into git. By default it is inside the data folder."""
    rescue: Callable[[Run], None] = lambda run: None
    """Given the record of what was found or measured, just before an error or a person ends the run."""
