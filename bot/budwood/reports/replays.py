"""What a reader must know of a result that was measured on replays."""

from budwood.base.markdown import count
from budwood.gates.comparison import Pair, change_in
from budwood.gates.statistics import alpha_for
from budwood.ledger.record import Result, Run


def real_sessions(result: Result) -> list[Pair]:
    """Give the held-out goal cases that are users' own requests."""
    return [pair for pair in _replayed(result) if pair.replay_of == "session"]


def caveats(run: Run, result: Result) -> list[str]:
    pairs, lines = _replayed(result), []
    if run.growth.kept_out and result.verdict != "improved":
        lines.append(
            f"**A fix needs {count(run.growth.kept_out, 'detail')} that only the traces hold,** such as an address. "
            "The repository may be public, so the edit was not allowed to quote them. Add that yourself, or allow it "
            "with `traces.quote_publicly` (`--private` in a terminal)."
        )
    elif run.growth.kept_out:
        lines.append(f"{count(run.growth.kept_out, 'detail')} from the traces had to stay out of this public edit.")
    if pairs and result.verdict == "improved" and not _sessions_carry_the_test(result):
        lines.append("The gain holds for simulated variants; real sessions are too few to prove it.")
    if 0 < (passed := sum(pair.before.score == 1 for pair in pairs)) < len(pairs):
        lines.append(f"{count(passed, 'replay')} did not reproduce the problem, and still counted.")
    return lines


def sources_of_results(result: Result) -> str:
    """Count the tool results that the recordings gave, apart from those that a model did."""
    pairs = [pair for pair in result.own.pairs if pair.replay_of] if result.own else []
    sides = [side for pair in pairs for side in ((pair.before, pair.after) if result.edit else (pair.before,))]
    recorded = round(sum(side.recorded_results or 0 for side in sides))
    simulated = round(sum(side.simulated_results or 0 for side in sides))
    if not recorded + simulated:
        return ""
    return (
        f"Of the tool results that were graded, {recorded:,} came from the recordings and {simulated:,} were "
        "simulated. Every result in a variant counts as simulated."
    )


def _replayed(result: Result) -> list[Pair]:
    return [pair for pair in result.own.telling if pair.replay_of] if result.own and result.target else []


def _sessions_carry_the_test(result: Result) -> bool:
    change = change_in(real_sessions(result))
    return change is not None and change.p_up <= alpha_for(max(1, result.look))
