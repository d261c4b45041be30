"""What the gates on a learned skill let through, and how its edits are made."""

import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from budwood.artifacts.model import Version
from budwood.catalog.catalog import Catalog
from budwood.features.learn.editing import Replacement, UnusableError, edited_files
from budwood.gates.authoring import check_lasting, check_standards
from budwood.gates.grounding import ungrounded
from budwood.gates.hermes import is_hermes
from budwood.repository.tree import FolderTree
from support.learning import LEARNED, MANUAL

API = f"""{MANUAL}
Set FERRY_TOKEN. The API is at https://api.ferry.test/v2. POST /crossings/{{id}}/cargo takes a `max_weight`.
Usage: `ferry logs <BOAT> [-f] [-q] [--format FORMAT]`.
"""
HERMES = (
    "---\nname: ship\ndescription: Ship a release.\nmetadata: {hermes: {tags: [Ops]}}\n---\n\n"
    "# Ship\n\n## Procedure\n\n1. `ferry pack`\n\n## Pitfalls\n\nNone.\n"
)
SEEDED = settings(derandomize=True, max_examples=200, deadline=None)


@pytest.mark.parametrize(
    ("text", "lacking"),
    [
        ("`ferry pack --seal` and `ferry send --to=<place>`, then read ./conf/ferry.toml.", []),
        ('`ferry pack "my own words" thing` for read/write work, e.g. a well-known one', []),
        ("`ferry pack --sea`, `ferry pack --SEAL` or `ferry pack -s`", ["--sea", "--SEAL", "-s"]),
        ("`ferry launch | barge up`", ["launch", "barge", "up"]),
        (
            "Pass --force, edit /etc/ferry.conf, and see https://ferry.example/help.",
            ["https://ferry.example/help", "--force", "/etc/ferry.conf"],
        ),
        ("```sh\n$ FERRY_KEY=1 ferry pack conf/other.toml  # as before\n```", ["FERRY_KEY", "conf/other.toml"]),
        ("```bash\nferry pack \\\n  --turbo\n```", ["--turbo"]),
        ("```\nferry pack --turbo\n```", ["--turbo"]),
        ("| Flag | Setting |\n| --- | --- |\n| `--turbo` | `min_weight` |", ["--turbo", "min_weight"]),
        ("```sh\ncurl https://api.ferry.test/v2/release\n```", ["https://api.ferry.test/v2/release"]),
        ('```python\nget("https://other.test/v2")\n```', ["https://other.test/v2"]),
        ("```sh\nif true; then rm -rf conf; fi\n```", ["rm", "-rf"]),
    ],
)
def test_commands_flags_and_paths_are_looked_for_in_the_sources(text, lacking):
    assert ungrounded(text, API if "ferry.test" in text else MANUAL) == lacking


@pytest.mark.parametrize(
    "text",
    [
        """```bash
curl -sS -X POST "https://api.ferry.test/v2/crossings/$CROSSING/cargo?dry=1" \\
  -H "Authorization: Bearer ${FERRY_TOKEN}" \\
  -H 'Content-Type: application/json' \\
  -d '{
    "name": "tinned peaches; 40 crates",
    "max_weight": 12
  }' | jq -r '.id' > out/id.txt
```""",
        "```sh\ncat > conf/ferry.toml <<'END'\nboat name = 'x'\nsail away\nEND\nferry pack # it's quick\n```",
        "```console\n$ ferry verify\nall seals hold\nsee /var/log/x.log\n```",
        '```sh\nfor boat in north south; do\n  LAST_LINE=$(ferry logs "$boat" | tail -n 1)\ndone\n```',
        "```python\nimport requests\n\nfor row in rows:\n    print(row.weight / 2)\n```",
        '```json\n{"cargo": [{"kind": "fruit/tinned"}]}\n```',
        "```\nproject/\n├── notes.md\nthen wait for the boat\n```",
        "| Flag | Use |\n| --- | --- |\n| `--format json\\|text` | `ferry logs <boat name> [-f]` |",
        "`ferry logs north -fq`, `ferry pack ./my-app/dist`, `POST /crossings/1042/cargo` and `max_weight = 5`.",
        "It gives `true`, `404` or `Not found`, costs $5 /month, suits Node.js, and calls https://example.com/hook.",
    ],
)
def test_a_skills_own_examples_are_not_taken_for_inventions(text):
    assert ungrounded(text, API) == []


@pytest.mark.parametrize(
    ("command", "sources", "lacking"),
    [
        ("sudo ferry pack", MANUAL, ["sudo"]),
        ("ferry release", MANUAL, ["ferry release"]),
        ("npm run deploy", "Use `npm run build`, then deploy it.", ["run deploy"]),
        ("npm run deploy", "Use `npm run build`.", ["deploy"]),
        ("npm run deploy", 'Use `npm run build`. {"scripts": {"deploy": "x"}}', []),
        ("ferry pack", "Usage: ferry COMMAND\n\n  pack   Pack a release", []),
        ("git bisect", "Run git -C repo bisect first.", []),
        ("./bin/ferry pack <name>", "Run bin/ferry pack.", []),
        ("ferry crew hire", "Usage: ferry crew <COMMAND>", ["hire"]),
    ],
)
def test_a_word_of_the_prose_does_not_make_a_subcommand(command, sources, lacking):
    assert ungrounded(f"`{command}`", sources) == lacking


PIECES = ["```sh\n", "```\n", "\n", " ", "ferry", "--x", "'", '"', "`", "$ ", "$(", "<<E\n", "E", "\\", "|", "(", "/a"]


@SEEDED
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_can_be_read_and_only_its_own_words_are_held_against_it(text):
    words = re.findall(r"\w+", " ".join(ungrounded(text, "")))

    assert all(word in re.sub(r"\W", "", text) for word in words)


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("The browser does not work.", "fail"),
        ("Docker is not available on this machine, so skip it.", "fail"),
        ("The search API is not available on the free plan.", "pass"),
        ("If a call times out,\nthe server is down.", "pass"),
        ("| 503 | The server is down |", "pass"),
        ("### The server is down", "pass"),
        ("- **The server is down:** start it.", "pass"),
        ("```\nerror: the service is unavailable\n```", "pass"),
    ],
)
def test_a_limit_or_a_symptom_is_not_one_machines_fault(text, outcome):
    assert check_lasting("", text).outcome == outcome


def test_the_standards_gate_names_each_departure():
    long = HERMES.replace("a release.", "a release with ferry, which is the powerful tool for all ships.")
    swapped = HERMES.replace("## Pitfalls", "## Prerequisites")

    assert check_standards("", HERMES, True).outcome == "pass"
    assert (
        check_standards("", long, True).reason
        == "The description has 68 characters; the most is 60. The description has a sales adjective."
    )
    assert check_standards("", HERMES.replace("`ferry pack`", "Ship"), True).reason == "It has no procedure of its own."
    assert "not in the order" in check_standards("", swapped, True).reason
    assert check_standards(swapped, swapped + "More.\n", True).outcome == "pass"
    assert {check_standards("", text, False).outcome for text in (LEARNED, long, swapped)} == {"pass"}
    assert "the most is 1,024" in check_standards("", HERMES.replace("Ship a", "Ship " * 300), False).reason
    assert "not valid YAML" in check_standards("", HERMES.replace("Ship a", "Ship: a"), False).reason


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, False),
        ({"skills/.hub/lock.json": "{}"}, True),
        ({"skills/ops/ship/SKILL.md": HERMES}, True),
        ({"skills/ship/SKILL.md": HERMES, "skills/b/SKILL.md": LEARNED}, False),
        ({"skills/ship/SKILL.md": HERMES.replace("Ship a", "Ship " * 30)}, False),
        ({"skills/.usage.json": "{}", "memories/MEMORY.md": "", "vendor/skills/.bundled_manifest": ""}, False),
    ],
)
def test_a_hermes_repository_is_told_from_one_that_only_shares_files_with_it(tmp_path, files, expected):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    assert is_hermes(Catalog(FolderTree(tmp_path)), "skills") is expected


def edited(text, *edits):
    version = Version(kind="skill", main="a/SKILL.md", files={"a/SKILL.md": text})
    return edited_files(version, [Replacement(file=file, find=find, replace=new) for file, find, new in edits])


WORDS = st.text("ab \t\né#`", max_size=20)


@SEEDED
@given(WORDS, WORDS, WORDS, st.sampled_from(["\n", "\r\n"]))
def test_an_edit_leaves_every_other_byte_alone(before, after, new, newline):
    assume(new)

    def file(middle):
        return f"\ufeff---\nname: a\n---\n{before}{middle}{after}".replace("\n", newline)

    assert edited(file("X\nY"), ("SKILL.md", "X\nY", new)) == {"a/SKILL.md": file(new)}


def test_an_edit_may_add_to_the_end_or_start_a_reference():
    found = edited("One.", ("SKILL.md", "", "Two."), ("references/more.md", "", "Three."))

    assert found == {"a/SKILL.md": "One.\n\nTwo.\n", "a/references/more.md": "Three.\n"}


@pytest.mark.parametrize(
    "edits",
    [
        [("SKILL.md", "name: ship", "name: other")],
        [("SKILL.md", "## P", "## Q")],
        [("SKILL.md", "ferry pack", "x"), ("SKILL.md", "pack", "y")],
        [("../b/SKILL.md", "", "x")],
        [("evals/evals.json", "", "x")],
    ],
)
def test_an_edit_that_is_unclear_or_out_of_bounds_is_refused(edits):
    with pytest.raises(UnusableError):
        edited(HERMES, *edits)
