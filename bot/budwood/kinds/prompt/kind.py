"""A section is scored on its prompt's cases, and reaches every skill."""

from collections.abc import Sequence

from budwood.artifacts.model import Version
from budwood.base.markdown import count, listed
from budwood.catalog.catalog import Catalog, Finder
from budwood.catalog.entry import Entry
from budwood.catalog.parts import as_it_became, joined
from budwood.config.settings import Settings
from budwood.gates.comparison import Comparison
from budwood.gates.finding import Finding
from budwood.harnesses.coverage import unexercised_sections
from budwood.kinds.prompt.blame import PromptBlame
from budwood.kinds.prompt.discovery import find_prompts
from budwood.kinds.prompt.sampling import likely_sample, sample_skills
from budwood.kinds.prompt.sections import sections_of, whole_prompt
from budwood.ledger.record import Result, Run
from budwood.pipeline.context import RunContext
from budwood.pipeline.kind import Kind, Subject
from budwood.pipeline.measure import Runner
from budwood.pipeline.related import RelatedArtifacts
from budwood.reports.wording import Wording


class PromptFinder(Finder):
    def find(self, catalog: Catalog, settings: Settings) -> list[Entry]:
        return list(find_prompts(catalog, settings))

    def changed(self, base: Catalog, head: Catalog, paths: Sequence[str]) -> list[tuple[Entry, Entry]]:
        """A prompt is measured once. Where sections were only added, the change is to all of it."""
        pairs = []
        for path in paths:
            had = [entry for entry in base.of_kind("prompt") if entry.artifact.path == path]
            if not had or (became := as_it_became(had[0], head.tree)) is None:
                continue
            before, after = had[0].version, became.version
            if before and after and whole_prompt(before) == whole_prompt(after):
                continue
            old, new = _texts(before), _texts(after)
            entry = joined([each for each in had if old[each.artifact.name] != new.get(each.artifact.name)] or had)
            if successor := as_it_became(entry, head.tree):
                pairs.append((entry, successor))
        return pairs


class PromptKind(Kind):
    blame = PromptBlame
    may_merge_itself = True

    def likely_related(self, catalog: Catalog, entry: Entry, settings: Settings) -> list[tuple[Entry, int]]:
        return likely_sample(catalog, whole_prompt(entry.usable_version()), settings)

    def related_artifacts(self, context: RunContext, entry: Entry, changed: Entry | None) -> RelatedArtifacts:
        return sample_skills(context, whole_prompt(entry.usable_version()))

    def examine(
        self, context: RunContext, subject: Subject, own: Comparison, head: str, runner: Runner
    ) -> tuple[Comparison, list[Comparison], list[Finding]]:
        leans_on_skills = not subject.to_run and bool(self.related_artifacts(context, subject.entry, None).measured)
        return own.model_copy(update={"needs_no_cases": leans_on_skills}), [], []

    def gaps(self, context: RunContext, subject: Subject) -> list[str]:
        ran, gaps = subject.to_run, []
        skills = self.related_artifacts(context, subject.entry, None).measured
        old, new = (Version(kind="prompt", main="", files={"": whole_prompt(version)}) for version in subject.versions)
        if not ran:
            gaps.append("What the prompt itself asks for: it has no cases of its own.")
        elif untouched := unexercised_sections(old, new, ran):
            gaps.append(f"Changed sections that share no word with any case (inferred): {listed(untouched)}.")
        if skipped := [assertion.type for case in subject.cases for assertion in context.harness.unmeasured(case)]:
            gaps.append(f"{count(len(skipped), 'assertion')} that cannot be run ({listed(sorted(set(skipped)))}).")
        if not any(case.refusal for case in (*ran, *(case for skill in skills for case in skill.cases))):
            gaps.append("Requests that should be refused: no case is marked `refusal`.")
        if ran and all(case.origin == "model" for case in ran):
            gaps.append("Requests from real users: a model wrote every case that ran, and no person has checked them.")
        return [*gaps, "What the agent adds to the prompt as it runs: placeholders were left unfilled."]


class PromptWording(Wording):
    advice = "add cases that the prompt fails"

    def reach(self, result: Result) -> str:
        return "every task, whichever skill is loaded"

    def signal(self, record: Run, result: Result) -> str:
        if result.own and result.own.needs_no_cases:
            cases = sum(len(related.pairs) for related in result.neighbours)
            return f"{count(cases, 'case')} of {count(len(result.neighbours), 'skill')}, run under the whole prompt."
        signal = super().signal(record, result)
        return f"{signal} The section ran inside the whole prompt." if result.own and result.own.pairs else signal


def _texts(version: Version | None) -> dict[str, str]:
    return {name: section.spot.value.strip() for name, section in sections_of(version).items()} if version else {}


FINDER = PromptFinder()
KIND = PromptKind()
WORDING = PromptWording()
