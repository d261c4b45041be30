"""What the runs share that write their change with no search: a learned skill, a consolidation, a curation."""

from budwood.artifacts.model import Artifact
from budwood.base.errors import InputError, ProviderError
from budwood.base.markdown import code
from budwood.base.values import digest
from budwood.casegen.allowance import Allowance
from budwood.casegen.writing import WriteCasesJob, Written
from budwood.cases.model import Case
from budwood.ledger.past import Past
from budwood.ledger.record import Intent, Result, Run
from budwood.pipeline.authored import Candidate, examine, screen
from budwood.pipeline.context import RunContext
from budwood.pipeline.judge import check_judge
from budwood.pipeline.proposals import pending
from budwood.pipeline.run import Attempt
from budwood.repository.draft import Draft

_CASES_SHARE = 0.5
_FAILURES = {
    "cut_off": "Its reply was cut off. Raise `BUDWOOD_MAX_REPLY_TOKENS`.",
    "malformed": "Its reply was not in the form that was asked for.",
    "overflow": "The text does not fit its context.",
}


class Author(Attempt[Candidate | None]):
    """A subclass proposes one candidate, or None if there is nothing to change."""

    action: str

    def __init__(self, context: RunContext, artifact: Artifact, issue: int | None, unattended: bool) -> None:
        super().__init__(context)
        self.intent = Intent(artifact=artifact)
        self.issue, self.unattended = issue, unattended
        self._candidate: Candidate | None = None

    @property
    def artifact(self) -> Artifact:
        return self.intent.artifact

    def assess(self, change: Candidate | None) -> Result:
        if change is None or change.head == self.context.base:
            return Result(artifact=self.artifact, verdict="no_gain")
        self._candidate, result = change, screen(self.context, change)
        if self._is_banned(result):
            self.notes.append("A person declined or reverted this same change, so it is not proposed again.")
            return result.model_copy(update={"verdict": "no_gain"})
        return examine(self.context, change)

    def record(self, result: Result) -> Run:
        is_wanted = not self.unattended or result.reported_case != "fail"
        is_proposed = result.verdict == "improved" or (result.verdict == "unproven" and is_wanted)
        proposal = self._candidate if is_proposed else None
        return self.context.record(
            action=self.action,
            head=proposal.head if proposal else None,
            cases=tuple(self.context.harness.as_measured(case) for case in proposal.cases) if proposal else (),
            issue=self.issue,
            unattended=self.unattended,
            results=(result,),
            notes=tuple(self.notes),
            growth=self.growth,
            intent=self.intent,
        )

    def intend(self, **facts: object) -> None:
        self.intent = self.intent.model_copy(update=facts)

    def require_no_proposal(self, *paths: str) -> None:
        for run in pending(self.context.repository, self.context.ledger):
            if (artifact := run.results[0].artifact).path in paths:
                raise InputError(
                    f"Proposal {code(run.id)} for {code(artifact.name)} is waiting for review.",
                    "Approve or reject it first.",
                )

    def commit(self, draft: Draft, subject: str) -> str:
        return draft.commit(self.commit_message(subject), self.context.time)

    def starter_cases(self, text: str, taken: list[Case]) -> list[Case]:
        """Have a model write cases on a finished text. Whoever wrote the text never saw them, so they are held out."""
        context, prompts = self.context, tuple(case.prompt for case in taken)
        job = WriteCasesJob(
            skill=text,
            wanted=context.settings.learn.cases,
            taken=prompts,
            samples=(),
            rubrics=check_judge(context, ()).trusted,
            seed=digest(text, prompts),
            allowance=Allowance.share_of(context.budget, _CASES_SHARE, context.broker.concurrency),
            setting=context.harness.limits_for(Case(id="", prompt="")),
        )
        drafts = context.perform(job, Written, "writing starter cases").drafts[: job.wanted]
        return [draft.as_case("model", "holdout") for draft in drafts]

    def deserves_cases(self, candidate: Candidate) -> bool:
        """Cases are paid for only once the text has passed its gates, and no person has declined it."""
        result = screen(self.context, candidate)
        return result.verdict == "unproven" and not self._is_banned(result)

    def _is_banned(self, result: Result) -> bool:
        return bool(result.edit and result.edit.id in Past(self.context.ledger, self.artifact).banned())


def model_failure(failure: str, cause: str) -> ProviderError:
    """Word an `Unfilled`'s failure and cause."""
    why = _FAILURES.get(failure) or f"{code(cause or failure, 300)}."
    return ProviderError(f"The model gave nothing usable. {why}")
