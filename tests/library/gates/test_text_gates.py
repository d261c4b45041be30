import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from budwood.artifacts.changes import change_id, changed_sections, line_counts, unified_diff
from budwood.artifacts.model import Version
from budwood.gates.text import SizeLimits, check_text

HEAD = "---\nname: deploy\ndescription: Ships a build.\n---\n"
SKILL = HEAD + "\n# Deploy\n\nRun the script and report.\n\n## Rollback\n\nCall `undo.sh` with the last tag.\n"
TOKEN = "ghp_" + "a1B2" * 9


def version(text, **others):
    return Version(kind="skill", main="SKILL.md", files={"SKILL.md": text, **others})


def failures(before, after):
    before, after = (text if isinstance(text, Version) else version(text) for text in (before, after))
    return {f.gate: f.reason for f in check_text(before, after, SizeLimits()) if f.outcome != "pass"}


@pytest.mark.parametrize("text", [SKILL, "\ufeff" + SKILL.replace("\n", "\r\n"), "No front matter.\n```\nopen"])
def test_an_unchanged_skill_passes_every_gate(text):
    assert failures(text, text) == {}


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("name: deploy\n", "", "`name` is lost"),
        ("name: deploy", "name: ship", "changed to `ship`"),
        ("description: Ships a build.\n", "", "`description` is lost"),
        ("Ships a build.", "x" * 1025, "over 1,024"),
        ("Ships a build.", "[unclosed", "`name` is lost"),
        ("last tag.\n", "last tag.\n```sh\nundo.sh\n", "left open"),
    ],
)
def test_an_edit_that_breaks_the_structure_fails(old, new, reason):
    assert reason in failures(SKILL, SKILL.replace(old, new))["structure"]


def test_a_flaw_that_was_already_there_does_not_block_an_edit():
    flawed = SKILL.replace("name: deploy\n", "").replace("Ships a build.", "x" * 1100) + "```\nopen\n"
    assert failures(flawed, flawed.replace("and report", "and report back")) == {}


@pytest.mark.parametrize(
    ("size", "most"), [(200, 1700), (10_000, 12_000), (14_000, 15_000), (14_900, 15_900), (20_000, 21_000)]
)
@pytest.mark.parametrize("path", ["SKILL.md", "references/flags.md"])
def test_each_file_may_grow_only_so_far(size, most, path):
    def sized(characters):
        return version(SKILL).with_files({path: SKILL.ljust(characters, "\n")})

    assert failures(sized(size), sized(most)) == {}
    assert f"at most {most:,}" in failures(sized(size), sized(most + 1))["size"]


def test_cutting_a_long_skill_down_lists_the_sections_that_went():
    tables = {name: "".join(f"| {name}{n} | does {name}{n} |\n" for n in range(95)) for name in ("Build", "Ship")}
    long = SKILL + "".join(f"\n## {name} commands\n\n{table}" for name, table in tables.items())

    assert "2 sections is gone: `Build commands`, `Ship commands`." in failures(long, SKILL)["lost sections"]
    assert "`Ship commands`" in failures(long, long.replace(tables["Ship"], "See the help.\n"))["lost sections"]


@pytest.mark.parametrize(("had", "has", "is_lost"), [(50, 30, False), (50, 10, True), (100, 100, True)])
def test_a_section_of_middling_length_may_be_written_again_in_other_words(had, has, is_lost):
    old, new = (
        "".join(f"- {word}{n} means {word}s{n}\n" for n in range(lines)) for word, lines in (("a", had), ("b", has))
    )

    assert ("lost sections" in failures(f"{SKILL}\n## Terms\n\n{old}", f"{SKILL}\n## Terms\n\n{new}")) == is_lost


def test_emptying_a_short_section_is_a_loss():
    assert "`Rollback`" in failures(SKILL, SKILL[: SKILL.index("Call")])["lost sections"]


def test_renaming_rewording_and_moving_lose_nothing():
    start, rollback = SKILL.split("## Rollback")
    assert failures(SKILL, SKILL.replace("Rollback", "Going back").replace("last tag", "previous tag")) == {}
    assert failures(SKILL, SKILL.replace("Run the script and report.", "Poll until it is healthy.")) == {}
    assert failures(version(SKILL, **{"more.md": ""}), version(start, **{"more.md": rollback})) == {}


def test_only_a_new_secret_fails_and_it_is_not_shown():
    leaky = f"{SKILL}Use {TOKEN}.\n"
    reason = failures(SKILL, leaky)["secrets"]
    assert "GitHub Token" in reason and TOKEN[4:] not in reason
    assert failures(leaky, leaky + "Be brief.\n") == {}


def test_an_edit_keeps_its_name_in_other_surroundings():
    first = change_id(version(SKILL), version(SKILL + "Be brief.\nBe kind.\n"))
    later = (SKILL + "Someone added this.\n").replace("\n", "\r\n")

    assert change_id(version(later), version(later.replace("## R", "Be  kind.\r\n\r\n Be brief.\r\n## R"))) == first
    assert change_id(version(SKILL), version(SKILL + "Be brief.\n")) != first
    assert change_id(version(SKILL + "Be brief.\nBe kind.\n"), version(SKILL)) != first


def test_changed_sections_are_named():
    after = SKILL.replace("Ships", "Sends").replace("undo.sh", "back.sh") + "\n## Examples\n\nOne.\n"
    assert changed_sections(version(SKILL), version(after)) == ["front matter", "Rollback", "Examples"]
    assert changed_sections(version(SKILL), version(SKILL + "\n## Examples\n\nOne.\n")) == ["Examples"]
    assert line_counts(version(SKILL), version(after)) == (6, 2)


texts = st.lists(st.sampled_from(["a\n", "b\r\n", "\n", "--- c\n", "+d", "é\n"]), min_size=1).map("".join)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(old=texts, new=texts)
def test_git_applies_the_diff_and_counts_the_same_lines(tmp_path_factory, old, new):
    folder = tmp_path_factory.mktemp("diff")
    (folder / "SKILL.md").write_bytes(old.encode())
    diff = unified_diff(version(old), version(new)).encode()

    command = ["git", "apply", "--allow-empty", "--numstat", "--apply"]
    counts = subprocess.run(command, input=diff, cwd=folder, capture_output=True, check=True).stdout.split()[:2]

    assert (folder / "SKILL.md").read_bytes() == new.encode()
    assert line_counts(version(old), version(new)) == tuple(map(int, counts or [0, 0]))


@pytest.mark.parametrize(("lines", "outcome"), [(8, "pass"), (40, "fail")])
def test_a_short_wrong_section_may_be_rewritten_under_a_new_heading(lines, outcome):
    wrong = "".join(f"- Study {number} found that two words work best.\n" for number in range(lines))
    before, after = (
        Version(
            kind="skill",
            main="SKILL.md",
            files={"SKILL.md": f"# Notes\n\nBe kind.\n\n{middle}\n## Ending\n\nSign it.\n"},
        )
        for middle in (f"## Two words\n\n{wrong}", "## A sentence\n\nWrite a whole one.\n")
    )

    assert {f.gate: f.outcome for f in check_text(before, after, SizeLimits())}["lost sections"] == outcome
