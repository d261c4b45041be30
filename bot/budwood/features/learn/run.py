"""From sources, or from a lesson in traces, to one measured skill, patch or fact."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass, field

from budwood.artifacts.changes import changed_files
from budwood.artifacts.model import Artifact, Version
from budwood.artifacts.skill import body_start, parse_skill
from budwood.base.errors import InputError, ProviderError
from budwood.base.markdown import code, count, listed
from budwood.base.secrets.scan import mask_secrets
from budwood.base.values import Value
from budwood.cases.splits import in_split, quoted_in
from budwood.catalog.case_files import with_cases
from budwood.catalog.catalog import Catalog
from budwood.catalog.entry import Entry
from budwood.catalog.memory_files import Target, open_memory
from budwood.catalog.places import root_of, skills_in, usual_root
from budwood.catalog.protection import protections, require_unpinned
from budwood.features.learn import report as say
from budwood.features.learn.capture import Lesson
from budwood.features.learn.drafting import (
    HERMES_TOOLS,
    Drafted,
    DraftJob,
    EditSkillJob,
    NewSkill,
    Refusal,
    StateFactJob,
    WriteSkillJob,
)
from budwood.features.learn.editing import UnusableError, edited_files, new_files
from budwood.features.learn.house import House, house_of
from budwood.features.learn.layout import sentence
from budwood.features.learn.sources import Source, excerpt, redacted, without_details
from budwood.features.writes.memory import apply_to_memory
from budwood.features.writes.operations import MemoryOperation
from budwood.features.writes.shelf import find_skill
from budwood.gates.authoring import SKILL_NAME, check_grounding, check_triggers
from budwood.gates.finding import Finding
from budwood.gates.hermes import is_hermes
from budwood.gates.text import SizeLimits
from budwood.ledger.past import Past
from budwood.ledger.record import EntryChange, Growth, Run
from budwood.pipeline.authored import Candidate, screen
from budwood.pipeline.authoring import Author, model_failure
from budwood.pipeline.environment import Environment
from budwood.pipeline.triggers import measure_triggers
from budwood.repository.draft import Draft
from budwood.repository.listing import inside

_SHOWN_CHARACTERS = (400_000, 60_000, 12_000)
"""How much of the sources a model reads. Each after the first is for a context too small for the one before."""
_HOUSE_SHARE = 1 / 8
_WISH_CHARACTERS = 4000


class Material(Value):
    """What a person pointed at. None of it need be redacted yet, except the lesson."""

    sources: tuple[Source, ...] = ()
    wish: str = ""
    update: str = ""
    """The skill to patch."""
    lesson: Lesson | None = None
    logins: tuple[str, ...] = ()
    """Names to redact that the texts themselves may not give away."""


@dataclass(frozen=True)
class LearnRequest:
    material: Material
    base: str = "HEAD"
    issue: int | None = None
    unattended: bool = False


def learn(environment: Environment, request: LearnRequest) -> Run:
    return _Learner(request).run(environment, request.base)


@dataclass
class _Attempt:
    """One try at the change. It has no candidate if it changes nothing, or could not be made into files."""

    said: str = ""
    candidate: Candidate | None = None
    faults: list[str] = field(default_factory=list)


class _Learner(Author):
    action = "learn"

    def __init__(self, request: LearnRequest) -> None:
        super().__init__(Artifact(name="a new skill", path=""), request.issue, request.unattended)
        material, self.lesson = request.material, request.material.lesson
        self.update, self.wish = material.update, without_details(material.wish, material.logins)[:_WISH_CHARACTERS]
        self.sources = [redacted(source, material.logins) for source in material.sources if source.text.strip()]
        self.rooms = list(_SHOWN_CHARACTERS)
        self.covering: Entry | None = None
        """The skill that is patched, if one is."""
        self.notes += [f"Sources: {listed(source.name for source in self.sources)}."] if self.sources else []
        self.provenance: list[Finding] = []
        if self.lesson:
            self.sources.insert(0, Source(name="an agent's session", text=self.lesson.account))
            self.provenance.append(say.verified(self.lesson))
            self.notes.append(say.lesson_note(self.lesson))
            self.intend(lesson=self.lesson.key)
        self.everything = "\n".join([self.wish, *(f"{source.name}\n{source.text}" for source in self.sources)])

    def write(self) -> Candidate | None:
        if not self.sources:
            raise InputError("There is nothing to learn from: the sources hold no text.")
        lesson = self.lesson
        if lesson and (target := lesson.memory) and not self.update and len(self.sources) == 1:
            return self._in_two_tries(lambda refusal: self._fact(lesson, target, refusal)).candidate
        self.covering = self._named()
        attempt = self._in_two_tries(self._skill)
        if (total := sum(len(source.text) for source in self.sources)) > self.rooms[0]:
            self.notes.append(f"The model read about {self.rooms[0]:,} of the sources' {count(total, 'character')}.")
        if self.covering:
            outcome = "it is patched" if attempt.candidate else "there is nothing to add"
            self.notes.append(f"{code(self.covering.artifact.name)} already covers this job, so {outcome}.")
        return self._with_cases(attempt.candidate) if attempt.candidate else None

    def _in_two_tries(self, attempt_with: Callable[[Refusal | None], _Attempt]) -> _Attempt:
        """If a draft is refused, the model hears why and writes one more."""
        attempt = attempt_with(None)
        if attempt.faults:
            reasons = " ".join(attempt.faults)
            self.notes.append(f"The model's first draft was refused, and it had one more try. {reasons}")
            attempt = attempt_with(Refusal(draft=attempt.said, reasons=reasons))
        if attempt.faults and attempt.candidate is None:
            raise ProviderError(f"The model gave nothing usable. {' '.join(attempt.faults)}")
        return attempt

    def _named(self) -> Entry | None:
        """Give the skill that the request names, or that was in force when the lesson was learned."""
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

    def _skill(self, refusal: Refusal | None) -> _Attempt:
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
        names = {entry.artifact.name.casefold(): entry.artifact.name for entry in skills_in(catalog)}
        if covering := names.get(written.covered_by.strip().casefold()) or names.get(_name_in(written).casefold()):
            self.covering = self._changeable(find_skill(catalog, covering))
            return self._patch(self.covering, None)
        return self._add(written, root)

    def _add(self, written: NewSkill, root: str) -> _Attempt:
        said, name = written.model_dump_json(), _name_in(written)
        if not written.skill_md.strip():
            return _Attempt(said, faults=["It wrote no skill, and named none that exists."])
        # A name that is not valid never reaches a path. The standards gate refuses it.
        name = name if SKILL_NAME.fullmatch(name) else "unnamed"
        path = posixpath.join(root, name, "SKILL.md")
        self.intend(artifact=Artifact(name=name, path=path))
        self.require_no_proposal(path)
        try:
            files = new_files(path, written.skill_md, written.references)
        except UnusableError as error:
            return _Attempt(said, faults=[str(error)])
        house = self._house(self.rooms[0])
        return self._place(said, Version(main=path, files={path: ""}), files, f"{house.listing}\n{house.samples}")

    def _patch(self, entry: Entry, refusal: Refusal | None) -> _Attempt:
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
            return _Attempt(said, faults=[str(error)])
        return self._place(said, version, files) if files else _Attempt(said)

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
            raise model_failure(drafted.failure)
        return drafted

    def _place(self, said: str, before: Version, files: dict[str, str], house: str = "") -> _Attempt:
        """Commit a skill's files and gate them. What it took from the repository's own skills needs no other source."""
        context, draft = self.context, Draft(self.context.repository, self.context.base)
        if taken := [path for path in files if path in draft.paths and not before.files.get(path)]:
            return _Attempt(said, faults=[f"{listed(taken)} already holds something else."])
        for path, text in files.items():
            draft.put(path, text.encode(errors="replace"))
        known = "\n".join([self.everything, house, *HERMES_TOOLS])
        self.intend(provenance=(*self.provenance, check_grounding(before, before.with_files(files), known)))
        candidate = Candidate(self._commit_skill(draft), self.intent)
        faults = self._faults(candidate)
        if not faults and not self.covering and (entry := Catalog(draft).at(before.main)):
            # The journal keeps these replies, so they are not paid for again when the skill is examined.
            triggers = check_triggers(measure_triggers(context, entry, "")[0])
            if triggers.outcome == "fail":
                faults = [f"The description draws another skill's requests: {triggers.reason}"]
        return _Attempt(said, candidate, faults)

    def _commit_skill(self, draft: Draft) -> str:
        return self.commit(draft, f"{'Patch' if self.covering else 'Add'} the skill {self.intent.artifact.name}")

    def _faults(self, candidate: Candidate) -> list[str]:
        result = screen(self.context, candidate)
        self.edit = result.edit
        return [finding.reason for finding in result.findings if finding.outcome == "fail"]

    def _with_cases(self, bare: Candidate) -> Candidate:
        """Cases are paid for only once the text has passed its gates."""
        context, artifact = self.context, self.intent.artifact
        if (result := screen(context, bare)).verdict != "unproven" or self.is_banned(result):
            return bare
        draft = Draft(context.repository, context.base)
        for path in context.repository.changed_paths(context.base, bare.head):
            draft.put(path, context.repository.tree(bare.head).read(path))
        entry, past = Catalog(draft).at(artifact.path), Past(context.ledger, artifact)
        assert entry
        version = entry.usable_version()
        taught = _what_changed(self.covering.usable_version(), version) if self.covering else version.text
        known = {case.key for case in entry.cases}
        own = [self.lesson.case] if self.lesson else []
        new = [case for case in own + self.starter_cases(taught, [*entry.cases, *own]) if case.key not in known]
        self.growth = Growth(cases=tuple(new), reported=own[0].key if own else "")
        if new:
            draft.put(*with_cases(context.catalog.tree, entry, new))
        elif not entry.cases:
            raise InputError("The model wrote no case that tells a right reply from a wrong one.", "Give more detail.")
        cases = past.split([*entry.cases, *new], quoted_in(self.everything, entry.cases))
        look = past.looks(in_split(cases, "holdout")) + 1
        return Candidate(self._commit_skill(draft), self.intent, cases, self.growth.reported, look)

    def _fact(self, lesson: Lesson, target: Target, refusal: Refusal | None) -> _Attempt:
        context = self.context
        file, draft = (
            open_memory(context.catalog.tree, context.settings, target),
            Draft(context.repository, context.base),
        )
        self.intend(artifact=file.artifact)
        self.require_no_proposal(file.path)
        if any(all(phrase.casefold() in text.casefold() for phrase in lesson.phrases) for text in file.memory.texts):
            self.notes.append("An entry already names all that this would.")
            return _Attempt()
        entries = tuple(map(mask_secrets, file.memory.texts))
        job = StateFactJob(account=lesson.account, phrases=lesson.phrases, entries=entries, refusal=refusal)
        drafted = context.perform(job, Drafted, "stating the fact")
        if not (fact := sentence(drafted.fact)):
            raise model_failure(drafted.failure or "malformed")
        apply_to_memory(draft, [MemoryOperation(action="add", target=target, content=fact)], context.settings, "")
        stated = Version(main=file.path, files={file.path: fact})
        self.intend(
            entries=(EntryChange(kind="promoted", new=file.memory.normal(mask_secrets(fact))),),
            provenance=(*self.provenance, check_grounding(stated.without_skill(), stated, self.everything)),
        )
        self.growth = Growth(reported=lesson.case.key)
        head = self.commit(draft, f"Add an entry to {posixpath.basename(file.path)}")
        candidate = Candidate(head, self.intent, [lesson.case], lesson.case.key)
        return _Attempt(fact, candidate, self._faults(candidate))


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
