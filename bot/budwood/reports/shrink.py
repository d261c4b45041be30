"""What a report on a shrink says that others do not."""

from collections import Counter
from typing import Any

from budwood.base.markdown import cell, code, count, details, paragraphs
from budwood.base.numbers import percent
from budwood.base.tables import table
from budwood.gates.comparison import Comparison
from budwood.gates.shrink import BOUND, COVERAGE, SAVING, Changed, fewer, in_points, largest_drop, tokens_loaded
from budwood.gates.statistics import alpha_for
from budwood.ledger.record import Result

_AS_WELL = 0.05
_PUT_BACK = {"worse": "its cases got worse", "untested": "no case that the old text passes covers it"}


def saving(result: Result) -> str:
    """Give the words of a headline that follow the skill's name, or none if that was not measured."""
    loaded = tokens_loaded(result.own)
    if loaded is None:
        return ""
    before, after = loaded
    return f"loads {fewer(1 - after / before)} tokens, {after:,.0f} from {before:,.0f}"


def share_saved(result: Result) -> float | None:
    loaded = tokens_loaded(result.own)
    return round(1 - loaded[1] / loaded[0], 6) if loaded else None


def headline(result: Result, is_proposed: bool, nothing: str) -> str:
    """For the verdicts `improved`, `unproven` and `no_gain`."""
    name = code(result.artifact.name)
    if result.verdict == "no_gain":
        return (
            f"{nothing}: the shorter {name} {saving(result)}." if result.edit else f"{nothing}: {name} stays as it is."
        )
    if result.verdict == "improved":
        return f"{'Shrunk' if is_proposed else 'Not proposed'}: {name} {saving(result)}."
    return f"{'Unproven' if is_proposed else 'Not proposed'}: {name} {saving(result)}, but is not shown to do as well."


def bound(result: Result) -> str:
    assert result.own
    return f"A drop of more than {in_points(largest_drop(result.own, alpha_for(result.look)))} is ruled out."


def advice(result: Result, again: str) -> str:
    """Say what to do after a shrink that is not proposed."""
    if result.verdict == "regressed":
        return f"{again} again. It keeps any passage whose cases broke, and writes fresh cases."
    return f"leave the skill as it is, or {again} again and say what may go."


def what_went(result: Result) -> str:
    shrink, own = result.shrink, result.own
    if shrink is None or result.verdict == "errored":
        return ""
    put_back = [passage for passage in shrink.passages if passage.put_back]
    stays = [[cell(passage.title), passage.action, _PUT_BACK[passage.put_back or "worse"]] for passage in put_back]
    stayed = table(["Put back", "Was to be", "Since"], stays) if stays else ""
    if own is None or not shrink.made:
        return details(f"{count(len(put_back), 'passage')} put back", stayed) if stayed else ""
    actions = ", ".join(f"{number} {action}" for action, number in Counter(p.action for p in shrink.made).items())
    rows = [_row(passage, own) for passage in shrink.made]
    columns = ["Passage", "What", "Why (a model's words)", "Cases:", "Before:", "After:"]
    before, after = shrink.tokens
    size = f"{code(result.artifact.path)} alone went from {before:,} tokens to {after:,}. A token is taken as 4 bytes."
    title = f"What went: {actions}" + (f"; {len(put_back)} put back" if put_back else "")
    unsaid = f"It {saving(result)}." if result.verdict in ("regressed", "rejected") and saving(result) else ""
    return paragraphs(unsaid, no_skill_warning(result), details(title, paragraphs(table(columns, rows), size, stayed)))


def shrink_summary(result: Result) -> dict[str, Any] | None:
    """The fields are public."""
    if result.shrink is None:
        return None
    own = result.own if result.own and result.own.is_sound else None
    before, after = map(round, loaded) if (loaded := tokens_loaded(own)) else (None, None)
    return {
        "tokens_before": before,
        "tokens_after": after,
        "largest_drop": round(largest_drop(own, alpha_for(result.look)), 6) if own else None,
        "no_skill": own.no_skill.model_dump() if own and own.no_skill else None,
        "unmet": [f.gate for f in result.findings if f.gate in (SAVING, BOUND, COVERAGE) and f.outcome != "pass"],
        "passages": [
            passage.model_dump(include={"title", "action", "why", "file", "put_back"})
            | dict(zip(("cases", "passed_before", "passed_after"), _counts(passage, own), strict=True))
            for passage in result.shrink.passages
        ],
    }


def _counts(passage: Changed, own: Comparison | None) -> tuple[int, int, int]:
    pairs = passage.pairs(own)
    return len(pairs), sum(pair.before.score == 1 for pair in pairs), sum(pair.after.score == 1 for pair in pairs)


def _row(passage: Changed, own: Comparison) -> list[object]:
    what = f"moved to {cell(passage.file)}" if passage.file else passage.action
    what += ", **broke**" if any(pair.broken for pair in passage.pairs(own)) else ""
    return [cell(passage.title), what, cell(passage.why, 160) if passage.why else "", *_counts(passage, own)]


def no_skill_warning(result: Result) -> str:
    """The sample is too small to show that the skill is needless, so claim only what was seen."""
    bare = result.own.no_skill if result.shrink and result.shrink.made and result.own else None
    if bare is None or not bare.baseline or round(bare.baseline - bare.score, 9) > _AS_WELL:
        return ""
    return (
        f"**With no skill, the model did about as well on {bare.cases} of these cases:** {percent(bare.score)}, "
        f"against {percent(bare.baseline)}. The skill may add little, or the cases may be unable to show a loss, so "
        "weigh the diff, and consider dropping the skill."
    )
