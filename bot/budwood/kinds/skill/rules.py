"""A skill's body, references and scripts are patched, and of its front matter only the description may change."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import replace

from budwood.artifacts.model import Version
from budwood.artifacts.skill import body_start, parse_skill
from budwood.base.markdown import code, listed
from budwood.gates.finding import Finding
from budwood.gates.text import SizeLimits, check_text
from budwood.harnesses.rules import Rules
from budwood.kinds.skill.description import same_but_for_description, with_description
from budwood.kinds.skill.moves import redescribe, reflect
from budwood.kinds.skill.scripts import check_scripts, prose_of
from budwood.search.examples import known_examples, lacking_answers, with_examples, written_examples
from budwood.search.moves import Moves, Offered, Position
from budwood.search.patch import required
from budwood.search.terms import check_spelling

_REFERENCE_NAME = re.compile(r"(?!skill\.md)[a-z0-9][a-z0-9_-]{0,60}\.md")


class SkillRules(Rules):
    def check(self, before: Version, after: Version, limits: SizeLimits) -> list[Finding]:
        return [*check_text(prose_of(before), prose_of(after), limits), *check_scripts(before, after, limits)]

    def check_edit(self, baseline: Version, files: dict[str, str]) -> str | None:
        new_files = [path for path in files if _is_new_reference(baseline, path) and baseline.main in files]
        if unlinked := [
            path for path in new_files if f"references/{posixpath.basename(path)}" not in files[baseline.main]
        ]:
            return f"It adds {listed(unlinked)}, and does not link there."
        # A new file is to have the line ends of the main one.
        baseline = baseline.with_files(dict.fromkeys(new_files, "\r\n" if "\r\n" in baseline.text else ""))
        if problem := check_spelling(baseline, files):
            return problem
        for path, new in files.items():
            old = baseline.files[path]
            same_head = old[: body_start(old)].rstrip("\r\n") == new[: body_start(new)].rstrip("\r\n")
            if not same_head and not (path == baseline.main and same_but_for_description(old, new)):
                return f"It changes the front matter of {code(path)}, where only a skill's `description` may change."
        return None

    def loaded(self, version: Version, related: Version | None) -> Version:
        return related.beside(prose_of(version)) if related else version


class SkillMoves(Moves):
    def offer(self, at: Position) -> Offered:
        room = max(0, at.limits.allowed(at.baseline.text) - len(at.parent.text))
        triggers = [failure for failure in at.failures if failure.case.should_trigger is not None]
        tasks = [failure for failure in at.failures if failure.case.should_trigger is None]
        moves: Offered = {}
        if at.target:
            is_about_loading = at.target.tested_by != "reply"
            return {"description": lambda: redescribe(at)} if is_about_loading else {"patch": lambda: reflect(at, room)}
        if triggers:
            moves["description"] = lambda: redescribe(replace(at, failures=triggers))
        if tasks or at.must_reflect:
            moves["patch"] = lambda: reflect(replace(at, failures=tasks), room)
        return moves if at.must_reflect else moves | _example_moves(replace(at, failures=tasks), room)

    def reworded(self, at: Position, change: Callable[[str], str]) -> Version:
        text = at.parent.text
        if at.failures and all(case.should_trigger is not None for case, _ in at.failures):
            changed = with_description(text, change(parse_skill(text).description))
        else:
            changed = text[: body_start(text)] + change(text[body_start(text) :])
        return at.parent.with_files({at.parent.main: required(changed)})


def _example_moves(at: Position, room: int) -> Offered:
    parent, failed = at.parent, [case for case, _ in at.failures_to_show()]
    if known := with_examples(parent, known_examples(parent, failed, at.train), room):
        return {"examples": lambda: known} if at.is_new(known) else {}
    unanswered = lacking_answers(parent, failed)
    if not with_examples(parent, [(case, "") for case in unanswered], room):
        return {}
    unanswered += [case for case in lacking_answers(parent, at.train) if case not in failed]
    return {
        "answers": lambda: required(
            with_examples(parent, written_examples(parent, unanswered, at.ask, at.concurrency), room)
        )
    }


def _is_new_reference(baseline: Version, path: str) -> bool:
    folder, name = posixpath.split(path)
    is_taken = path.casefold() in map(str.casefold, baseline.files | baseline.assets)
    is_in_place = folder == posixpath.join(posixpath.dirname(baseline.main), "references")
    return is_in_place and not is_taken and bool(_REFERENCE_NAME.fullmatch(name))


RULES = SkillRules()
MOVES = SkillMoves()
