"""A description is rewritten where it stands, in the style that it has."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from budwood.artifacts.model import Version
from budwood.kinds.tool.listing import described, tools_of
from budwood.kinds.tool.rules import RULES

OTHER = "{'name': 'other', 'description': 'Stays.', 'parameters': {}}"
FILES = {
    "mcp.json": '{"result": {"tools": [\n\t{"title": "é", "name": "find", "description": "OLD",\n\t "inputSchema": '
    '{"properties": {"description": {"type": "string"}, "q": {"description": "WAS"}}}}]}}',
    "openai.json": '[{"type": "function", "function": {"name": "find", "description": "OLD", "parameters": '
    '{"required": ["q"], "properties": {"q": {"description": "WAS"}}}}}]',
    "plain.yaml": "# Ours\ntools:\n  - name: find  # first\n    description: OLD\n    input_schema:\n"
    "      properties:\n        q: {description: WAS, type: string}\n",
    "block.yml": "- name: find\n  description: >-\n    OLD\n\n  parameters:\n    properties:\n      q:\n"
    "        description: 'WAS'\n",
    "google.py": '# é\n@mcp.tool()\nasync def find(ctx: Context, q: str, n: int = 1):\n    """OLD\n\n    Args:\n'
    '        q (str): WAS\n        n: How many.\n    """\n',
    "sphinx.py": "class A:\n    @tool\n    def find(self, q):\n"
    "        '''\n        OLD\n\n        :param q: WAS\n        '''\n",
    "numpy.py": '@tool("find")\ndef _f(q):\n    """OLD\n\n'
    '    Parameters\n    ----------\n    q : str\n        WAS\n    """\n',
    "fields.py": "@server.tool(description='OLD')\ndef find(q: Annotated[str, Field(description='WAS')]): ...\n",
    "literal.py": 'TEXT = (\n    "OL"  # why\n    "D"\n)\nA = {"é": 1, "name": "find", '
    '"description": TEXT, "parameters": '
    f'{{"properties": {{"q": {{"description": """WAS""", "enum": names()}}}}}}}}\nB = {OTHER}\n',
    "call.py": 'T = Tool(name="find", description="OLD", inputSchema={"properties": {"q": {"description": "WAS"}}})\n',
}
SAVED = {"clean": str, "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n")}
WORDS = st.lists(st.text("aé日'\"\\#:{},-[%&*>😀", min_size=1, max_size=12), min_size=1, max_size=30).map(" ".join)


def version(path, saved=str):
    return Version(kind="tool", main=path, files={path: saved(FILES[path])}, parts=("find",))


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("path", FILES)
def test_only_the_words_change(path, saved):
    before = version(path, saved)

    after = described(before, {("find", ""): "NEW", ("find", "q"): "IS"})

    assert tools_of(before)["find"].descriptions.items() >= {"": "OLD", "q": "WAS"}.items()
    rejoined = before.text.replace(saved('"OL"  # why\n    "D"').lstrip("\ufeff"), '"OLD"')
    assert after.text == rejoined.replace("OLD", "NEW").replace("WAS", "IS")
    assert RULES.check_edit(before, after.files) is None


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sampled_from(sorted(FILES)), st.sampled_from(list(SAVED.values())), st.sampled_from(["", "q"]), WORDS)
def test_any_text_stays_text(path, saved, parameter, words):
    before = version(path, saved)

    after = described(before, {("find", parameter): words})

    assert tools_of(after)["find"].descriptions[parameter].split() == words.split()
    assert tools_of(after)["find"].shape == tools_of(before)["find"].shape
    assert RULES.check_edit(before, after.files) is None


@pytest.mark.parametrize(
    ("path", "old", "new", "said"),
    [
        ("openai.json", '["q"]', "[]", "more of"),
        ("google.py", "n: int = 1", "n: int = 2", "more of"),
        ("literal.py", "Stays.", "Goes.", "description of `other`"),
        ("plain.yaml", "name: find", "name: seek", "`seek`"),
    ],
)
def test_the_host_refuses_any_other_change(path, old, new, said):
    assert said in RULES.check_edit(version(path), {path: FILES[path].replace(old, new)})


@pytest.mark.parametrize(
    ("words", "is_refused"), [("Up to {N} hits.", False), ("Up to ten.", True), ("Up to {N} {launch()}.", True)]
)
def test_a_description_in_an_f_string_stays_text(words, is_refused):
    source = 'T = Tool(name="find", description=f"Gives {N}.", inputSchema={})\n'
    before = Version(kind="tool", main="a.py", files={"a.py": source}, parts=("find",))

    after = described(before, {("find", ""): words})

    assert bool(RULES.check_edit(before, after.files)) == is_refused


def test_a_doctest_is_no_part_of_a_description():
    source = '@tool\ndef find():\n    """OLD\n\n    >>> find()\n    1\n    """\n'

    after = described(Version(kind="tool", main="a.py", files={"a.py": source}), {("find", ""): "NEW"})

    assert after.text == source.replace("OLD", "NEW")
