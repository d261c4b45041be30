"""Learning a new skill, or a patch to the one that already covers the job."""

import posixpath
from collections.abc import Callable

from budwood.artifacts.changes import changed_files
from budwood.artifacts.model import Artifact, Version
from budwood.artifacts.skill import body_start, parse_skill
from budwood.base.errors import InputError
from budwood.base.markdown import code, count, listed
from budwood.base.secrets.scan import mask_secrets
from budwood.cases.splits import in_split, quoted_in
from budwood.catalog.case_files import with_cases
from budwood.catalog.catalog import Catalog
from budwood.catalog.entry import Entry
from budwood.catalog.places import root_of, usual_root
from budwood.catalog.protection import protections, require_unpinned
from budwood.features.learn.drafting import (
    HERMES_TOOLS,
    Drafted,
    DraftJob,
    EditSkillJob,
    NewSkill,
    Refusal,
    WriteSkillJob,
)
from budwood.features.learn.editing import UnusableError, edited_files, new_files
from budwood.features.learn.house import House, house_of
from budwood.features.learn.learner import Attempt, Learner
from budwood.features.learn.request import LearnRequest
from budwood.features.learn.sources import excerpt
from budwood.features.writes.archive import find_skill
from budwood.gates.authoring import SKILL_NAME, check_grounding, check_triggers
from budwood.gates.hermes import is_hermes
from budwood.gates.text import SizeLimits
from budwood.ledger.past import Past
from budwood.ledger.record import Growth
from budwood.pipeline.authored import Candidate
from budwood.pipeline.authoring import model_failure
from budwood.pipeline.context import RunContext
from budwood.pipeline.triggers import measure_triggers
from budwood.repository.draft import Draft
from budwood.repository.listing import inside

_SHOWN_CHARACTERS = (400_000, 60_000, 12_000)
"""How much of the sources a model reads. Each after the first is for a context too small for the one before."""
_HOUSE_SHARE = 1 / 8


class SkillLearner(Learner):
    def __init__(self, context: RunContext, request: LearnRequest) -> None:
        super().__init__(context, request)
        self.update = request.material.update
        self.rooms = list(_SHOWN_CHARACTERS)
        self.covering: Entry | None = None
        """The skill that is patched, if one is."""

    def propose(self) -> Candidate | None:
        self.covering = self._named()
        attempt = self.in_two_attempts(self._skill)
        if (total := sum(len(source.text) for source in self.sources)) > self.rooms[0]:
            self.notes.append(f"The model read about {self.rooms[0]:,} of the sources' {count(total, 'character')}.")
        if self.covering:
            outcome = "it is patched" if attempt.candidate else "there is nothing to add"
            self.notes.append(f"{code(self.covering.artifact.name)} already covers this job, so {outcome}.")
        return self._with_cases(attempt.candidate) if attempt.candidate else None

    def _named(self) -> Entry | None:
        """Give the skill that the request names, or that was active when the lesson was learned."""
        catalog = self.context.catalog
        name = self.update or (
            self.lesson.skill if self.lesson and catalog.matching(f"skill:{self.lesson.skill}") else ""
        )
        return self._changeable(find_skill(catalog, name)) if name else None

    def _changeable(self, entry: Entry) -> Entry:
        context = self.context
        self.intend(artifact=entry.artifact)
        entry.usable_version()
        require_unpinned(context.catalog, context.settings, entry)
        if self.unattended and (found := protections(context.catalog, context.settings).get(entry.artifact.path)):
            raise InputError(f"{code(entry.artifact.name)} {found.reason}, so it is left as it is.")
        self.require_no_proposal(entry.artifact.path)
        return entry

    def _skill(self, refusal: Refusal | None) -> Attempt:
        if self.covering:
            return self._patch(self.covering, refusal)
        catalog, root = self.context.catalog, usual_root(self.context.catalog)

        def job(room: int) -> DraftJob:
            return WriteSkillJob(
                sources=excerpt(self.sources, self.wish, room),
                wish=self.wish,
                house=self._house(room),
                is_hermes=is_hermes(catalog, root),
                most_characters=SizeLimits().characters,
                refusal=refusal,
            )

        written = self._ask(job, "writing the skill").skill
        assert written
        names = {entry.artifact.name.casefold(): entry.artifact.name for entry in catalog.entries}
        if covering := names.get(written.covered_by.strip().casefold()) or names.get(_name_in(written).casefold()):
            self.covering = self._changeable(find_skill(catalog, covering))
            return self._patch(self.covering, None)
        return self._add(written, root)

    def _add(self, written: NewSkill, root: str) -> Attempt:
        said, name = written.model_dump_json(), _name_in(written)
        if not written.skill_md.strip():
            return Attempt(said, problems=["It wrote no skill, and named none that exists."])
        # A name that is not valid never reaches a path. The standards gate refuses it.
        name = name if SKILL_NAME.fullmatch(name) else "unnamed"
        path = posixpath.join(root, name, "SKILL.md")
        self.intend(artifact=Artifact(kind="skill", name=name, path=path))
        self.require_no_proposal(path)
        try:
            files = new_files(path, written.skill_md, written.references)
        except UnusableError as error:
            return Attempt(said, problems=[str(error)])
        house = self._house(self.rooms[0])
        return self._place(
            said, Version(kind="skill", main=path, files={path: ""}), files, f"{house.listing}\n{house.samples}"
        )

    def _patch(self, entry: Entry, refusal: Refusal | None) -> Attempt:
        version = entry.usable_version()

        def job(room: int) -> DraftJob:
            return EditSkillJob(
                sources=excerpt(self.sources, self.wish, room),
                wish=self.wish,
                files=_shown_files(version, room // 2),
                is_hermes=is_hermes(self.context.catalog, root_of(entry.folder)),
                room_characters=SizeLimits().allowed(version.text) - len(version.text),
                refusal=refusal,
            )

        written = self._ask(job, "editing the skill").edits
        assert written
        said = written.model_dump_json()
        try:
            files = edited_files(version, written.edits)
        except UnusableError as error:
            return Attempt(said, problems=[str(error)])
        return self._place(said, version, files) if files else Attempt(said)

    def _house(self, room: int) -> House:
        subject = self.everything[: _SHOWN_CHARACTERS[-1]]
        return house_of(self.context.catalog, self.context.settings, subject, int(room * _HOUSE_SHARE))

    def _ask(self, job_for: Callable[[int], DraftJob], stage: str) -> Drafted:
        """Show the model less each time that its context overflows."""
        drafted = self.context.perform(job_for(self.rooms[0]), Drafted, stage)
        while drafted.failure == "overflow" and len(self.rooms) > 1:
            self.rooms.pop(0)
            drafted = self.context.perform(job_for(self.rooms[0]), Drafted, stage)
        if drafted.failure:
            raise model_failure(drafted.failure, drafted.cause)
        return drafted

    def _place(self, said: str, before: Version, files: dict[str, str], house: str = "") -> Attempt:
        """Commit a skill's files and gate them. What it took from the repository's own skills needs no other source."""
        context, draft = self.context, Draft(self.context.repository, self.context.base)
        if taken := [path for path in files if path in draft.paths and not before.files.get(path)]:
            return Attempt(said, problems=[f"{listed(taken)} already holds something else."])
        for path, text in files.items():
            draft.put(path, text.encode(errors="replace"))
        known = "\n".join([self.everything, house, *HERMES_TOOLS])
        self.intend(provenance=(*self.provenance, check_grounding(before, before.with_files(files), known)))
        candidate = Candidate(self._commit_skill(draft), self.intent)
        problems = self.problems_of(candidate)
        if not problems and not self.covering and (entry := Catalog(draft).at(before.main)):
            # The journal keeps these replies, so they are not paid for again when the skill is examined.
            triggers = check_triggers(measure_triggers(context, entry, "")[0])
            if triggers.outcome == "fail":
                problems = [f"The description draws another skill's requests: {triggers.reason}"]
        return Attempt(said, candidate, problems)

    def _commit_skill(self, draft: Draft) -> str:
        return self.commit(draft, f"{'Patch' if self.covering else 'Add'} the skill {self.artifact.name}")

    def _with_cases(self, bare: Candidate) -> Candidate:
        context, artifact = self.context, self.artifact
        if not self.deserves_cases(bare):
            return bare
        draft = Draft(context.repository, context.base)
        for path in context.repository.changed_paths(context.base, bare.head):
            draft.put(path, context.repository.tree(bare.head).read(path))
        entry, past = Catalog(draft).at(artifact.path), Past(context.ledger, artifact)
        assert entry
        version = entry.usable_version()
        from_traces = _what_changed(self.covering.usable_version(), version) if self.covering else version.text
        known = {case.key for case in entry.cases}
        own = [self.lesson.case] if self.lesson else []
        new = [case for case in own + self.starter_cases(from_traces, [*entry.cases, *own]) if case.key not in known]
        self.growth = Growth(cases=tuple(new), reported=own[0].key if own else "")
        if new:
            for path, data in with_cases(context.catalog.tree, entry, new).items():
                draft.put(path, data)
        elif not entry.cases:
            raise InputError("The model wrote no case that tells a right reply from a wrong one.", "Give more detail.")
        cases = past.split([*entry.cases, *map(entry.adopt, new)], quoted_in(self.everything, entry.cases))
        attempt = past.measurements(in_split(cases, "holdout")) + 1
        return Candidate(self._commit_skill(draft), self.intent, cases, self.growth.reported, attempt)


def _name_in(written: NewSkill) -> str:
    try:
        return parse_skill(written.skill_md).name
    except InputError:
        return ""


def _shown_files(version: Version, characters: int) -> dict[str, str]:
    """Give a skill's own file whole, and each reference for which there is still room."""
    shown = {}
    for path, text in version.files.items():
        if path == version.main or len(text) <= characters:
            shown[inside(posixpath.dirname(version.main), path)] = mask_secrets(text)
            characters -= len(text)
    return shown


def _what_changed(before: Version, after: Version) -> str:
    """Give the front matter and the paragraphs that a patch touched, so that its cases are about those."""
    touched = [
        paragraph
        for _, old, new in changed_files(before, after)
        for paragraph in new[body_start(new) :].replace("\r\n", "\n").split("\n\n")
        if paragraph not in old.replace("\r\n", "\n")
    ]
    return "\n\n".join([after.text[: body_start(after.text)].strip(), *touched])
