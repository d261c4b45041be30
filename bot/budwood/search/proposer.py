"""Choosing an edit strategy, using it, and letting through only what could be proposed."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from budwood.artifacts.changes import change_id, unified_diff
from budwood.artifacts.model import Version
from budwood.base.quoting import found_in
from budwood.base.secrets.scan import MASK
from budwood.cases.model import Case
from budwood.gates.addresses import check_addresses
from budwood.harnesses.rules import rules_of
from budwood.models.calls import Ask
from budwood.search.hunks import Hunk
from budwood.search.moves import Offered, Position, moves_of
from budwood.search.patch import Dropped
from budwood.search.reflection import fitting, from_the_field
from budwood.search.review import review
from budwood.search.scoreboard import Attempted
from budwood.search.terms import EXAMPLE_MOVES, Drop, Move, Terms

_DIFFS_SHOWN = 3
_FAILURES_SHOWN, _FAILURE_CHARACTERS = 32, 60_000
_PASSES_SHOWN, _PASS_CHARACTERS = 16, 15_000
_WRITTEN_BY_A_MODEL = ("patch", "description")
_SENTENCE = re.compile(r"(?:^[ \t]*(?:[-*+] |\d+[.)] )?|(?<=[.!?] ))([^\W\d_][^\r\n]*?(?:[.!?](?= )|(?=\r?$)))", re.M)
_ADVICE = (
    "Be brief.",
    "Be precise.",
    "Read the whole request first.",
    "Think before you answer.",
    "Check your answer before you give it.",
    "Use plain words.",
    "Follow the usual conventions.",
    "Do not guess.",
    "Give the answer first.",
    "Leave out what was not asked for.",
    "Keep every detail that matters.",
    "Use a standard format.",
    "Consider every option.",
    "Be consistent.",
    "Explain nothing unless asked.",
    "Take the request as it is written.",
)


class Proposer:
    def __init__(self, job: Terms, start: Version, ask: Ask) -> None:
        self._job, self._start, self._ask = job, start, ask
        self._rules, self._editor = rules_of(start.kind), moves_of(start.kind)
        self.moves: dict[str, tuple[Move, ...]] = {start.hash: ()}
        """For the start and each candidate, by hash, the edit strategies that led to it."""
        self.reasons: dict[str, str] = {start.hash: ""}
        """Likewise, why the model made those edits."""
        self.idle: Counter[str] = Counter()
        """Likewise, how many parts the review took out on the way."""
        self.corrections: set[Hunk] = set()
        self.lineage: list[tuple[Version, Version]] = []
        """Each candidate in turn, after its parent."""
        self.dropped: Counter[Drop] = Counter()
        self.refused: Version | None = None
        """The last edit that failed a gate."""
        self.attempts: Counter[Move] = Counter()
        self.reflects_well = False
        """Once the model has shown that it can write the rules, no worked examples are tried."""
        self._dice = random.Random(job.seed)
        self._wins: Counter[Move] = Counter()
        self._unhelpful: defaultdict[str, list[str]] = defaultdict(list)

    def propose(
        self,
        parent: Version,
        failures: Sequence[Attempted],
        must_reflect: bool,
        train: Sequence[Case] = (),
        passes: Sequence[Attempted] = (),
    ) -> Version | None:
        """Use the edit strategy with the best record among those that suit the failures."""
        job, reasons = self._job, [self.reasons[parent.hash]]
        failures, passes = self._shown(failures, passes)
        cases = [case for case, _ in (*failures, *passes)] or job.train[:1]
        position = Position(
            baseline=job.baseline,
            parent=parent,
            failures=failures,
            passes=passes,
            train=self._dice.sample(train, len(train)),
            guidance=job.guidance,
            target=job.target,
            setting=" ".join(dict.fromkeys(map(job.harness.limits_for, cases))),
            field=from_the_field(job.sessions, bool(job.unquotable)),
            tried=self._unhelpful[parent.hash][-_DIFFS_SHOWN:],
            must_reflect=must_reflect,
            is_new=lambda version: version.hash not in self.moves,
            turn=self.attempts.total(),
            limits=job.limits,
            ask=self._ask,
            concurrency=job.harness.concurrency,
            explain=reasons.append,
        )
        at_random: Offered = {"random": lambda: self._editor.reworded(position, lambda text: mutated(text, self._dice))}
        offered = at_random if job.control else self._editor.offer(position)
        if self.reflects_well:
            offered = {move: make for move, make in offered.items() if move not in EXAMPLE_MOVES}
        if self.dropped["held no right answer"]:
            offered.pop("answers", None)
        move = max(offered, key=self._promise)
        self.attempts[move] += 1
        child = parent
        try:
            child = offered[move]()
            self._screen(parent, child)
            if self._editor.is_reviewed and move in _WRITTEN_BY_A_MODEL:
                child = self._reviewed(position, child)
        except Dropped as dropped:
            self.dropped[dropped.reason] += 1
            if dropped.detail:
                fate = f"This edit was dropped, as it {dropped.reason}. {dropped.detail}"
                self._unhelpful[parent.hash].append(f"{fate}\n{unified_diff(parent, child)}")
            return None
        self.moves[child.hash] = (*self.moves[parent.hash], move)
        self.reasons[child.hash] = " ".join(dict.fromkeys(reason.strip() for reason in reasons)).strip()
        self.idle[child.hash] += self.idle[parent.hash]
        self.lineage.append((parent, child))
        return child

    def adopt_merge(self, child: Version, *parents: Version) -> None:
        """Take note of a candidate that GEPA made out of two others."""
        self.moves[child.hash] = (*(move for parent in parents for move in self.moves[parent.hash]), "merge")
        self.reasons[child.hash] = " ".join(dict.fromkeys(self.reasons[parent.hash] for parent in parents))
        self.idle[child.hash] = max(self.idle[parent.hash] for parent in parents)
        self.lineage.append((parents[0], child))

    def is_allowed(self, version: Version) -> bool:
        """Tell whether a text could be proposed as it stands."""
        try:
            self._require_allowed(version)
        except Dropped:
            return False
        return True

    def adds_examples(self, child: Version) -> bool:
        return self.moves[child.hash][-1] in EXAMPLE_MOVES

    def credit(self, best: Version) -> None:
        self._wins[self.moves[best.hash][-1]] += 1

    def discourage(self, parent: Version, child: Version) -> None:
        if not self.adds_examples(child):
            self._unhelpful[parent.hash].append(f"This edit did not help.\n{unified_diff(parent, child)}")

    def _shown(
        self, failures: Sequence[Attempted], passes: Sequence[Attempted]
    ) -> tuple[list[Attempted], list[Attempted]]:
        """Choose the cases for a prompt. It gets half as many after each time that it did not fit the model."""
        share = 0.5 ** self.dropped["did not fit the model"]
        counters_first = sorted(passes, key=lambda each: each.case.purpose != "counter")
        return (
            fitting(failures, round(_FAILURES_SHOWN * share), _FAILURE_CHARACTERS * share),
            fitting(counters_first, round(_PASSES_SHOWN * share), _PASS_CHARACTERS * share),
        )

    def _promise(self, move: Move) -> float:
        """A model gets a second try before examples do, unless it gave no edit at all."""
        is_doubted = move in EXAMPLE_MOVES and not self.dropped["held no edit"]
        return (self._wins[move] + 1) / (self.attempts[move] + (3 if is_doubted else 2))

    def _reviewed(self, position: Position, child: Version) -> Version:
        found = review(position, self._start, child)
        self.corrections |= found.corrections
        if not found.idle or found.version.hash in self.moves or not self.is_allowed(found.version):
            return child
        self.idle[found.version.hash] = found.idle
        return found.version

    def _screen(self, parent: Version, child: Version) -> None:
        if any(change_id(other, child) == change_id(other, other) for other in (parent, self._job.baseline)):
            raise Dropped("changed nothing")
        if child.hash in self.moves:
            raise Dropped("was tried before")
        try:
            self._require_allowed(child)
        except Dropped as dropped:
            if dropped.gate:
                self.refused = child
            raise

    def _require_allowed(self, child: Version) -> None:
        baseline = self._job.baseline
        # The model is shown secrets masked, and must not write the mask over one.
        if any(text.count(MASK) > self._start.files.get(path, "").count(MASK) for path, text in child.files.items()):
            raise Dropped("did not apply", f"It writes {MASK}, which only stands for a secret.")
        if problem := self._rules.check_edit(baseline, child.files):
            raise Dropped("did not apply", problem)
        if found_in(child.files.values(), self._job.unquotable):
            raise Dropped("quoted a trace", "Say it in words of your own.")
        findings = self._rules.check(baseline, child, self._job.limits)
        for finding in [*findings, *check_addresses(baseline, child, self._job.train)]:
            if finding.outcome == "fail":
                raise Dropped(f"failed the {finding.gate} gate", finding.reason, finding.gate)
        if change_id(baseline, child) in self._job.banned:
            raise Dropped("was declined before", "A person did not want it.")


def mutated(text: str, dice: random.Random) -> str:
    """Add a sentence of general advice, or remove, repeat or swap sentences."""
    spans = [match.span(1) for match in _SENTENCE.finditer(text)]
    if not spans:
        return text or dice.choice(_ADVICE)
    change = dice.choice(("advise", "advise", "remove", "repeat", "swap"))
    start, end = dice.choice(spans)
    if change == "remove":
        return text[:start] + text[end:].lstrip(" ")
    if change == "swap" and len(spans) > 1:
        (start, end), (later, last) = sorted(dice.sample(spans, 2))
        return text[:start] + text[later:last] + text[end:later] + text[start:end] + text[last:]
    return f"{text[:end]} {text[start:end] if change == 'repeat' else dice.choice(_ADVICE)}{text[end:]}"
