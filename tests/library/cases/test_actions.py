"""Assertions about tool calls, and the values that they refuse."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from budwood.base.errors import InputError
from budwood.cases import actions
from budwood.cases.actions import Step
from budwood.cases.model import Assertion

STEPS = [
    Step(name="search_orders", args={"query": {"id": 1, "tags": ["a", "b"]}}),
    Step(name="read"),
    Step(name="search_users"),
]
TYPES = [f"trajectory:{name}" for name in ("tool-used", "tool-sequence", "tool-args-match", "step-count")]


@pytest.mark.parametrize(
    ("kind", "value", "held"),
    [
        ("tool-used", "read", True),
        ("tool-used", "search", False),
        ("tool-used", ["search_users", "read"], True),
        ("tool-used", {"pattern": "search*", "min": 2, "max": 2}, True),
        ("tool-used", {"pattern": "search*", "max": 1}, False),
        ("tool-sequence", ["search_orders", "search_users"], True),
        ("tool-sequence", ["search_users", "read"], False),
        ("tool-sequence", ["read", "read"], False),
        ("tool-sequence", {"mode": "exact", "steps": ["search_orders", "search_users"]}, False),
        ("tool-sequence", {"mode": "exact", "steps": ["search*", {"name": "read"}, "search*"]}, True),
        ("tool-args-match", {"name": "search_orders", "args": {"query": {"id": 1}}}, True),
        ("tool-args-match", {"name": "search_orders", "args": {"query": {"id": True}}}, False),
        ("tool-args-match", {"name": "search_orders", "args": {"query": {"tags": ["a"]}}}, False),
        ("tool-args-match", {"name": "search_orders", "arguments": {"query": {"id": 1}}, "mode": "exact"}, False),
        ("tool-args-match", {"name": "read", "args": {"query": {"id": 1}}}, False),
        ("step-count", {"min": 3, "max": 3}, True),
        ("step-count", {"max": 2}, False),
        ("step-count", {"type": "tool", "name": "read", "max": 1}, True),
    ],
)
def test_an_assertion_and_its_negation_disagree(kind, value, held):
    assert actions.holds(Assertion(type=f"trajectory:{kind}", value=value), STEPS, None) == held
    assert actions.holds(Assertion(type=f"not-trajectory:{kind}", value=value), STEPS, None) != held


@pytest.mark.parametrize("kind", ["trajectory:tool-used", "not-trajectory:tool-used"])
def test_a_list_of_tools_requires_or_forbids_every_one(kind):
    assert not actions.holds(Assertion(type=kind, value=["read", "write"]), STEPS, None)


@pytest.mark.parametrize(
    ("kind", "value", "cause"),
    [
        ("trajectory:tool-used", [], "`name` or a `pattern`"),
        ("trajectory:tool-sequence", [], "steps"),
        ("trajectory:tool-args-match", {"name": "read"}, "args"),
        ("trajectory:step-count", {}, "`min` or a `max`"),
        ("trajectory:step-count", {"min": 3, "max": 2}, "below"),
        ("not-file-exists", "/etc/passwd", "inside the case's directory"),
        ("file-exists", "../a", "inside the case's directory"),
        ("not-file-exists", "**.md", "stand alone"),
        ("file-contains", {"path": "a", "text": ""}, "text"),
        ("command", " ", "run"),
        ("command", {"run": "true", "status": 300}, "status"),
    ],
)
def test_a_value_that_means_nothing_is_refused(kind, value, cause):
    with pytest.raises(InputError, match=cause):
        actions.check_well_formed(Assertion(type=kind, value=value))


@pytest.mark.parametrize("value", [{"type": "reasoning", "min": 1}, {"min": 1, "within": "span"}])
def test_an_option_that_budwood_lacks_is_unmeasured(value):
    assertion = Assertion(type="trajectory:step-count", value=value)

    actions.check_well_formed(assertion)

    assert not actions.can_run(assertion)


KEYS = st.sampled_from(["name", "pattern", "min", "max", "steps", "mode", "args"])
VALUES = st.recursive(
    st.none() | st.integers(-1, 3) | st.sampled_from(["", "read", "[", "*", "exact"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(TYPES), VALUES)
def test_any_value_is_refused_or_unmeasured_or_decided(kind, value):
    assertion = Assertion(type=kind, value=value)
    try:
        actions.check_well_formed(assertion)
    except InputError:
        assert not actions.can_run(assertion)
    if actions.can_run(assertion):
        assert actions.holds(assertion, STEPS, None) in (True, False)
