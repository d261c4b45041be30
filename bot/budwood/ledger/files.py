"""A run's record as files. What is bulky is kept beside the record, so that reading every record stays cheap."""

import hashlib
import json
from collections.abc import Callable, Iterator
from typing import Any

from pydantic import TypeAdapter

from budwood.base.values import Value
from budwood.cases.model import Case
from budwood.gates.comparison import Comparison, Pair, Side
from budwood.ledger.record import Run

LATEST_FORMAT = 2
"""Only a record that keeps inputs beside it has this format, so that an earlier release will not misread it."""
_INPUT_CHARACTERS = 4000
_MOST_INLINE_REPLY_CHARACTERS = 20_000
_HOLDING_INPUTS = (("cases",), ("growth", "cases"), ("intent", "archived_cases"), ("unmeasured", "files"))
_Place = tuple[str | int, ...]
_TEXTS = TypeAdapter(list[list[tuple[str, str, str]]])
"""For each comparison, each pair's prompt and two replies."""


class Envelope(Value):
    format: int
    inputs: dict[str, tuple[_Place, ...]] = {}
    """For each file of `inputs/` that the record uses, the places where its text belongs."""


def run_path(run_id: str) -> str:
    return f"runs/{run_id}.json"


def replies_path(run_id: str) -> str:
    return f"replies/{run_id}.json"


def files_of(run: Run) -> dict[str, bytes]:
    """A long input is named by its hash, and so is stored once, however many cases and runs have it."""
    files = {}
    texts = [[(pair.prompt, *pair.replies) for pair in comparison.pairs] for comparison in _comparisons(run)]
    if sum(len(text) for pairs in texts for pair in pairs for text in pair) > _MOST_INLINE_REPLY_CHARACTERS:
        files[replies_path(run.id)] = _TEXTS.dump_json(texts, indent=1) + b"\n"
        run = _with_texts(run, [[("", "", "")] * len(pairs) for pairs in texts])
    record = run.model_dump(mode="json")
    _drop_unused(run, record)
    inputs: dict[str, list[_Place]] = {}
    for place, text in [found for root in _HOLDING_INPUTS for found in _long_texts(_at(record, root), root)]:
        name = hashlib.sha256(text.encode()).hexdigest()
        files.setdefault(f"inputs/{name}", text.encode())
        inputs.setdefault(name, []).append(place)
        _at(record, place[:-1])[place[-1]] = ""
    if inputs:
        record |= {"format": LATEST_FORMAT, "inputs": inputs}
    return files | {run_path(run.id): json.dumps(record, indent=1, ensure_ascii=False).encode() + b"\n"}


def read_run(data: bytes, envelope: Envelope, read_input: Callable[[str], str]) -> Run:
    """Raise `ValueError` if the record is damaged. `read_input` is given the path of each input."""
    if envelope.inputs:
        record = json.loads(data)
        for name, places in envelope.inputs.items():
            text = read_input(f"inputs/{name}")
            for place in places:
                try:
                    _at(record, place[:-1])[place[-1]] = text
                except (LookupError, TypeError, AttributeError):
                    raise ValueError("an input has no place in it") from None
        run = Run.model_validate(record)
    else:
        run = Run.model_validate_json(data)
    if run.time.tzinfo is None or (run.branch and not run.results):
        raise ValueError("it lacks its time zone or its result")
    return run


def with_replies(run: Run, data: bytes) -> Run:
    """Put back what `replies/` contains, or raise `ValueError` if that is damaged."""
    return _with_texts(run, _TEXTS.validate_json(data))


def _drop_unused(value: object, dumped: Any) -> None:
    """Leave out the optional fields that a case or its scores do not use. They would be a tenth of a record."""
    if isinstance(value, Value):
        fields = type(value).model_fields
        for name in fields.keys() & dumped.keys():
            if isinstance(value, Case | Pair | Side) and dumped[name] is None and fields[name].default is None:
                del dumped[name]
            else:
                _drop_unused(getattr(value, name), dumped[name])
    elif isinstance(value, tuple):
        for each, its_dump in zip(value, dumped, strict=True):
            _drop_unused(each, its_dump)


def _comparisons(run: Run) -> list[Comparison]:
    return [each for result in run.results for each in (result.own, *result.neighbours) if each]


def _with_texts(run: Run, texts: list[list[tuple[str, str, str]]]) -> Run:
    filled = []
    for comparison, said in zip(_comparisons(run), texts, strict=True):
        pairs = (
            pair.model_copy(update={"prompt": prompt, "replies": (before, after)})
            for pair, (prompt, before, after) in zip(comparison.pairs, said, strict=True)
        )
        filled.append(comparison.model_copy(update={"pairs": tuple(pairs)}))
    results = []
    for result in run.results:
        own = filled.pop(0) if result.own else None
        neighbours = tuple(filled.pop(0) for _ in result.neighbours)
        results.append(result.model_copy(update={"own": own, "neighbours": neighbours}))
    return run.model_copy(update={"results": tuple(results)})


def _at(value: Any, place: _Place) -> Any:
    for step in place:
        value = value[int(step)] if isinstance(value, list) else (value or {}).get(step)
    return value


def _long_texts(value: object, place: _Place) -> Iterator[tuple[_Place, str]]:
    if isinstance(value, str) and len(value) >= _INPUT_CHARACTERS:
        yield place, value
    elif isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _long_texts(item, (*place, step))
