"""Which words are the user's. An agent's program writes in the user's role, and puts the user's words in results."""

import re
from typing import Any

from budwood.traces.outcomes import leading_object

QUESTION_TOOLS = frozenset({"AskUserQuestion", "ask_user", "clarify", "question", "request_user_input"})
STEERING_ENDS = ("</system-reminder>", "</system-reminder>\n", "[/OUT-OF-BAND USER MESSAGE]")

_ASIDE_TAGS = (
    "system[-_]reminder|system[-_]not(?:e|ification)|ide_(?:opened_file|selection|diagnostics)|hook_(?:context|prompt)"
    "|(?:user-prompt-submit|session-start|post-tool-use)-hook|(?:task|bash|agent)-notification|teammate-message"
    "|(?:session|environment|goal|codex_internal|memory|skill)[-_]context|current_datetime|local-command-[a-z]{1,10}"
    "|user_(?:instructions|shell_command|action)|turn_aborted|subagent_notification|recommended_plugins"
    "|system[-_]instruction"
    "|bash-(?:input|stdout|stderr)|state_snapshot"
)
_OPENING_TAG = re.compile(rf"<({_ASIDE_TAGS})(?: [^<>\n]{{0,300}})?>")
_THINKING = re.compile(r"<think>.*?(?:</think>|\Z)", re.DOTALL)
_INTERRUPTION = re.compile(r"\[Request interrupted by user[^\]\n]{0,40}\]|(?=<turn_aborted>)")
_PROGRAM = re.compile(
    r"(?:# |\[)AGENTS\.md instructions|</?image(?: name=[^\n]{0,300})?>\Z|\[Image: (?:source|original)[^\n]*\Z"
    r"|\[(?:CONTEXT (?:COMPACTION|SUMMARY)|SYSTEM:|System:|System note:|IMPORTANT:|Your active task list"
    r"|ASYNC DELEGATION|Continuing toward your standing goal|Session was just handed off)"
    r"|This session is being continued from a previous conversation|Caveat: The messages below were generated"
    r"|Another language model started to solve this problem|\w{1,30}(?::\w{1,60})? hook feedback:"
    r"|You've reached the maximum number of tool-calling iterations|You just executed tool calls but returned an empty"
    r"|The user wants to clarify these questions|Base directory for this skill: |Operation stopped by hook: "
)
_WRAPPED = re.compile(
    r"# (?:Context from my IDE setup|Files mentioned by the user):.*?\n## My request(?: for Codex)?:(.*)"
    r"|\[OUT-OF-BAND USER MESSAGE[^\]\n]{0,400}\](.*)\[/OUT-OF-BAND USER MESSAGE\]"
    r"|User (?:steering update|hints):\n<user_input>(.*)</user_input>",
    re.DOTALL,
)
_REASON = re.compile(r"(?:[Tt]he user said|following feedback|User feedback|Reason given by the user):\s*")
_AFTER_REASON = re.compile(r"\n\n(?:Note: The user's next message|The plan is stored at:)|<system-reminder>")
_AFTER_ANSWER = re.compile(r'"(?:, "|\. (?:You can now continue|Read the answers)| selected (?:preview|markdown):|\Z)')
_STATED_ANSWER = re.compile(r"User (?:selected|responded|answered): ")
_STEERING = re.compile(r"<system-reminder>\s*The user sent (?:the following|a new) message[^\n]{0,60}:\n")
_AFTER_STEERING = re.compile(r"\n\n(?:Please address this message|IMPORTANT: After completing)|</system-reminder>")


def typed(text: str) -> str:
    """Give what the user wrote of a message in their role, which may be nothing."""
    if "<" in text:
        text = _without_asides(text)
    if text.startswith("[") and (marker := _INTERRUPTION.match(text)):
        text = text[marker.end() :].strip()
    if wrapped := _WRAPPED.match(text):
        return wrapped[wrapped.lastindex or 0].strip()
    return "" if _PROGRAM.match(text) else text


def is_interruption(text: str) -> bool:
    return _INTERRUPTION.match(text) is not None


def replied(text: str) -> str:
    """Give an agent's reply without its reasoning."""
    return (_THINKING.sub("", text) if "<think>" in text else text).strip()


def said_on_declining(message: str) -> str:
    found = _REASON.search(message, 0, 500)
    return _AFTER_REASON.split(message[found.end() :], maxsplit=1)[0] if found else ""


def said_during(result: str) -> str:
    """Give a message that the user sent while a call ran, which some programs add to the end of its result."""
    if found := _STEERING.match(result, max(result.rfind("<system-reminder>"), 0)):
        return _AFTER_STEERING.split(result[found.end() :], maxsplit=1)[0]
    start = result.rfind("[OUT-OF-BAND USER MESSAGE")
    return result[start:] if start >= 0 else ""


def answers_in(result: str) -> str:
    """Give the user's answers, a line each and without the questions, from the result of a tool that asks them."""
    if (fields := leading_object(result)) is not None:
        answers = _texts([fields.get("answers"), fields.get("user_response")])
    elif found := _STATED_ANSWER.match(result):
        answers = [result[found.end() :]]
    else:
        pieces = (_AFTER_ANSWER.split(piece, maxsplit=1)[0] for piece in result.split('"="')[1:])
        answers = [piece.partition(". You can now continue")[0].replace('" user notes: ', "\n") for piece in pieces]
    return "\n".join(
        answer.removeprefix("user_note: ")
        for answer in answers
        if answer != "Unanswered" and not answer.startswith("The user did not provide a response")
    )


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    return [value] if isinstance(value, str) else []


def _without_asides(text: str) -> str:
    """A tag that is never closed was cut short if it opens the message. Anywhere else, the user is speaking of it."""
    kept: list[str] = []
    unclosed: set[str] = set()
    place = 0
    for tag in _OPENING_TAG.finditer(text):
        if tag.start() < place or tag[1] in unclosed:
            continue
        end = text.find(f"</{tag[1]}>", tag.end())
        if tag.start() == 0 and (end < 0 or tag[1] == "task-notification"):
            return ""
        if end < 0:
            unclosed.add(tag[1])
        else:
            kept.append(text[place : tag.start()])
            place = end + len(tag[1]) + 3
    return "".join([*kept, text[place:]]).strip()
