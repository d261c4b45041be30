"""The gates on a shorter skill, which take the place of those on a gain. What a shrink did is stored in the ledger."""

import math
import posixpath
import re
from statistics import fmean
from typing import Literal

from budwood.artifacts.mentions import paths_named
from budwood.artifacts.model import Version
from budwood.artifacts.skill import body_start
from budwood.base.markdown import count, listed
from budwood.base.secrets.scan import mask_secrets
from budwood.base.values import Value
from budwood.gates.comparison import Comparison, Pair
from budwood.gates.finding import Finding, finding_of
from budwood.gates.regression import BROKEN, basis_of
from budwood.gates.statistics import lowest_mean
from budwood.gates.text import SizeLimits, check_lost_sections, check_text

LEAST_SAVING, LARGEST_DROP = 0.2, 0.1
SAVING, BOUND, COVERAGE = "saving", "bound", "coverage"
Action = Literal["cut", "tightened", "moved"]
PutBack = Literal["worse", "untested"]
_LINK = re.compile(r"\]\(<?(?![a-z]+:|#)([^\s)>#]+)|^ {0,3}(\[[^\]\n]+\]:) ", re.MULTILINE)


class Changed(Value):
    """A passage that a shrink set out to change."""

    title: str
    text: str
    """As it was, with its secrets masked."""
    action: Action
    why: str = ""
    """In a model's words."""
    file: str = ""
    cases: tuple[str, ...] = ()
    """The keys of those that cover it."""
    put_back: PutBack | None = None
    """Why it stays after all: its cases got worse, or the old text passed none of them."""

    def pairs(self, comparison: Comparison | None) -> list[Pair]:
        return [pair for pair in comparison.pairs if pair.key in self.cases] if comparison else []


class Shrink(Value):
    passages: tuple[Changed, ...] = ()
    tokens: tuple[int, int] = (0, 0)
    """Of the main file alone, before and after."""

    @property
    def made(self) -> list[Changed]:
        return [passage for passage in self.passages if not passage.put_back]


def cases_to_rule_out(alpha: float) -> int:
    """Give the fewest cases that can rule out too large a drop, which they do if none of them moves."""
    return math.ceil(math.log(alpha) / math.log(1 - LARGEST_DROP))


def tokens_loaded(comparison: Comparison | None) -> tuple[float, float] | None:
    """Give the mean that each version loaded on the held-out cases."""
    sides = [(pair.before.loaded_tokens, pair.after.loaded_tokens) for pair in comparison.telling] if comparison else []
    known = [(before, after) for before, after in sides if before and after]
    return (fmean(before for before, _ in known), fmean(after for _, after in known)) if known else None


def largest_drop(comparison: Comparison, alpha: float) -> float:
    """Give the largest drop in the score that the held-out cases leave possible."""
    return -lowest_mean([pair.move for pair in comparison.telling], alpha)


def in_points(drop: float) -> str:
    """Round up, so that no more is claimed than was shown."""
    return f"{max(0, math.ceil(round(drop * 1000, 6))) / 10:g} points"


def fewer(saving: float) -> str:
    """Round a share of the tokens down, for the same reason."""
    return f"{math.floor(round(saving * 100, 6))}% fewer" if saving >= 0 else f"{-saving:.0%} more"


def check_shrink(shrink: Shrink, own: Comparison, alpha: float) -> list[Finding]:
    loaded = tokens_loaded(own)
    if loaded is None or not own.is_sound:
        return [Finding(gate=SAVING, outcome="not_run", reason="Too little was scored.")]
    return [_check_saving(*loaded), _check_bound(own, alpha), _check_coverage(shrink, own), _check_broken(shrink, own)]


def without_second_bound(finding: Finding) -> Finding:
    """The regression gate counts the cases that steered too, so its bound is tighter than the one that decides."""
    if (finding.gate, finding.outcome) != ("regression", "pass"):
        return finding
    return finding.model_copy(update={"reason": "The scores on all of its cases are not significantly worse."})


def check_shrunk_text(shrink: Shrink, before: Version, after: Version) -> list[Finding]:
    """Only the passages that have cases may be lost, and no link or line of the front matter."""
    rest = mask_secrets(before.text)
    for passage in shrink.made:
        rest = rest.replace(passage.text, "", 1)
    lost = check_lost_sections(
        *(v.with_files({v.main: t}) for v, t in ((before, rest), (after, mask_secrets(after.text))))
    )
    if lost.outcome == "pass":
        lost = lost.model_copy(update={"reason": "No section is lost but the passages that are listed."})
    problems = []
    if gone := [link for link in links_in(before.text, before) if link not in after.text]:
        problems.append(f"It no longer leads to {listed(gone)}.")
    if before.text[: body_start(before.text)] != after.text[: body_start(after.text)]:
        problems.append("The front matter changed, which no case of a shrink tests.")
    others = [finding for finding in check_text(before, after, SizeLimits()) if finding.gate != lost.gate]
    return [*others, lost, finding_of("links", problems, "The front matter and every link to a file are kept.")]


def links_in(text: str, version: Version) -> list[str]:
    """List a text's relative links and link definitions, and the skill's own files that it names."""
    folder, paths = posixpath.dirname(version.main), version.whole.files.keys() - {version.main}
    named = [name for name in paths_named(text) if posixpath.normpath(posixpath.join(folder, name)) in paths]
    prose = re.sub(r"(?ms)^ *(```|~~~).*?^ *\1|`[^`\n]*`", "", text)
    found = [*(target or label for target, label in _LINK.findall(prose)), *named]
    return [link for link in dict.fromkeys(found) if link in text]


def _check_saving(before: float, after: float) -> Finding:
    saving = 1 - after / before
    reason = (
        f"It loads {after:,.0f} tokens a case, from {before:,.0f}, with the references that the agent was given or "
        f"read: {fewer(saving)}, and it must be {LEAST_SAVING:.0%} fewer."
    )
    return Finding(gate=SAVING, outcome="pass" if saving >= LEAST_SAVING else "fail", reason=reason)


def _check_bound(own: Comparison, alpha: float) -> Finding:
    drop, pairs = largest_drop(own, alpha), own.telling
    moved = f"{sum(pair.move < 0 for pair in pairs)} got worse and {sum(pair.move > 0 for pair in pairs)} better"
    reason = (
        f"Of {count(len(pairs), 'distinct held-out case')}, {moved}. That rules out a drop of more than "
        f"{in_points(drop)} (one-sided, at {alpha:.3g}), and the limit is {in_points(LARGEST_DROP)}."
    )
    return Finding(gate=BOUND, outcome="pass" if drop <= LARGEST_DROP else "fail", reason=reason, basis=basis_of(own))


def _check_coverage(shrink: Shrink, own: Comparison) -> Finding:
    def is_covered(pairs: list[Pair]) -> bool:
        return any(pair.before.score == 1 for pair in pairs) and any(pair.split == "holdout" for pair in pairs)

    problems = []
    if bare := [passage.title for passage in shrink.made if not is_covered(passage.pairs(own))]:
        problems.append(f"Not shown safe to change, for want of scored cases that the old text passes: {listed(bare)}.")
    if unsure := [pair.id for pair in own.pairs if pair.may_be_broken]:
        problems.append(f"{listed(unsure)} seemed to break, and could not be scored again.")
    covered = "Each changed passage has a held-out case, and a case that the old text passes."
    return finding_of(COVERAGE, problems, covered, basis_of(own))


def _check_broken(shrink: Shrink, own: Comparison) -> Finding:
    problems = []
    if broken := [pair for pair in own.pairs if pair.broken]:
        titles = [passage.title for passage in shrink.made if any(pair.broken for pair in passage.pairs(own))]
        where = f", on {listed(titles)}" if titles else ""
        problems.append(f"Fresh repeats confirm that {count(len(broken), 'case')} broke{where}.")
    finding = finding_of(BROKEN, problems, f"None of {len(own.pairs)} went from passing to failing.", basis_of(own))
    return finding.model_copy(update={"subject": own.artifact.address})
