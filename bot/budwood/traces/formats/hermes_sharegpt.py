"""Hermes trajectories, in the ShareGPT layout."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from pydantic_core import from_json

from budwood.traces.builder import Builder
from budwood.traces.records import Record, Skipped, decoded
from budwood.traces.session import Session
from budwood.traces.speech import replied
from budwood.traces.text import text_of, time_of

NAME = "hermes-sharegpt"

_CALL = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.DOTALL)
_RESPONSE = re.compile(r"<tool_response>(.*?)(?:</tool_response>|\Z)", re.DOTALL)


def recognises(record: Record) -> bool:
    turns = record.get("conversations")
    if isinstance(turns, str):
        return turns.startswith("[") and '"from"' in turns
    return isinstance(turns, list) and any(isinstance(turn, dict) and "from" in turn for turn in turns)


def read(records: Iterable[Record], skipped: Skipped) -> Iterator[Session]:
    openings: Counter[str] = Counter()
    for record in records:
        with skipped:
            builder = Builder(skipped)
            builder.model = record.get("model")
            for turn in decoded(record["conversations"]):
                with skipped:
                    _add_turn(builder, turn["from"], text_of(turn["value"]), skipped)
            if builder.steps:
                session = builder.finish_unnamed(openings)
                # This is when the line was saved. It moves as the session grows, so it is no part of the id.
                session.started_at = session.ended_at = time_of(record.get("timestamp"))
                yield session


def _add_turn(builder: Builder, speaker: str, text: str, skipped: Skipped) -> None:
    if speaker == "human":
        builder.user(text, None)
    elif speaker == "gpt":
        text = replied(text)
        builder.forget_waiting()
        builder.assistant(_CALL.sub("", text), None)
        for body in _CALL.findall(text):
            with skipped:
                call = from_json(body)
                builder.call(None, call["name"], call.get("arguments"), None)
    elif speaker == "tool":
        for body in _RESPONSE.findall(text):
            try:
                content = from_json(body)["content"]
            except (ValueError, LookupError, TypeError):
                # It still takes its place, so that the later results meet their own calls.
                content = body.strip()
            builder.result(None, content, None)
    elif speaker != "system":
        raise ValueError("unknown speaker")
