"""Reading `.github/budwood.yml`, and YAML in general."""

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from budwood.base.errors import InputError
from budwood.config.settings import Settings, read_settings
from budwood.repository.documents import parse_yaml
from support.folders import write


@pytest.mark.parametrize("text", [None, "", "# Nothing yet\n", "budget:\nrepeats:\n"])
def test_nothing_means_the_defaults(tmp_path, text):
    assert read_settings(write(tmp_path, {} if text is None else {".github/budwood.yml": text})) == Settings()


@pytest.mark.parametrize("name", ["budwood.yml", "budwood.yaml"])
def test_a_file_saved_on_windows_reads_like_any_other(tmp_path, name):
    text = "\ufeffbudget:\r\n  usd: 2.50\r\n  tokens: 1_000\r\n  rollouts: 010\r\ntest_command: no\r\n"
    found = read_settings(write(tmp_path, {f".github/{name}": text}))

    assert (found.budget.usd, found.budget.tokens, found.budget.rollouts, found.test_command) == (2.5, 1000, 10, "no")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("repeat: 3", "did you mean `repeats`"),
        ("budget: {USD: 3}", "did you mean `usd`"),
        ("api_key: abc", "`api_key` is not a setting"),
        ("repeats: 0", "`repeats`"),
        ("budget:\n  usd: 1,50", "`budget.usd`"),
        ("budget: {usd: .inf}", "`budget.usd`"),
        ("budget: {usd: 1}\nbudget: {minutes: 1}", "Line 2 gives `budget` a second time"),
        ("budget:\n\tusd: 1", "Line 2 is not valid YAML"),
        ("- repeats", "valid dictionary"),
        ("model: !!python/name:os.getcwd", "not valid YAML"),
        ("repeats: 3".encode("utf-16"), "not UTF-8"),
        pytest.param("#" * 100_001, "the limit is 100,000", id="large"),
    ],
)
def test_a_broken_file_is_named_and_never_taken_for_an_absent_one(tmp_path, text, words):
    with pytest.raises(InputError) as caught:
        read_settings(write(tmp_path, {".github/budwood.yml": text}))

    assert "`.github/budwood.yml`" in str(caught.value) and words in str(caught.value)


@pytest.mark.parametrize("shape", ["[{0}, {0}, {0}]", "{{<<: [{0}, {0}, {0}]}}"])
def test_aliases_cannot_expand_without_end(shape):
    lines = [f"a{level + 1}: &a{level + 1} {shape.format(f'*a{level}')}" for level in range(40)]

    with pytest.raises(InputError, match="too many values"):
        parse_yaml("\n".join(["a0: &a0 {k: v}", *lines]))


@pytest.mark.parametrize("text", ["no", "on", "1.10", "007", "12:30", "2031-05-03", "0x1F", "="])
def test_text_that_looks_like_something_else_stays_as_written(text):
    assert parse_yaml(f"value: {text}") == {"value": text}


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**20), 10**20) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(VALUES)
def test_what_a_yaml_writer_saves_comes_back(value):
    assert parse_yaml(yaml.safe_dump(value)) == value
