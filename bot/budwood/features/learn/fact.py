"""Learning a small fact, which needs an entry in a memory and no skill."""

import posixpath

from budwood.artifacts.model import Version
from budwood.base.secrets.scan import mask_secrets
from budwood.catalog.memory_files import open_memory
from budwood.features.learn.drafting import (
    Drafted,
    Refusal,
    StateFactJob,
)
from budwood.features.learn.layout import sentence
from budwood.features.learn.learner import Attempt, Learner
from budwood.features.writes.memory import apply_to_memory
from budwood.features.writes.operations import MemoryOperation
from budwood.gates.authoring import check_grounding
from budwood.ledger.record import EntryChange, Growth
from budwood.pipeline.authored import Candidate
from budwood.pipeline.authoring import model_failure
from budwood.repository.draft import Draft


class FactLearner(Learner):
    def propose(self) -> Candidate | None:
        return self.in_two_attempts(self._fact).candidate

    def _fact(self, refusal: Refusal | None) -> Attempt:
        context, lesson = self.context, self.lesson
        assert lesson and lesson.memory
        target = lesson.memory
        file = open_memory(context.catalog.tree, context.settings, target)
        self.intend(artifact=file.artifact)
        self.require_no_proposal(file.path)
        if any(all(phrase.casefold() in text.casefold() for phrase in lesson.phrases) for text in file.memory.texts):
            self.notes.append("An entry already names all that this would.")
            return Attempt()
        entries = tuple(map(mask_secrets, file.memory.texts))
        job = StateFactJob(account=lesson.account, phrases=lesson.phrases, entries=entries, refusal=refusal)
        drafted = context.perform(job, Drafted, "stating the fact")
        if not (fact := sentence(drafted.fact)):
            raise model_failure(drafted.failure or "malformed", drafted.cause)
        draft = Draft(context.repository, context.base)
        apply_to_memory(draft, [MemoryOperation(action="add", target=target, content=fact)], context.settings, "")
        stated = Version(kind="memory", main=file.path, files={file.path: fact})
        self.intend(
            entries=(EntryChange(kind="promoted", new=file.memory.normal(mask_secrets(fact))),),
            provenance=(*self.provenance, check_grounding(stated.without_skill(), stated, self.everything)),
        )
        self.growth = Growth(reported=lesson.case.key)
        head = self.commit(draft, f"Add an entry to {posixpath.basename(file.path)}")
        candidate = Candidate(head, self.intent, [lesson.case], lesson.case.key)
        return Attempt(fact, candidate, self.problems_of(candidate))
