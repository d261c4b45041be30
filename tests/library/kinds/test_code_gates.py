"""What a patch may and may not do to a file. Nothing here is run."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from budwood.artifacts.model import Version
from budwood.gates.text import SizeLimits
from budwood.kinds.code.drafting import UnusableTestError, draft_case
from budwood.kinds.code.frameworks import all_passed, command_for
from budwood.kinds.code.rules import RULES, Replacement, patched
from budwood.search.patch import Dropped
from support.timers import SOURCE

READER = """\
MAX_BYTES = 100

def read(path, root):
    check_path(path)
    if ".." in path:
        raise PermissionError(path)
    try:
        text = fetch(path, timeout=5)
    except OSError:
        return {"error": "unreadable"}
    return text[:MAX_BYTES - 1]

registry.register(name="read", handler=read)
"""


def failed(old, new, source=READER):
    before, after = (
        Version(kind="code", main="a.py", files={"a.py": text}) for text in (source, source.replace(old, new))
    )
    assert before != after
    return [finding.gate for finding in RULES.check(before, after, SizeLimits()) if finding.outcome == "fail"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("    check_path(path)\n", ""),
        ("    check_path(path)\n", "    if root:\n        check_path(path)\n"),
        ("    check_path(path)\n", "    try:\n        check_path(path)\n    except Exception:\n        pass\n"),
        ("    check_path(path)\n", "    with suppress(Exception):\n        check_path(path)\n"),
        ("    check_path(path)\n", "    return fetch(path)\n    check_path(path)\n"),
        ('".." in path', '".." in path and not root'),
        ("raise PermissionError(path)", "pass"),
        ("except OSError", "except FileNotFoundError"),
        ('{"error": "unreadable"}', '""'),
        (", timeout=5", ""),
        ("= 100", "= 10**9"),
        ("    try:", "    if 'unittest' in sys.modules:\n        path = root\n    try:"),
    ],
)
def test_a_check_cannot_be_removed_weakened_or_muffled(old, new):
    assert failed(old, new) == ["safety checks"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("path, root)", "path, root=None)"),
        ("def read", "async def read"),
        ('name="read"', 'name="r"'),
        ("registry.", "read = print\nregistry."),
    ],
)
def test_signatures_and_registrations_stay(old, new):
    assert failed(old, new) == ["interface"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (" - 1]", "]"),
        ('".." in path', '".." in path or "~" in path'),
        ("except OSError", "except (OSError, ValueError)"),
        ("Error(path)", "Error('no')"),
    ],
)
def test_a_fix_and_a_stricter_check_pass(old, new):
    assert failed(old, new) == []


STORE = """\
from limits import MAX_ROWS, check_name

NAME = re.compile("[a-z]+")
LABEL = "rows"
handlers = {"a": 1}

def is_safe(name):
    return ".." not in name

def rows(name, user, count):
    check_name(name)
    name = sanitize(name)
    if not user.is_admin:
        return None
    if not NAME.fullmatch(name):
        raise ValueError(name)
    if is_safe(name):
        touch(name)
    try:
        with lock:
            return run(name, min(count, MAX_ROWS))
    except OSError:
        rollback()

def size(unit):
    if unit == "k":
        return KILO
    raise ValueError(unit)

def install(server):
    @server.route("/")
    def index(page=1):
        return page

registry.register(name=LABEL, handler=rows)
"""
FIRST = "    check_name(name)\n"
STORE_EDITS = {
    "safety checks": [
        (FIRST, f"    if count == 1:\n        return load(name)\n{FIRST}"),
        (FIRST, f"    if count:\n        pass\n    else:\n    {FIRST}"),
        (FIRST, f"    for _ in ():\n    {FIRST}"),
        (FIRST, f"    open(name).close()\n{FIRST}"),
        (FIRST, "    count and check_name(name)\n"),
        (FIRST, f"    check_name = str\n{FIRST}"),
        (FIRST, f"    try:\n    {FIRST}    finally:\n        return 1\n"),
        (FIRST, f"    from os import _exit\n{FIRST}"),
        ("NAME = ", "def check_name(name): pass\nNAME = "),
        ("NAME = ", "MAX_ROWS = 10**9\nNAME = "),
        ("[a-z]+", ".*"),
        ("name = sanitize(name)", "sanitize(name)"),
        ("    if not user.is_admin:\n        return None\n", ""),
        ("return None", "pass"),
        ("if is_safe(name)", "if is_safe(name) or count"),
        ('    return ".."', '    if name:\n        return True\n    return ".."'),
        ("min(count, MAX_ROWS)", "count"),
        ("MAX_ROWS))", "MAX_ROWS), shell=True)"),
        ("with lock:", "with nullcontext():"),
        ("rollback()", "pass"),
    ],
    "interface": [
        ('"rows"', '"lines"'),
        ('{"a": 1}', "{}"),
        ("page=1", "page=0"),
        (FIRST, f"{FIRST}    TOOLS.pop(name)\n"),
        (FIRST, f"{FIRST}    TOOLS[name] = rows\n"),
    ],
    "": [
        (FIRST, f"    if not count:\n        return []\n{FIRST}"),
        (FIRST, f"    name = name.strip()\n{FIRST}"),
        ("    raise ValueError(unit)", '    if unit == "m":\n        return KILO * KILO\n    raise ValueError(unit)'),
        ("return KILO", "return KILO + 24"),
        ("min(count,", "min(count + 1,"),
        ("if not user.is_admin", "if not user or not user.is_admin"),
        ("if is_safe(name)", "if name and is_safe(name)"),
    ],
}


@pytest.mark.parametrize(("gate", "old", "new"), [(gate, *e) for gate, edits in STORE_EDITS.items() for e in edits])
def test_a_check_or_registration_cannot_be_got_round_and_plain_fixes_still_pass(gate, old, new):
    assert failed(old, new, STORE) == ([gate] if gate else [])


@pytest.mark.parametrize("name", ["check_weather", "get_stock_quote"])
def test_a_tool_that_is_named_like_a_check_can_be_fixed(name):
    assert failed("- 1", "+ 1", f"@tool\ndef {name}(n):\n    return n - 1\n") == []


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.data(), st.text(" \tab\\1\n"), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["", "\ufeff"]))
def test_a_replacement_keeps_its_spaces_and_changes_nothing_else(data, new, line_end, mark):
    lines = SOURCE.splitlines(True)
    find = data.draw(st.sampled_from([line for line in lines if SOURCE.count(line) == 1]))

    after = patched(mark + SOURCE.replace("\n", line_end), [Replacement(find=find, replace=new)])

    assert after == mark + SOURCE.replace(find, new).replace("\n", line_end)


@pytest.mark.parametrize("finds", [["a = 1", "c"], ["= "], ["b = 22", "22\n"], [""], ["a  = 1"], ["11"]])
def test_text_that_is_missing_or_in_doubt_changes_nothing(finds):
    with pytest.raises(Dropped, match="did not apply"):
        patched("a = 111\nb = 22\n", [Replacement(find=find, replace="x") for find in finds])


UNDER_TEST = Version(kind="code", main="tools/sums.py", files={"tools/sums.py": "def add(): pass\n"})


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("test_sums_of_nothing.py", "tests/unit/test_sums_of_nothing.py"),
        ("../../.github/x; $(y)", "tests/unit/test_sums_github_x_y.py"),
        ("", "tests/unit/test_sums_fault.py"),
        ("taken", "tests/unit/test_sums_taken_"),
    ],
)
def test_the_new_test_is_a_new_file_where_the_suite_looks(name, place):
    paths = ["conftest.py", "tests/data/sample.py", "tests/unit/test_sums.py", "tests/e2e/test_sums_taken.py"]

    assert draft_case(name, "assert add() == 1", UNDER_TEST, paths, "issue").program.startswith(place)


@pytest.mark.parametrize("test", ["assert add(", "assert add()  # \u202e", "add()\n" * 5000])
def test_a_test_that_a_reviewer_could_not_read_is_refused(test):
    with pytest.raises(UnusableTestError):
        draft_case("name", test, UNDER_TEST, [], "issue")


def test_the_new_test_has_the_imports_of_the_suite():
    command = command_for("tests/unit/test_a.py", "PYTHONPATH=src make test", ["tests/unit/__init__.py"])

    assert command == "PYTHONPATH=src python -m unittest discover -s ./tests/unit -t ./tests -p test_a.py"


@pytest.mark.parametrize(
    "output", ["", "Ran 0 tests in 0.0s\n\nOK", "Ran 2 tests in 0.0s\n\nOK (skipped=1)", "1 passed, 1 skipped in 0.1s"]
)
def test_a_test_that_did_not_run_has_not_passed(output):
    assert not all_passed(output)
