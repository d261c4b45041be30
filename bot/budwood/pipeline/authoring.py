"""The road for a proposer that writes its change outright: write, examine, place on a branch, record."""

from budwood.artifacts.model import Artifact
from budwood.base.errors import BudgetError, CancelledError, InputError, ProviderError, SandboxError
from budwood.base.markdown import code
from budwood.base.values import digest
from budwood.casegen.allowance import Allowance
from budwood.casegen.writing import WriteCasesJob, Written
from budwood.cases.model import Case
from budwood.ledger.past import Past
from budwood.ledger.record import Edit, Growth, Intent, Result, Run
from budwood.pipeline.authored import Candidate, examine, screen
from budwood.pipeline.context import RunContext
from budwood.pipeline.environment import Environment
from budwood.pipeline.judge import check_judge
from budwood.pipeline.placing import slug
from budwood.pipeline.proposals import pending
from budwood.pipeline.repository_checks import require_tests_can_run
from budwood.repository.draft import Draft

_CASES_SHARE = 0.5
_FAILURES = {
    "cut_off": "Its reply was cut off. Raise `BUDWOOD_MAX_REPLY_TOKENS`.",
    "malformed": "Its reply was not in the form that was asked for.",
    "overflow": "The text does not fit its context.",
}


class Author:
    """A subclass writes one candidate. What it has found so far is kept here, so a failed run is still recorded."""

    action: str
    context: RunContext

    def __init__(self, artifact: Artifact, issue: int | None = None, unattended: bool = False) -> None:
        self.intent, self.growth = Intent(artifact=artifact), Growth()
        self.issue, self.unattended = issue, unattended
        self.notes: list[str] = []
        self.edit: Edit | None = None
        """The latest draft, which a run that cannot finish still shows."""

    def write(self) -> Candidate | None:
        """Give None if there is nothing to change."""
        raise NotImplementedError

    def run(self, environment: Environment, base: str) -> Run:
        """An error is raised only by a refusal, when nothing has been spent. A repeat gives the stored record."""
        with RunContext(environment, base) as self.context:
            if run := self.context.ledger.find(environment.run_id):
                return run
            self.context.repository.require_room_for_branches()
            require_tests_can_run(self.context)
            try:
                run = self._try()
            except (CancelledError, KeyboardInterrupt):
                if self.context.usage.tokens:
                    self.context.ledger.add(self._errored("The run was cancelled."))
                raise
            except (BudgetError, InputError, ProviderError, SandboxError) as error:
                if not self.context.usage.tokens and not isinstance(error, ProviderError):
                    raise
                run = self._errored(str(error))
            self.context.ledger.add(run)
            return run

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
        return draft.commit(f"{subject}\n\nBudwood-Run: {self.context.environment.run_id}", self.context.time)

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

    def is_banned(self, result: Result) -> bool:
        return bool(result.edit and result.edit.id in Past(self.context.ledger, self.intent.artifact).banned())

    def _try(self) -> Run:
        context, candidate = self.context, self.write()
        if candidate is None or candidate.head == context.base:
            return self._record(Result(artifact=self.intent.artifact, verdict="no_gain"))
        result = screen(context, candidate)
        if self.is_banned(result):
            self.notes.append("A person declined or reverted this same change, so it is not proposed again.")
            return self._record(result.model_copy(update={"verdict": "no_gain"}))
        result = examine(context, candidate)
        is_unfixed = result.reported_case == "fail"
        if result.verdict != "improved" and (result.verdict != "unproven" or (self.unattended and is_unfixed)):
            return self._record(result)
        branch = f"budwood/{slug(self.intent.artifact.name)}-{context.environment.run_id}"
        head = context.repository.move_branch(branch, candidate.head, None)
        if head is None:
            raise InputError(f"The branch {code(branch)} could not be made.", "Delete any branch of that name.")
        return self._record(result, head=head, branch=branch, cases=tuple(candidate.cases))

    def _errored(self, cause: str) -> Run:
        return self._record(Result(artifact=self.intent.artifact, verdict="errored", error=cause, edit=self.edit))

    def _record(self, result: Result, **proposal: object) -> Run:
        return self.context.record(
            action=self.action,
            issue=self.issue,
            unattended=self.unattended,
            results=(result,),
            notes=tuple(self.notes),
            growth=self.growth,
            intent=self.intent,
            **proposal,
        )


def model_failure(failure: str) -> ProviderError:
    """Word an `Unfilled`'s failure and cause."""
    return ProviderError(f"The model gave nothing usable. {_FAILURES.get(failure) or f'{code(failure, 300)}.'}")
