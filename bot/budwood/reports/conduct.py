"""How a run went about its work, and what it cost."""

from budwood.base.markdown import code, count, listed
from budwood.base.numbers import dollars
from budwood.ledger.record import Run, Search
from budwood.models.budget import spent
from budwood.sandbox.limits import BREACHES

_MOVES = {
    "patch": "a patch",
    "examples": "worked examples from training cases",
    "answers": "training cases with model-written answers that pass their checks",
    "description": "a new description",
    "merge": "a merge of two candidates",
    "random": "random rewording",
}
_STOPS = {
    "perfect": "no case that it had run was left to fix",
    "stale": "its edits had stopped helping",
    "interrupted": "the run was cut short",
    "unscored": "too many cases went unscored",
    "attempts": "it had made as many attempts as `code.attempts` allows",
    "proposals": "it had made as many edits as planned",
    "dollars": "the rest of the budget was needed for measuring",
    "rollouts": "it had run as many cases as `max_rollouts` allows",
}
_DROPS = {"held no edit": "the model gave no usable edit", "held no right answer": "no example passed its checks"}
"""The other reasons that the ledger stores read well as they are."""


def cost_of(run: Run) -> str:
    return count(run.usage.tokens, "token") if run.usage.usd is None else dollars(run.usage.usd)


def how_it_was_run(run: Run) -> str:
    head = f", commit {code(run.head[:7])}" if run.head else ""
    where = "in a container" if run.sandbox == "container" else "in a child process, not a container"
    lines = [f"Run {code(run.id)} on {code(run.base[:7])}{head}, {run.time:%Y-%m-%d}, {where}."]
    if run.models:
        answered = (
            f" The provider named {listed(run.served_by)}." if set(run.served_by) - set(run.models.values()) else ""
        )
        writer = run.models["reflection"]
        edits = f", and {code(writer)} for edits" if run.search and writer != run.models["task"] else ""
        lines.append(f"Model: {code(run.models['task'])}{edits}.{answered}")
    if search := run.search:
        lines.append(f"Search, seed {search.seed}: {count(search.usage.rollouts, 'case run')}. {tried(search)}")
        if made := _made(search):
            lines.append(made)
    return "\n".join(f"- {line}" for line in [*lines, f"Cost in all: {spent(run.usage)}."])


def tried(search: Search) -> str:
    dropped = ", ".join(f"{_DROPS.get(reason, reason)} ({number})" for reason, number in search.dropped.items())
    others = f" Edits dropped before they ran: {dropped}." if dropped else ""
    others += "".join(f" On the {finding.gate} gate: {finding.reason}" for finding in search.refused)
    halted = ", ".join(
        f"{words} ({search.halted[limit]})" for limit, words in BREACHES.items() if limit in search.halted
    )
    others += f" The sandbox stopped candidates whose code {halted}." if halted else ""
    stop = _STOPS.get(search.stopped_by, f"its budget in {search.stopped_by} was used up")
    ending = f" It stopped when {stop}." if search.stopped_by else ""
    if search.fault and search.stopped_by in ("stale", "perfect"):
        ending = ""
    ending += f" {search.fault}" if search.fault else ""
    return f"It tried {count(search.candidates, 'candidate')}.{others}{ending}"


def _made(search: Search) -> str:
    moves = " and ".join(dict.fromkeys(_MOVES.get(move, move) for move in search.moves))
    parts = [f"The edit is {moves}."] if moves else []
    if search.pruned:
        parts.append(f"It did as well without {count(search.pruned, 'other part')}, which the search took out.")
    return " ".join(parts)
