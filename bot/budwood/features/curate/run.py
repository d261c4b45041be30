"""From a plan to a proposal. A skill is archived in the same commit that contains its replacement, or not at all."""

import re

from budwood.artifacts.markdown import leaves_fence_open, sections
from budwood.artifacts.model import Artifact
from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.base.words import one_line
from budwood.cases.model import Case
from budwood.catalog.case_files import with_cases
from budwood.catalog.entry import Entry
from budwood.features.curate.survey import Plan
from budwood.features.learn.layout import add_to_section
from budwood.features.writes.archive import archive
from budwood.ledger.record import Run
from budwood.pipeline.authored import Candidate
from budwood.pipeline.authoring import Author
from budwood.pipeline.context import RunContext
from budwood.pipeline.environment import Environment
from budwood.pipeline.run import run_attempt
from budwood.repository.draft import Draft
from budwood.repository.listing import inside

_BLOCK = re.compile(r"(?<=\n)(?=\n|[-*] |\d+\. )")
_NUMBER = re.compile(r"^\s*(?:\d+\.|[-*]) ")


def curate(environment: Environment, plan: Plan, base: str = "HEAD", unattended: bool = False) -> Run:
    return run_attempt(environment, base, lambda context: _Curator(context, plan, unattended))


class _Curator(Author):
    action = "curate"

    def __init__(self, context: RunContext, plan: Plan, unattended: bool) -> None:
        super().__init__(context, Artifact(kind="skill", name="", path=plan.into or plan.archive), None, unattended)
        self.plan = plan
        self.notes.append(plan.reason)

    def propose(self) -> Candidate:
        context, plan = self.context, self.plan
        going, keeper = context.catalog.find(plan.archive), context.catalog.find(plan.into or plan.archive)
        self.intend(artifact=keeper.artifact, archived=plan.archive)
        self.require_no_proposal(plan.archive, plan.into)
        draft, subject = Draft(context.repository, context.base), f"Archive {going.artifact.name}"
        if plan.into:
            subject = f"Merge {going.artifact.name} into {keeper.artifact.name}"
            _absorb(draft, keeper, going)
            known = {case.key for case in keeper.cases}
            if carried := [case for case in going.cases if case.key not in known and _is_plain(case)]:
                for path, data in with_cases(context.catalog.tree, keeper, carried).items():
                    draft.put(path, data)
        archive(draft, context.catalog, context.settings, going, context.time)
        bare = Candidate(self.commit(draft, subject), self.intent)
        if not plan.into or not self.deserves_cases(bare):
            return bare
        self.intend(archived_cases=tuple(self._tasks(going)))
        return Candidate(bare.head, self.intent, self._tasks(keeper))

    def _tasks(self, entry: Entry) -> list[Case]:
        """Give a skill's own cases, or have some written from its text as it was."""
        own = [case for case in entry.cases if self.context.harness.can_score(case)]
        cases = own or self.starter_cases(entry.usable_version().text, [])
        return [case for case in cases if case.should_trigger is None]


def _is_plain(case: Case) -> bool:
    """Any other stays in the archive, with the files that it needs."""
    return not (case.files or case.neighbour or case.should_trigger is False) and case.pass_mark is None and case.trims


def _absorb(draft: Draft, keeper: Entry, absorbed: Entry) -> None:
    """Give the keeper every block and file of the other's that it lacks."""
    text = keeper.usable_version().text
    for place, section in enumerate(sections(absorbed.usable_version().text)):
        known = {"", *(_said(block) for own in sections(text) for block in _blocks(own.content))}
        lacking = "".join(block for block in _blocks(section.content) if _said(block) not in known)
        if lacking.strip():
            opening = sections(text)[0].title if sections(text) else ""
            text = add_to_section(text, section.title if place and section.title else opening, lacking)
    draft.put(keeper.artifact.path, text.encode())
    for path in draft.under(absorbed.folder):
        name = inside(absorbed.folder, path)
        to = f"{keeper.folder}/{name}"
        if path == absorbed.artifact.path or path in absorbed.case_files or name.startswith("evals/"):
            continue
        if to in draft.paths and draft.read(to) != draft.read(path):
            raise InputError(f"Both skills have a {code(name)}, and the two differ.", "Merge them by hand.")
        draft.copy(path, to)


def _said(block: str) -> str:
    """Only a whole block is a repeat: "Force the push" is also a part of "Never force the push"."""
    return one_line(_NUMBER.sub("", block))


def _blocks(content: str) -> list[str]:
    blocks: list[str] = []
    for piece in _BLOCK.split(content.replace("\r\n", "\n")):
        if blocks and leaves_fence_open(blocks[-1]):
            blocks[-1] += piece
        else:
            blocks.append(piece)
    return blocks
