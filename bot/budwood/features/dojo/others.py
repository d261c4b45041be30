"""The weaknesses of a repository's other artifacts, which compete with its skills' for a search."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from budwood.analysis.blame import Charge
from budwood.analysis.citing import Citing
from budwood.analysis.evidence import Evidence, told
from budwood.analysis.findings import Analysis, Weakness
from budwood.analysis.lessons import MOST_LESSONS, Lessons
from budwood.analysis.readings import Refinement
from budwood.analysis.review import Review
from budwood.analysis.tally import Source, Tally
from budwood.analysis.weaknesses import RECURRING_SESSIONS, in_order
from budwood.artifacts.model import Artifact
from budwood.catalog.catalog import Catalog
from budwood.catalog.protection import protections
from budwood.config.settings import read_settings
from budwood.pipeline.kind import kind_of
from budwood.traces.session import Call, Session


@dataclass
class _Account:
    tally: Tally = field(default_factory=Tally)
    causes: Counter[str] = field(default_factory=Counter)
    evidence: list[Evidence] = field(default_factory=list)


class Others:
    """`since` gives the time of an artifact's last change, before which sessions show nothing about it."""

    def __init__(
        self,
        sessions: Iterable[Session],
        catalog: Catalog,
        refinement: Refinement,
        since: Callable[[Artifact], float | None],
    ) -> None:
        self._since = since
        self._accounts: defaultdict[Artifact, _Account] = defaultdict(_Account)
        entries = [e for e in catalog.others if e.is_usable and not e.off_limits]
        protected = protections(catalog, read_settings(catalog.tree)) if entries else {}
        theirs = {*protected, *(path for e in catalog.entries if e.artifact.path in protected for path in e.paths)}
        by_kind = defaultdict(list)
        for entry in entries:
            if entry.artifact.path not in theirs:
                by_kind[entry.artifact.kind].append(entry)
        self._blames = {kind: blame(own) for kind, own in by_kind.items() if (blame := kind_of(kind).blame)}
        for session in sessions if self._blames else ():
            self._add(session, refinement)

    def added_to(self, analysis: Analysis) -> Analysis:
        """What a search can now try is no longer left to a person."""
        citing = Citing()
        recurring = {
            a: account for a, account in self._accounts.items() if account.tally.sessions >= RECURRING_SESSIONS
        }
        ours = [
            Weakness(
                **citing.fields(account.tally),
                key=key_of(artifact),
                kind=self._blames[artifact.kind].weakness,
                action=self._blames[artifact.kind].action,
                subject=artifact.name,
                cause=account.causes.most_common(1)[0][0],
                since=self._since(artifact),
            )
            for artifact, account in recurring.items()
        ]
        taken = {session for weakness in ours for session in weakness.cited}
        kept = [
            w
            for w in analysis.weaknesses
            if w.kind not in ("tool", "corrections", "habit") or not set(w.cited) <= taken
        ]
        facts = {"weaknesses": tuple(in_order([*kept, *ours])), "source_ids": analysis.source_ids | citing.source_ids}
        return analysis.model_copy(update=facts)

    def artifact(self, weakness: Weakness) -> Artifact | None:
        return next((artifact for artifact in self._accounts if key_of(artifact) == weakness.key), None)

    def lessons(self, artifact: Artifact, cause: str) -> Lessons:
        evidence = tuple(self._accounts[artifact].evidence)
        return Lessons(evidence=evidence, cause=cause, quotable=False, address=artifact.address)

    def _add(self, session: Session, refinement: Refinement) -> None:
        source, review, charges = Source(session), Review(session, refinement), list[Charge]()
        for blame in self._blames.values():
            charges += blame.charges(session, review, tuple(charges))
        for charge in charges:
            artifact, step = charge.entry.artifact, charge.trouble.step
            at, since = step.at or session.started_at, self._since(artifact)
            if since and (at or 0) < since:
                continue
            account = self._accounts[artifact]
            sessions = account.tally.sessions
            account.tally.add(source, step.error if isinstance(step, Call) else step.text)
            account.causes[charge.trouble.cause] += 1
            if account.tally.sessions > sessions:
                evidence = told(session, [charge.trouble], at).model_copy(
                    update={"expected_tool": charge.expected_tool}
                )
                newest = sorted([*account.evidence, evidence], key=lambda e: (e.at or 0, e.session), reverse=True)
                account.evidence = newest[:MOST_LESSONS]
        source.session = None


def key_of(artifact: Artifact) -> str:
    return f"{artifact.kind}:{artifact.address}"
