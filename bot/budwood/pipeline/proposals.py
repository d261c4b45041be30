"""Where a proposal stands: whether it is open, whether its numbers are still valid, and whether it may merge itself."""

from dataclasses import dataclass
from datetime import UTC, datetime

from budwood.base.errors import InputError
from budwood.base.markdown import code, listed
from budwood.catalog.catalog import Catalog
from budwood.config.settings import Settings
from budwood.gates.regression import rules_out_a_drop
from budwood.ledger.record import Event, Result, Run
from budwood.ledger.store import Ledger
from budwood.pipeline.authored import fingerprints
from budwood.pipeline.kind import kind_of
from budwood.repository.git import ConflictError, Repository

_NOT_CODE = (".md", ".txt", ".json", ".yaml", ".yml")
_ENDINGS = ("reverted", "merged", "declined", "replaced")


@dataclass(frozen=True)
class Standing:
    proposal: Run
    head: str
    """The commit that its branch is at now."""
    trial: str | None
    """What merging it would give. None when it conflicts."""
    measured: tuple[Run, Result] | None
    """The latest measurement of exactly that change. None when the proposal is out of date."""

    @property
    def was_pushed_to(self) -> bool:
        return self.head != self.proposal.head


def state_of(ledger: Ledger, proposal: Run) -> str:
    """Say `open`, or what ended it. A later proposal for the same artifact and aim replaces an earlier one."""
    if ending := next((kind for kind in _ENDINGS if ledger.event(proposal.id, kind)), None):
        return ending
    others = ledger.proposed.get(proposal.results[0].artifact, []) if proposal.branch else []
    return "replaced" if any(run.time > proposal.time and run.has_the_aim_of(proposal) for run in others) else "open"


def branch_head(repository: Repository, proposal: Run) -> str | None:
    places = (f"refs/heads/{proposal.branch}", f"refs/remotes/origin/{proposal.branch}")
    return next(filter(None, map(repository.find, places)), None)


def pending(repository: Repository, ledger: Ledger) -> list[Run]:
    return [
        run for run in ledger.runs if run.branch and state_of(ledger, run) == "open" and branch_head(repository, run)
    ]


def choose(proposals: list[Run], wanted: str) -> Run:
    """Pick an open proposal by its run, its branch or its artifact. With no name, pick the only one."""
    found = [run for run in proposals if not wanted or wanted.casefold() in names_of(run)]
    if len(found) == 1:
        return found[0]
    if not proposals:
        raise InputError("No proposal is open.")
    choices = listed(f"{run.id} ({run.results[0].artifact.name})" for run in found or proposals)
    problem = "Several proposals are open." if found else f"No open proposal matches {code(wanted)}."
    raise InputError(problem, f"Name one of {choices}.")


def trial_merge(
    repository: Repository, base: str, head: str, proposal: Run | None = None, since: str | None = None
) -> str:
    """Give a commit on `base` with what merging `head` would leave there, or only what it changed `since` a commit."""
    fork = since or repository.merge_base(base, head)
    if fork is None:
        raise ConflictError("The two branches have no history in common.")
    if fork == base:
        return head
    message = repository.messages(proposal.head, 1)[0] if proposal and proposal.head == head else "Merge"
    return repository.replay(fork, head, base, message, repository.time_of(base))


def standing(
    repository: Repository, ledger: Ledger, proposal: Run, base: str, head: str, since: str | None = None
) -> Standing:
    try:
        trial = trial_merge(repository, base, head, proposal, since)
    except ConflictError:
        return Standing(proposal, head, None, None)
    entries = [Catalog(repository.tree(commit)).at(proposal.results[0].artifact.address) for commit in (base, trial)]
    hashes = tuple(entry.version.hash for entry in entries if entry and entry.version)
    if proposal.intent:
        hashes = fingerprints(repository, base, trial, proposal.intent)
    measurements = [
        (run, result)
        for run in ledger.runs
        for result in run.results
        if proposal.id in (run.id, result.proposal) and result.hashes == hashes and result.verdict != "errored"
    ]
    return Standing(proposal, head, trial, measurements[-1] if measurements else None)


def local_standing(repository: Repository, ledger: Ledger, proposal: Run) -> Standing:
    head = branch_head(repository, proposal)
    assert head
    return standing(repository, ledger, proposal, repository.resolve("HEAD"), head, other_base(repository, proposal))


def other_base(repository: Repository, proposal: Run) -> str | None:
    """Give the commit that a proposal was made on, if the current branch lacks it. Its history is not proposed."""
    return None if repository.is_ancestor(proposal.base, "HEAD") else repository.find(proposal.base)


def require_trial(now: Standing) -> str:
    if now.trial is None:
        raise InputError(
            f"Proposal {code(now.proposal.id)} is out of date: the same lines have been edited since.",
            f"Those edits are kept. Reject it, and run {code(now.proposal.action)} again on the present text."
            if now.proposal.intent
            else "Those edits are kept. Evolve the skill again, from its present text.",
        )
    return now.trial


def require_approvable(now: Standing, measure_command: str) -> str:
    """Give the commit to merge, unless no numbers stand for it or they say that it is worse."""
    trial, name = require_trial(now), code(now.proposal.id)
    if now.measured is None:
        raise InputError(
            f"Proposal {name} is out of date: its numbers predate a change to the skill or to its branch.",
            f"Measure it again with `{measure_command}`.",
        )
    if (verdict := now.measured[1].verdict) in ("regressed", "rejected"):
        raise InputError(f"Proposal {name} was `{verdict}` when it was last measured.", "Reject it.")
    return trial


def adopt(repository: Repository, ledger: Ledger, now: Standing) -> str:
    """Commit a proposal to a local repository's current branch and work tree."""
    run, parent = now.proposal, repository.resolve("HEAD")
    commit = repository.fast_forward(require_approvable(now, f"budwood measure {run.id}"))
    ledger.add(Event(run=run.id, kind="merged", time=datetime.now(UTC), commit=commit, parent=parent))
    repository.delete_branch(run.branch or "", run.head or "")
    return commit


def why_it_waits(now: Standing, settings: Settings) -> str | None:
    """Say why a proposal needs a person, or give None if it may merge itself."""
    if settings.skills.write_approval:
        return "`skills.write_approval` is on"
    if now.was_pushed_to:
        return "a person has pushed to its branch"
    if now.measured is None:
        return "it is out of date"
    if now.proposal.is_shrink:
        return "it is a shrink, whose cases can miss what a cut loses"
    result = now.measured[1]
    if not kind_of(result.artifact.kind).may_merge_itself:
        return "it changes code"
    if result.own is None or {result.verdict, now.proposal.verdict} != {"improved"}:
        return "its gain is not proven"
    if result.edit is None or not all(path.lower().endswith(_NOT_CODE) for path in result.edit.paths):
        return "it changes code"
    return _why_regression_cases_fall_short(now.proposal, *now.measured)


def _why_regression_cases_fall_short(proposal: Run, measured: Run, result: Result) -> str | None:
    assert result.own
    if proposal.is_draft:
        return "it goes against one of the skill's own checks"
    if "neighbours" in (*proposal.gave_up, *measured.gave_up):
        return "the budget left some related skills unmeasured"
    if not result.is_shown_safe:
        return "its cases, or a related skill's, do not rule out a large drop"
    peoples = tuple(pair for pair in result.own.telling if pair.is_peoples)
    if not rules_out_a_drop(result.own.model_copy(update={"pairs": peoples, "unscored": 0, "unscored_by_purpose": {}})):
        return "its evidence rests on model-written cases"
    return None


def names_of(run: Run) -> set[str]:
    artifact = run.results[0].artifact
    names = (run.id, run.branch or "", artifact.name, f"{artifact.kind}:{artifact.name}", artifact.address)
    return {name.casefold() for name in names}
