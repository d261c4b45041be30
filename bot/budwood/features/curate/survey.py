"""What a collection needs: unused skills archived, duplicates merged, and dead references fixed. It takes no model."""

import posixpath
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import combinations

from budwood.artifacts.discovery import SUPPORT_FOLDERS
from budwood.artifacts.mentions import paths_named
from budwood.base.markdown import count
from budwood.base.values import Value
from budwood.base.words import terms
from budwood.catalog.catalog import Catalog
from budwood.catalog.entry import Entry
from budwood.catalog.memory_files import TARGETS, open_memory
from budwood.catalog.protection import protections
from budwood.config.settings import Settings, read_settings
from budwood.features.curate.usage import Usage
from budwood.ledger.store import Ledger
from budwood.pipeline.proposals import state_of
from budwood.repository.git import Repository
from budwood.repository.listing import resolve
from budwood.traces.session import Session

MOST_PLANS = 5
_DUPLICATE_SHARE = 0.6
_FEWEST_WORDS = 12
_FEWEST_SESSIONS = 10


class Plan(Value):
    archive: str
    """The path of the skill that goes."""
    into: str = ""
    """The path of the one that takes in its text."""
    reason: str


class DeadReference(Value):
    path: str
    names: str


class Upkeep(Value):
    plans: tuple[Plan, ...]
    dead_references: tuple[DeadReference, ...]
    notes: tuple[str, ...]


def survey(repository: Repository, ledger: Ledger, base: str, sessions: Iterable[Session], now: datetime) -> Upkeep:
    catalog = Catalog(repository.tree(base))
    settings, usage = read_settings(catalog.tree), Usage.of(catalog.tree, sessions)
    free = _free(catalog, settings, usage, ledger)
    since = now - timedelta(days=settings.curator.archive_after_days)
    recent = sum(time >= since.timestamp() for time in usage.times)
    is_watched = usage.shows_skills and recent >= _FEWEST_SESSIONS and min(usage.times) <= since.timestamp()
    plans = []
    for entry in free:
        active = usage.last_active(entry)
        if (
            (is_watched or (active and usage.record(entry)))
            and active < since.timestamp()
            and not _is_needed(catalog, entry)
        ):
            changed = repository.last_changed(base, [entry.folder])
            if changed and changed < since:
                reason = _why_unused(active, changed, recent if is_watched else 0, since)
                plans.append(Plan(archive=entry.artifact.path, reason=reason))
    plans += _merges(catalog, [e for e in free if e.artifact.path not in {plan.archive for plan in plans}], usage)
    notes = (
        []
        if is_watched
        else [
            f"Traces show a skill to be unused only if they go back to {since:%Y-%m-%d}, have {_FEWEST_SESSIONS} "
            "sessions since then, and say which skills were loaded. These do not."
        ]
    )
    plans = [plan for plan in plans if not _was_tried(repository, ledger, base, plan)]
    notes += [f"{len(plans) - MOST_PLANS} more wait for the next round."] if len(plans) > MOST_PLANS else []
    dead = _dead_references(catalog, settings, repository.deleted_paths(base))
    return Upkeep(plans=tuple(plans[:MOST_PLANS]), dead_references=tuple(dead), notes=tuple(notes))


def _free(catalog: Catalog, settings: Settings, usage: Usage, ledger: Ledger) -> list[Entry]:
    """List the skills that may be curated. Where Hermes keeps a record, that is those that an agent made."""
    waiting = [run for run in ledger.runs if run.branch and state_of(ledger, run) == "open"]
    closed = {*protections(catalog, settings), *(run.results[0].artifact.path for run in waiting)}
    closed.update(run.intent.archived for run in waiting if run.intent)
    records = ((entry, usage.record(entry)) for entry in catalog.entries)
    return [
        entry
        for entry, record in records
        if entry.folder and entry.is_usable and entry.artifact.path not in closed
        if "created_by" not in record or record["created_by"] == "agent" or record.get("agent_created")
    ]


def _is_needed(catalog: Catalog, entry: Entry, but: Entry | None = None) -> bool:
    """Another skill sends agents to it, or one of Hermes's scheduled jobs names it."""
    name, tree = entry.artifact.name, catalog.tree
    jobs = (path for path in tree.paths if f"/{path}".endswith("/cron/jobs.json"))
    others = (other for other in catalog.entries if other is not entry and other is not but)
    return any(name.casefold() in other.mentions for other in others) or any(
        f'"{name}"'.encode() in tree.read(p) for p in jobs
    )


def _why_unused(active: float, changed: datetime, sessions: int, since: datetime) -> str:
    seen = f"None of {count(sessions, 'session')} since {since:%Y-%m-%d} loaded it. " if sessions else ""
    used = (
        f"It was last active on {datetime.fromtimestamp(active, UTC):%Y-%m-%d}"
        if active
        else "No use of it is on record"
    )
    return f"{seen}{used}, and it last changed on {changed:%Y-%m-%d}. `skills restore` brings it back."


def _merges(catalog: Catalog, free: list[Entry], usage: Usage) -> Iterator[Plan]:
    words = {entry.artifact.path: terms(entry.usable_version().text) for entry in free}
    taken: set[str] = set()
    for pair in combinations(free, 2):
        one, other = (words[entry.artifact.path] for entry in pair)
        paths = {entry.artifact.path for entry in pair}
        if len(one & other) < max(_FEWEST_WORDS, _DUPLICATE_SHARE * len(one | other)) or paths & taken:
            continue
        keeper, absorbed = sorted(pair, key=lambda entry: (-usage.count(entry), -len(entry.cases)))
        # Two copies under one name are there for two agents.
        if keeper.artifact.name != absorbed.artifact.name and not _is_needed(catalog, absorbed, but=keeper):
            taken |= paths
            uses = f"Uses on record: {usage.count(keeper)} of the one kept, {usage.count(absorbed)} of the other"
            reason = f"The two share {len(one & other) / len(one | other):.0%} of their words. {uses}."
            yield Plan(archive=absorbed.artifact.path, into=keeper.artifact.path, reason=reason)


def _was_tried(repository: Repository, ledger: Ledger, base: str, plan: Plan) -> bool:
    """It is tried again only after an error, or once one of its skills has changed."""
    paths = {plan.archive, plan.into or plan.archive}
    for run in ledger.runs:
        is_same = run.intent and {run.intent.archived, run.intent.artifact.path} == paths and run.verdict != "errored"
        is_back = ledger.event(run.id, "merged") and not ledger.event(run.id, "reverted")
        if (
            is_same
            and not is_back
            and repository.find(run.base)
            and paths.isdisjoint(repository.changed_paths(run.base, base))
        ):
            return True
    return False


def _dead_references(catalog: Catalog, settings: Settings, deleted: set[str]) -> Iterator[DeadReference]:
    """A name counts if the repository once had that file, or if it is in a support folder that the skill has."""
    tree = catalog.tree
    texts = [(path, text, e.folder) for e in catalog.entries if e.version for path, text in e.version.files.items()]
    memories = (open_memory(tree, settings, target) for target in TARGETS)
    folders = {posixpath.dirname(path) for path in tree.paths}
    for path, text, folder in [*texts, *((file.path, file.memory.text, "") for file in memories)]:
        for name in paths_named(text):
            places = {resolve(start, name) for start in (posixpath.dirname(path), folder, "")}
            own = posixpath.dirname(resolve(folder, name) or "")
            is_own = folder and own in folders and posixpath.basename(own) in SUPPORT_FOLDERS
            if not any(place in tree.paths for place in places) and (is_own or places & deleted):
                yield DeadReference(path=path, names=name)
