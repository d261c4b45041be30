"""The control's edits, which are made with no model and no look at any case."""

import random
import re

_SENTENCE = re.compile(r"(?:^[ \t]*(?:[-*+] |\d+[.)] )?|(?<=[.!?] ))([^\W\d_][^\r\n]*?(?:[.!?](?= )|(?=\r?$)))", re.M)
_ADVICE = (
    "Be brief.",
    "Be precise.",
    "Read the whole request first.",
    "Think before you answer.",
    "Check your answer before you give it.",
    "Use plain words.",
    "Follow the usual conventions.",
    "Do not guess.",
    "Give the answer first.",
    "Leave out what was not asked for.",
    "Keep every detail that matters.",
    "Use a standard format.",
    "Consider every option.",
    "Be consistent.",
    "Explain nothing unless asked.",
    "Take the request as it is written.",
)


def mutated(text: str, dice: random.Random) -> str:
    """Add a sentence of general advice, or remove, repeat or swap sentences."""
    spans = [match.span(1) for match in _SENTENCE.finditer(text)]
    if not spans:
        return text or dice.choice(_ADVICE)
    change = dice.choice(("advise", "advise", "remove", "repeat", "swap"))
    start, end = dice.choice(spans)
    if change == "remove":
        return text[:start] + text[end:].lstrip(" ")
    if change == "swap" and len(spans) > 1:
        (start, end), (later, last) = sorted(dice.sample(spans, 2))
        return text[:start] + text[later:last] + text[end:later] + text[start:end] + text[last:]
    return f"{text[:end]} {text[start:end] if change == 'repeat' else dice.choice(_ADVICE)}{text[end:]}"
