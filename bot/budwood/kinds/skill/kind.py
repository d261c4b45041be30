"""A skill is scored on its own cases, and beside the skills that are related to it."""

import posixpath
from collections.abc import Sequence

from budwood.artifacts.model import Artifact, Version
from budwood.base.markdown import code, listed
from budwood.cases.assertions import can_run, is_rubric
from budwood.cases.model import Case
from budwood.catalog.catalog import Catalog, Finder
from budwood.catalog.entry import Entry
from budwood.catalog.places import root_of
from budwood.config.settings import Settings
from budwood.gates.authoring import check_lasting, check_standards
from budwood.gates.comparison import Comparison
from budwood.gates.finding import Finding
from budwood.gates.hermes import is_hermes
from budwood.gates.text import SizeLimits, check_text
from budwood.gates.writes import files_in
from budwood.harnesses.coverage import find_gaps
from budwood.kinds.skill.patchable import patchable
from budwood.kinds.skill.scripts import check_scripts, is_script
from budwood.ledger.record import Intent, Result
from budwood.pipeline.context import RunContext
from budwood.pipeline.kind import Authored, Kind, Subject
from budwood.pipeline.measure import Runner
from budwood.pipeline.related import RelatedArtifacts, related_to, survey
from budwood.reports.wording import Wording
from budwood.repository.tree import Tree

_WHOLE = SizeLimits(growth_characters=SizeLimits().characters)
"""For a skill that is new, or that takes in another."""


class SkillFinder(Finder):
    def find(self, catalog: Catalog, settings: Settings) -> list[Entry]:
        return catalog.entries

    def changed(self, base: Catalog, head: Catalog, paths: Sequence[str]) -> list[tuple[Entry, Entry]]:
        touched = {entry.artifact.path for catalog in (base, head) for entry in catalog.touched_by(paths)}
        pairs = [(entry, head.successor(entry, base)) for entry in base.entries if entry.artifact.path in touched]
        return [(entry, successor) for entry, successor in pairs if successor and successor.version != entry.version]


class SkillKind(Kind):
    is_picked = True
    can_be_absent = True
    may_merge_itself = True

    def likely_related(self, catalog: Catalog, entry: Entry, settings: Settings) -> list[tuple[Entry, int]]:
        near = [other for other, _ in related_to(catalog, entry) if other.is_usable and other.cases]
        return [(other, min(len(other.cases), settings.neighbour_cases)) for other in near[: settings.max_neighbours]]

    def related_artifacts(self, context: RunContext, entry: Entry, changed: Entry | None) -> RelatedArtifacts:
        return survey(context, related_to(context.catalog, entry, changed))

    def patchable(self, context: RunContext, entry: Entry, cases: Sequence[Case]) -> list[str]:
        """A script may be patched only where every task can run it."""
        tasks = [case for case in cases if case.should_trigger is None]
        if not tasks or not all(context.harness.runs_code([case]) for case in tasks):
            return []
        # A case may also have its own copy of a script, which a patch would not reach.
        uses = [text for case in entry.cases for text in (*case.setup, *case.files, *_commands_of(case))]
        return patchable(entry.usable_version(), [*uses, *context.settings.benchmarks.values()])

    def examine(
        self, context: RunContext, subject: Subject, own: Comparison, head: str, runner: Runner
    ) -> tuple[Comparison, list[Comparison], list[Finding]]:
        """A person's edit to a script is gated as code, apart from the skill. A search's is gated here."""
        before, after = (version.opening(_patched_scripts(subject)) for version in subject.versions)
        return own, [], check_scripts(before, after, SizeLimits())

    def gaps(self, context: RunContext, subject: Subject) -> list[str]:
        gaps = find_gaps(*subject.versions, subject.cases, subject.to_run, context.harness, self.is_picked)
        if (scripts := _patched_scripts(subject)) and not context.settings.test_command:
            gaps.append(f"Other uses of {listed(scripts)}: no `test_command` is set.")
        return gaps


def _commands_of(case: Case) -> list[str]:
    """A check that a script was called, or that a reply names it, does not run it."""
    checks = (check for check in case.assertions if not is_rubric(check) and not can_run(check))
    return [str(check.value) for check in checks if not check.type.removeprefix("not-").startswith("trajectory:")]


def _patched_scripts(subject: Subject) -> list[str]:
    before, after = subject.versions
    changed = [path for path, text in before.assets.items() if after.assets.get(path, text) != text]
    return list(filter(is_script, changed)) if subject.look else []


class AuthoredSkill(Authored):
    def read(self, context: RunContext, tree: Tree, artifact: Artifact) -> Entry:
        catalog = context.catalog if tree is context.catalog.tree else Catalog(tree)
        return catalog.at(artifact.path) or Entry(
            artifact, Version(kind="skill", main=artifact.path, files={artifact.path: ""})
        )

    def fingerprint(self, tree: Tree, artifact: Artifact) -> str:
        entry = Catalog(tree).at(artifact.path)
        return entry.version.hash if entry and entry.version else files_in(tree, [artifact.path]).hash

    def screen(
        self, context: RunContext, tree: Tree, versions: tuple[Version, Version], intent: Intent, cases: Sequence[Case]
    ) -> list[Finding]:
        old, new = versions
        if not new.text:
            reason = f"{code(intent.artifact.path)} is not in the change."
            return [Finding(gate="structure", outcome="fail", reason=reason)]
        limits = _WHOLE if intent.archived or not old.text else SizeLimits()
        gates = ("size", "lost sections") if old.text else ("size",)
        findings = [finding for finding in check_text(old, new, limits) if finding.gate in gates]
        if intent.archived:
            return findings
        for_hermes = is_hermes(context.catalog, root_of(posixpath.dirname(new.main)))
        lasting = check_lasting("\n\n".join(old.files.values()), "\n\n".join(new.files.values()))
        return [check_standards(old.text, new.text, for_hermes), lasting, *findings]

    def gaps(self, intent: Intent) -> list[str]:
        return ["Whether it is right: its cases were written from its text, and none of its commands was run."]


class SkillWording(Wording):
    advice = "add cases that the skill fails"

    def reach(self, result: Result) -> str:
        is_description = result.edit and "front matter" in result.edit.sections
        return "which requests load this skill" if is_description else "every task that loads this skill"


FINDER = SkillFinder()
KIND = SkillKind()
AUTHORED = AuthoredSkill()
WORDING = SkillWording()
