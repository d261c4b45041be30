"""What a measurement did not cover. It is the audit's fourth answer."""

import re
from collections.abc import Sequence

from budwood.artifacts.changes import changed_files, plain_lines
from budwood.artifacts.markdown import sections
from budwood.artifacts.model import Version
from budwood.base.markdown import count, listed
from budwood.base.words import long_words
from budwood.cases.model import Case
from budwood.cases.splits import distinct
from budwood.harnesses.agent import SKILLS_FOLDER
from budwood.harnesses.rollouts import Harness
from budwood.harnesses.workspace import place_of

_COMMON = re.compile(
    r"about|after|always|before|does|each|every|from|have|into|must|never|only|should|that|their|them|then|there"
    r"|they|this|user|what|when|which|will|with|would|your"
)


def find_gaps(
    before: Version, after: Version, cases: Sequence[Case], ran: Sequence[Case], harness: Harness, is_picked: bool
) -> list[str]:
    """`cases` are all of the artifact's, and `ran` those that were measured. `is_picked` is the kind's."""
    gaps = []
    if untouched := ran and unexercised_sections(before, after, ran):
        gaps.append(f"Changed sections that share no word with any case (inferred): {listed(untouched)}.")
    gaps += unmeasured_checks(cases, harness)
    kinds = {harness.kind_for(case) for case in ran}
    if is_picked and "trigger" not in kinds:
        gaps.append("Whether an agent picks this skill: no trigger case ran.")
    if kinds == {"trigger"}:
        gaps.append("What the skill does once picked: only trigger cases ran.")
    elif "replay" in kinds:
        gaps.insert(0, "The real tools: a recording and a model answered the agent's calls, and nothing was run.")
    elif "reader" in kinds and any(case.needs == "running" for case in ran) and not kinds & {"agent", "command"}:
        gaps.insert(0, "The skill's scripts: they were not run, since there was no container. Run `budwood image`.")
    elif "reader" in kinds and not kinds & {"agent", "command"}:
        gaps.append("Tool use: the agent could only read the skill's files.")
    elif not kinds & {"agent", "command"}:
        scripts = f", and the skill's {count(len(after.assets), 'other file')}" if after.assets else ""
        gaps.append(f"Tool use{scripts}: no case ran with tools.")
    folders = [SKILLS_FOLDER] if "agent" in kinds else []
    folders += [harness.program.skills_folder] if harness.program and "command" in kinds else []
    folders += [harness.real.cli.skills_folder] if harness.real and "command" in kinds else []
    if far := [path for path in after.shared if not all(place_of(after, path, folder) for folder in folders)]:
        gaps.append(f"Pages too far above the skill for an agent with tools to reach: {listed(far)}.")
    if ran and all(case.origin == "model" for case in ran):
        gaps.append("Requests from real users: a model wrote every case that ran, and no person has checked them.")
    return gaps


def unmeasured_checks(cases: Sequence[Case], harness: Harness) -> list[str]:
    """Describe the checks that counted on neither version."""
    gaps = []
    unmeasured = [(case, check) for case in cases for check in harness.unmeasured(case)]
    if aside := [(case, check) for case, check in unmeasured if harness.is_set_aside(case, check)]:
        # A check that was made from a trace may quote it, so it is only counted.
        texts = dict.fromkeys(str(check.value) for case, check in aside if case.origin != "trace")
        quoted = f": {listed(texts)}" if texts else ""
        gaps.append(f"Checks that need files or tools ({len(aside)}, the judge says), in a plain chat{quoted}")
    if skipped := [check.type for case, check in unmeasured if not harness.is_set_aside(case, check)]:
        gaps.append(f"{count(len(skipped), 'assertion')} that cannot be run ({listed(sorted(set(skipped)))})")
    if gaps and (lost := distinct(case for case in cases if not harness.can_score(case))):
        gaps[-1] += f", which leaves {count(lost, 'case')} with no check"
    return [f"{gap}." for gap in gaps]


def unexercised_sections(before: Version, after: Version, cases: Sequence[Case]) -> list[str]:
    """List the sections whose added and removed lines have no word in common with any case."""
    asked = _words(" ".join(f"{c.prompt} {c.expected_output} {[a.value for a in c.assertions]}" for c in cases))
    changed: dict[str, set[str]] = {}
    for _, old, new in changed_files(before, after):
        moved = set(plain_lines(old)) ^ set(plain_lines(new))
        for section in sections(old) + sections(new):
            if lines := moved.intersection(plain_lines(section.content)):
                changed.setdefault(section.title or "opening text", set()).update(_words(" ".join(lines)))
    return [title for title, words in changed.items() if words.isdisjoint(asked)]


def _words(text: str) -> set[str]:
    return {word for word in long_words(text, 4) if not _COMMON.fullmatch(word)}
