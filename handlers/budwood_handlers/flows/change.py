"""What merging a pull request would change, and whether the ledger has measured that already."""

from dataclasses import dataclass

from budwood.base.errors import InputError
from budwood.catalog.catalog import Catalog
from budwood.config.settings import PATHS, read_settings, settings_path
from budwood.ledger.record import Run
from budwood.ledger.store import Ledger
from budwood.pipeline.authored import fingerprints
from budwood.pipeline.compare import changed_artifacts, notes_on
from budwood.pipeline.proposals import Standing, standing, trial_merge
from budwood.repository.git import ConflictError, Repository
from budwood.repository.tree import Tree
from budwood_handlers.flows.ours import fetch_head, proposal_in
from budwood_handlers.github.pulls import PullState
from budwood_handlers.jobs.tasks import Context


@dataclass(frozen=True)
class Change:
    pull: PullState
    own: Standing | None
    """Set when it is budwood's proposal."""
    trial: str | None
    """The default branch with the change on it. None when they conflict."""
    conflict: str
    touches_artifacts: bool
    notes: tuple[str, ...]
    measured: Run | None
    earlier: Run | None
    """The run whose result stands if no new one can be had."""
    broken_settings: tuple[str, InputError] | None
    """The settings file and its fault, if the change touches that file and leaves it unusable."""


def read_change(context: Context, ledger: Ledger, pull: PullState, base: str) -> Change:
    repository, head = context.repository, fetch_head(context, pull)
    proposal = proposal_in(context, ledger, pull)
    own = standing(repository, ledger, proposal, base, head) if proposal else None
    is_for_default = pull.base.ref == context.github.details.default_branch
    target = base if is_for_default else repository.find(f"refs/heads/{pull.base.ref}") or base
    fork = repository.merge_base(target, head) or base
    trial, conflict = None, ""
    try:
        if is_for_default:
            trial = trial_merge(repository, base, head, proposal)
        else:
            trial = repository.replay(fork, head, base, "Merge", repository.time_of(base))
    except ConflictError as error:
        conflict = error.message
    broken_settings = _broken(repository, fork, head, trial)
    old, new = (base, trial) if trial else (fork, head)
    hashes, notes = _difference(repository, old, new, proposal, checks_settings=broken_settings is None)
    same = (run for run in reversed(ledger.runs) if (run.action, run.base, run.head) == ("compare", base, trial))
    measured = next(same, None)
    # A person's push may change another artifact too, of which the proposal's numbers say nothing.
    if own and own.measured and {result.hashes for result in own.measured[0].results} == hashes:
        measured = own.measured[0]
    earlier = measured if measured and measured.verdict != "errored" else _earlier(ledger, hashes, base, trial)
    measured, earlier = (ledger.whole(run) if run else None for run in (measured, earlier))
    return Change(pull, own, trial, conflict, bool(hashes), notes, measured, earlier, broken_settings)


def _earlier(ledger: Ledger, hashes: set[tuple[str, ...]], base: str, trial: str | None) -> Run | None:
    """A regression stands for as long as the skill's text does. Any other result is only for its own commits."""
    for run in reversed(ledger.runs):
        verdicts = {result.verdict for result in run.results if result.hashes in hashes} - {"errored"}
        if run.action == "compare" and verdicts:
            return run if "regressed" in verdicts or (run.base, run.head) == (base, trial) else None
    return None


def _broken(repository: Repository, fork: str, head: str, trial: str | None) -> tuple[str, InputError] | None:
    """What counts is the merged file. Its lines are not those that the pull request shows, so the head speaks first."""
    if set(PATHS).isdisjoint(repository.changed_paths(fork, head)):
        return None
    merged = _fault_in(repository.tree(trial or head))
    return merged and (_fault_in(repository.tree(head)) or (merged[0], InputError(f"Once merged, {merged[1]}")))


def _fault_in(tree: Tree) -> tuple[str, InputError] | None:
    try:
        read_settings(tree)
    except InputError as error:
        return settings_path(tree) or PATHS[0], error
    return None


def _difference(
    repository: Repository, old: str, new: str, proposal: Run | None, checks_settings: bool
) -> tuple[set[tuple[str, ...]], tuple[str, ...]]:
    """Give each changed artifact's hashes, before and after, and notes on what else changed."""
    before, after = Catalog(repository.tree(old)), Catalog(repository.tree(new))
    paths = repository.changed_paths(old, new)
    intent = proposal.intent if proposal else None
    pairs = changed_artifacts(before, after, paths, proposal.results[0].artifact if proposal else None)
    hashes = {
        tuple(entry.version.hash if entry.version else "" for entry in pair)
        for pair in pairs
        if not intent or pair[0].artifact != intent.artifact
    }
    hashes |= {fingerprints(repository, old, new, intent)} if intent and paths else set()
    return hashes, notes_on(before, after, paths, "the base" if pairs else None, intent, checks_settings)
