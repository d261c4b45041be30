"""What a person would do with no optimizer: run the cases, and ask a strong model once to fix what failed."""

import random
import re

from endpoint import Endpoint
from harness import answer_in, run_cases
from task import Task

from budwood.artifacts.model import Version
from budwood.models.calls import Call, Message, OutOfBudget

_REQUEST = """\
My agent works from the document below. I ran it on {ran} test cases, and it failed the {failed} that follow. Please \
rewrite the document so that the agent gets cases like these right, new ones too, and keeps getting the others right. \
Reply with the whole new document between <document> and </document>.

<document>
{document}
</document>

{failures}"""


def search(task: Task, ask: Endpoint, seed: int) -> Version:
    """The seed orders the failures. Nothing is validated."""
    try:
        outcomes = run_cases(task, task.baseline, task.train, ask)
        failures = [
            f"<failure>\nRequest: {case.prompt}\nAgent: {answer_in(outcome)}\nFeedback: {outcome.feedback}\n</failure>"
            for case, outcome in zip(task.train, outcomes, strict=True)
            if outcome.score != 1
        ]
        if not failures:
            return task.baseline
        random.Random(seed).shuffle(failures)
        request = _REQUEST.format(
            ran=len(outcomes), failed=len(failures), document=task.document.strip(), failures="\n\n".join(failures)
        )
        reply = ask(Call(role="reflection", messages=(Message(role="user", text=request),)))
    except OutOfBudget:
        return task.baseline
    written = re.findall(r"<document>((?:(?!<document>).)*?)</document>", reply.text, re.S)
    return task.from_document(max(written, key=len).strip()) if written else task.baseline
