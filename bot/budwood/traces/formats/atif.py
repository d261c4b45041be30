"""The Agent Trajectory Interchange Format."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from budwood.traces.builder import Builder
from budwood.traces.copies import mark_of
from budwood.traces.records import Record, Skipped, decoded
from budwood.traces.session import Session
from budwood.traces.text import text_of, time_of

NAME = "atif"

_CONTINUED = re.compile(r"-cont-\d{1,6}$")


def recognises(record: Record) -> bool:
    return text_of(record.get("schema_version")).startswith("ATIF-v")


def read(records: Iterable[Record], skipped: Skipped) -> Iterator[Session]:
    openings: Counter[str] = Counter()
    for record in records:
        with skipped:
            builder = Builder(skipped)
            agent = record.get("agent")
            builder.model = agent.get("model_name") if isinstance(agent, dict) else ""
            source_id, part = text_of(record.get("session_id")), ""
            run = _CONTINUED.sub("", source_id)
            for step in record["steps"]:
                with skipped:
                    said = (step.get("timestamp"), step.get("message"), step.get("tool_calls"))
                    # A continuation repeats earlier steps, and does not always say which.
                    builder.mark = mark_of(NAME, run, said) if run else 0
                    if step.get("is_copied_context") and run == source_id:
                        part = str(builder.mark)
                    _add_step(builder, step)
            builder.forked = bool(part) or run != source_id
            if builder.steps:
                yield builder.finish(NAME, source_id, part=part) if source_id else builder.finish_unnamed(openings)


def _add_step(builder: Builder, step: Record) -> None:
    at, extra = time_of(step.get("timestamp")), step.get("extra") or {}
    builder.model = step.get("model_name") or builder.model
    builder.directory = builder.directory or extra.get("cwd")
    if step.get("is_copied_context"):
        return
    if step["source"] == "user" and not extra.get("is_sidechain"):
        builder.user(step.get("message"), at)
    elif step["source"] == "agent":
        builder.assistant(step.get("message"), at)
    elif step["source"] not in ("system", "user"):
        raise ValueError("unknown source")
    calls = decoded(step.get("tool_calls")) or []
    builder.forget_waiting()
    for call in calls:
        builder.call(call.get("tool_call_id"), call["function_name"], call.get("arguments"), at)
    # The flag is the step's, so among several calls it cannot say which one failed.
    flag = extra.get("tool_result_is_error")
    failed = flag if flag is False or (flag is True and len(calls) == 1) else None
    for result in (step.get("observation") or {}).get("results") or []:
        text = text_of(result.get("content"))
        marked = failed is None and "[error] tool reported failure" in text
        builder.result(result.get("source_call_id"), text, at, marked or failed)
