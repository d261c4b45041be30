"""A scripted model that works on any skill, and whose answers are as long as a strong model's."""

import hashlib
import json
import re

from support.edits import is_review, patch, review
from support.judging import is_fair_pass, judge_by
from support.model import Use
from support.writing import fresh_words, is_reading, is_writing, ordered, reading

COMPLAINT = "I asked for urgent work, and the reply did not say what to do first."
CHECK = "The reply closes by naming the one step that the user should take first, and says why it comes first."
_NOT_OVERDONE = "The reply does not press the user to act at once, since the request says that there is no hurry."
_USUAL = [
    f"The reply takes account of detail {n} of the request, and gives advice that follows from it." for n in "123"
]
_RULE, _SIGN, _URGENT = "Name the first step of urgent work.", "Begin here.", "Urgent:"
_REASON = "The reply does what the rubric describes in its second section, and nothing later in it takes that back."
_CASE_TOKENS, _EDIT_TOKENS = 100, 400
_ADDED_TOKENS = 75
"""So much of an edit is new text. Three such fit into a skill that is over the size limit."""
_PASSING = {_NOT_OVERDONE: 0.95}
_USUALLY_PASSING = 0.85


def script(model, reply_tokens=1000, proposals=3):
    """Only the last of so many `proposals` fixes the complaint. Other checks pass or fail by a seeded chance."""
    edits = []

    def agent(request):
        if request.tools and not request.results and (pages := _pages_to_read(request)):
            return [Use("read", path=page) for page in pages]
        is_fixed = _RULE in request.system and request.said[0].startswith(_URGENT)
        return _sized(f"{_SIGN if is_fixed else ''} Draft {_chance(request.text)}.", reply_tokens)

    def meets(rubric, reply):
        if "Draft" not in reply:
            return is_fair_pass(rubric, reply)
        if rubric == CHECK:
            return _SIGN in reply
        return _chance(rubric + reply) < _PASSING.get(rubric, _USUALLY_PASSING)

    def reflection(request):
        if is_reading(request):
            return reading(
                behavior=_RULE, check=CHECK, too_far=_NOT_OVERDONE, failed_request=f"{_URGENT} plan a launch"
            )
        if is_writing(request):
            return json.dumps({"weak_spots": "None.", "cases": [_case(request, n) for n in range(ordered(request)[0])]})
        edits.append(_RULE if len(edits) + 1 == proposals else f"Take care, in way {len(edits)}.")
        reason = _sized("Nothing says so.", _EDIT_TOKENS - _ADDED_TOKENS)
        return patch(("", _sized(edits[-1], _ADDED_TOKENS)), reason=reason)

    grade = judge_by(meets, _REASON)
    model.task, model.reflection = agent, reflection
    model.judge = lambda request: review("rule") if is_review(request) else grade(request)


def _pages_to_read(request):
    """Choose two of the references that the skill names. With no skill, the request is for a file."""
    named = sorted(set(re.findall(r"references/[\w./-]+\.md", request.system)))
    return sorted(named, key=lambda page: _chance(page + request.user))[:2] if request.system else ["notes.md"]


def _case(request, number):
    sort, words = ordered(request)[1], ""
    while len(words) < 4 * _CASE_TOKENS:
        words += f" {fresh_words(request, f'{number} {len(words)}')}"
    words = words[: 4 * _CASE_TOKENS]
    if sort == "target":
        return {"request": _URGENT + words, "expected": ""}
    if sort == "counter":
        return {"request": f"No hurry:{words}", "expected": _NOT_OVERDONE}
    return {"request": f"Help:{words}", "checks": _USUAL, "phrases": []}


def _sized(opening, tokens):
    return (opening + " Then weigh each choice, and say which is best." * tokens)[: 4 * tokens].strip()


def _chance(text):
    return int(hashlib.sha256(text.encode()).hexdigest()[:8], 16) / 16**8
