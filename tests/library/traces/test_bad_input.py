import copy
import gzip
import sqlite3
from contextlib import closing, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from budwood.analysis.analyze import analyze
from budwood.base.errors import InputError
from budwood.reports.analysis import analysis_report
from budwood.traces.files import zstd
from budwood.traces.limits import MIB, Limits, TooLargeError, UnknownFormatError, UnreadableError
from budwood.traces.reading import read_bytes
from budwood.traces.redaction import redact_session
from budwood.traces.session import from_line, to_line
from support.traces import FILES, RECORDS, lines

seeded = settings(derandomize=True, deadline=None, max_examples=20)
words = st.sampled_from(["user", "assistant", "tool", "type", "text", "role", "content", "id", "{", '{"error": 1}'])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=5,
)


def database(script):
    with closing(sqlite3.connect(":memory:")) as made:
        made.executescript(f"CREATE TABLE sessions (id); {script}")
        return made.serialize()


@pytest.mark.parametrize(
    "data", [b"", b"Dear diary", b'{"name": "a package"}', b"[1, 2]", b"\x89PNG\r\n", database("")]
)
def test_an_unknown_format_is_refused_with_the_list_of_known_ones(data):
    with pytest.raises(UnknownFormatError) as refusal:
        list(read_bytes(data))

    assert all(name in refusal.value.hint for name in FILES)


@pytest.mark.parametrize("name", RECORDS)
@pytest.mark.parametrize("bad", [b'{"type": "us', b"\xff\xfe", b"7"])
@pytest.mark.parametrize("first", [False, True])
def test_a_torn_or_bad_record_is_skipped_and_counted(name, bad, first):
    reading = read_bytes(bad + b"\n" + FILES[name] if first else FILES[name] + bad)

    assert list(reading) == list(read_bytes(FILES[name]))
    assert reading.skipped_records == 1


@pytest.mark.parametrize("name", ["atif", "codex", "hermes-export", "hermes-sharegpt", "openai-chat"])
def test_a_message_from_an_unknown_speaker_is_counted_as_skipped(name):
    reading = read_bytes(FILES[name].replace(b'"user"', b'"usr"', 1).replace(b'"human"', b'"usr"', 1))
    [session] = reading

    assert (len(session.turns), reading.skipped_records) == (2, 1)


def test_half_an_emoji_does_not_cost_its_record():
    [session] = read_bytes(rb'{"role": "user", "content": "cut \ud83d"}')

    assert session.turns[0].text == "cut \N{REPLACEMENT CHARACTER}"


def test_damaged_zstandard_data_is_refused():
    with pytest.raises(UnreadableError, match="The Zstandard data is damaged"):
        list(read_bytes(zstd.compress(FILES["codex"])[:4] + b"\xff" * 40))


def test_a_gzip_cut_short_gives_what_it_holds():
    reading = read_bytes(gzip.compress(FILES["codex"])[:-6])

    assert (len(list(reading)), reading.skipped_records) == (1, 1)


@pytest.mark.parametrize(
    ("data", "limits", "named"),
    [
        (FILES["codex"], Limits(file_bytes=100), "The file is over the limit of 100 bytes"),
        (gzip.compress(bytes(MIB)) * 20_000, Limits(expanded_bytes=MIB), "The expanded file is over"),
        (zstd.compress(bytes(MIB)) * 20_000, Limits(expanded_bytes=MIB), "The expanded file is over"),
        (FILES["codex"], Limits(record_bytes=100), "Line 2 is over"),
        (b"[\n" + b'"a",\n' * 100 + b"1]", Limits(record_bytes=100), "The JSON document is over"),
        (FILES["codex"], Limits(records=3), "3 lines"),
        (b"[" + b"0," * 2_000_001 + b"0]", Limits(), "2,000,000 values"),
        (FILES["hermes-db"], Limits(records=3), "3 rows"),
        (FILES["hermes-db"], Limits(expanded_bytes=100), "The database's text is over"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_input_past_a_limit_is_refused_before_any_session_comes_out(data, limits, named):
    with pytest.raises(TooLargeError, match=named):
        next(iter(read_bytes(data, limits=limits)))


@pytest.mark.parametrize("opening", [b"[", b'{"a":', b"[\n"])
def test_deep_nesting_is_refused(opening):
    with pytest.raises(UnreadableError, match="nested more than 200 levels"):
        list(read_bytes(opening * 100_000))


def test_a_database_cannot_run_its_own_query():
    endless = (
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i session_id, i role, i content FROM n"
    )

    with pytest.raises(UnknownFormatError, match="no Hermes `messages` table"):
        list(read_bytes(database(f"CREATE VIEW messages AS {endless}")))


def is_used_or_refused(data):
    sessions = []
    with suppress(InputError):
        sessions = list(read_bytes(data))
    for session in sessions:
        assert from_line(to_line(redact_session(session))).id == session.id
    analysis = analyze(sessions)
    assert analysis.model_dump_json() and analysis_report(analysis, quote_traces=True).encode()


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("name", RECORDS)
@seeded
@given(st.lists(st.tuples(st.integers(0, 999), values, st.booleans()), min_size=1, max_size=4))
def test_any_value_in_any_field_is_used_or_refused(name, changes):
    records = copy.deepcopy(RECORDS[name])
    for number, value, remove in changes:
        if found := list(places(records)):
            holder, key = found[number % len(found)]
            holder[key] = copy.deepcopy(value)
            if remove:
                del holder[key]

    is_used_or_refused(lines(records))


@pytest.mark.parametrize("name", FILES)
@seeded
@given(st.lists(st.tuples(st.integers(0, 99_999), st.binary(min_size=1, max_size=4)), max_size=6), st.booleans())
def test_damaged_bytes_are_used_or_refused(name, changes, packed):
    data = bytearray(gzip.compress(FILES[name], mtime=0) if packed else FILES[name])
    filled = [place for place, byte in enumerate(data) if byte]
    for number, damage in changes:
        place = filled[number % len(filled)]
        data[place : place + len(damage)] = damage

    is_used_or_refused(bytes(data))
