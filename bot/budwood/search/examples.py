"""The edit strategies that need no reflection: showing training cases with their answers."""

import json
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

from pydantic import Field

from budwood.artifacts.model import Version
from budwood.base.markdown import fenced
from budwood.base.values import Value
from budwood.cases import assertions
from budwood.cases.model import Case
from budwood.models.calls import Ask
from budwood.models.structured import Unfilled, fill
from budwood.search.patch import MAX_CHARACTERS, Dropped, adding, apply_edits

_TITLE = "Examples"
_OPENING = "Reply in the same form as these examples."
_MAX_EXAMPLE_CHARACTERS = 700
_MOST_LABELS = 10
_ANSWERS_ASKED, _ANSWERS_KEPT = 8, 4
_WRITE = "Write the reply that the skill above calls for, to this request. It must pass the checks."

Example = tuple[Case, str]
"""A case, and an answer that passes its checks."""


class _Answer(Value):
    reply: str = Field(description="the reply alone, as the user would get it")


def known_examples(parent: Version, failed: Sequence[Case], train: Sequence[Case]) -> list[Example]:
    """Choose failed cases whose answers are known. Where the answers are a few labels, choose one case for each.

    Examples of only some labels pull a model towards those.
    """
    cases = not_given_away(parent, filter(_may_be_shown, [*failed, *(case for case in train if case not in failed)]))
    examples = [(case, answer) for case in cases if (answer := _answer(case)) and _fits(case, answer)]
    wanted = [(case, answer) for case, answer in examples if case in failed]
    labels = list(dict.fromkeys(answer for _, answer in examples))
    if wanted and 1 < len(labels) <= min(_MOST_LABELS, len(examples) // 2):
        return [next(example for example in examples if example[1] == label) for label in labels]
    return wanted


def lacking_answers(parent: Version, cases: Iterable[Case]) -> list[Case]:
    """List the cases that give no answer, but whose typed checks could tell a right one."""
    checkable = (case for case in cases if _may_be_shown(case) and all(map(assertions.can_run, case.assertions)))
    return not_given_away(parent, (case for case in checkable if _fits(case, "") and not _answer(case)))


def written_examples(parent: Version, cases: Sequence[Case], ask: Ask, concurrency: int) -> list[Example]:
    """Have a model answer cases with their checks in view, and keep the answers that pass them all."""

    def write(case: Case) -> str | None:
        wishes = [assertions.describe(check) for check in case.assertions]
        inputs = {"request": case.prompt, "checks": " ".join(wishes)}
        filled = fill(_Answer, _WRITE, inputs, ask, "reflection", context=parent.text)
        if isinstance(filled, Unfilled):
            return None if filled.failure == "unavailable" else ""
        answer = filled.reply.strip()
        is_good = _passes(case, answer) and _fits(case, answer) and not any(wish in answer for wish in wishes)
        return answer if is_good else ""

    with ThreadPoolExecutor(concurrency) as pool:
        answers = list(pool.map(write, cases[:_ANSWERS_ASKED]))
    if not any(answers):
        raise Dropped("held no right answer" if "" in answers else "got no answer")
    return [(case, answer) for case, answer in zip(cases, answers, strict=False) if answer][:_ANSWERS_KEPT]


def with_examples(parent: Version, examples: Iterable[Example], room: int) -> Version | None:
    """Add those examples that fit in `room` characters. None if none does."""
    version, kept = None, list[Example]()
    opening = "" if _OPENING in parent.text else f"{_OPENING}\n\n"
    for example in examples:
        text = opening + _written([*kept, example])
        if len(text) + len(_TITLE) * 2 <= MAX_CHARACTERS:
            longer = apply_edits(parent, [adding(parent, parent.main, _TITLE, text)])
            if len(longer.text) - len(parent.text) <= room:
                version, kept = longer, [*kept, example]
    return version


def not_given_away(version: Version, cases: Iterable[Case]) -> list[Case]:
    """Leave out the cases whose answers the text contains as worked examples."""
    text = _flat(version.text)

    def is_held(case: Case) -> bool:
        prompt = _flat(case.prompt)
        if prompt not in text:
            return False
        forms = (f'"{prompt}", reply:', f'"{prompt}" ->', _flat(_given(case)))
        return bool(case.expected_tool) or _ends_in_cue(case) or any(form in text for form in forms)

    return [case for case in cases if not is_held(case)]


def _may_be_shown(case: Case) -> bool:
    """Words from an issue or a trace are never copied into a skill.

    They are a stranger's, and a reported failure that passes only because its answer is written down is not fixed.
    """
    needs_more_than_text = case.files or case.setup or case.tools or case.should_trigger is not None
    says_what_to_do = any(assertions.can_run(check) and not check.type.startswith("not-") for check in case.assertions)
    # A phrase beside a rubric is no whole answer.
    needs_a_judge = any(map(assertions.is_rubric, case.assertions))
    return says_what_to_do and not (
        needs_a_judge or needs_more_than_text or case.neighbour or case.origin in ("issue", "trace")
    )


def _answer(case: Case) -> str | None:
    values = [check.value for check in case.assertions if check.type in ("equals", "contains", "icontains")]
    spelled = [value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) for value in values]
    return next((text for text in map(str.strip, (case.expected_output, *spelled)) if _passes(case, text)), None)


def _passes(case: Case, answer: str) -> bool:
    return bool(answer) and all(
        assertions.holds(check, answer) for check in filter(assertions.can_run, case.assertions)
    )


def _fits(case: Case, answer: str) -> bool:
    return len(_written([(case, answer)])) <= _MAX_EXAMPLE_CHARACTERS


def _written(examples: Sequence[Example]) -> str:
    """A prompt that ends in a cue, such as `Answer:`, is shown as it would be completed."""
    lines, blocks, completed = [], [], []
    for case, answer in examples:
        prompt = case.prompt.strip()
        if _ends_in_cue(case):
            completed.append(f"{prompt} {answer}")
        elif len(f"{prompt}{answer}".splitlines()) == 1:
            lines.append(f'- For "{prompt}", reply: {answer}')
        else:
            blocks.append(f"{_given(case)}\n\n{fenced(answer, '')}")
    parts = ["\n".join(lines), *blocks, fenced("\n\n".join(completed), "") if completed else ""]
    return "\n\n".join(filter(None, parts))


def _given(case: Case) -> str:
    return f"Given:\n\n{fenced(case.prompt.strip(), '')}\n\nthe answer is:"


def _ends_in_cue(case: Case) -> bool:
    return "\n" in case.prompt.strip() and case.prompt.rstrip().endswith(":")


def _flat(text: str) -> str:
    return " ".join(text.split())
