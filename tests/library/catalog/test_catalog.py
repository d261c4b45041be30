"""Finding skills, their files and their neighbours."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from budwood.artifacts.skill import body_start, parse_skill
from budwood.base.errors import InputError
from budwood.catalog.catalog import Catalog
from budwood.catalog.related import neighbours
from support.folders import MemoryTree, catalog, notes, said, skill

CASES = {"evals": [{"prompt": "Go", "assertions": ["Is right"]}]}


@pytest.mark.parametrize(
    "folder",
    [
        *("", "skills/a/", ".claude/skills/a/", ".github/skills/a/", ".agents/skills/a/", "plugins/p/skills/a/"),
        *("profiles/work/skills/devops/a/", "examples/a/", "skills/tests/a/", "plugins/evals/skills/a/"),
        *("skills/archive/", "skills/fixtures/", "skills/test/"),
    ],
)
def test_a_skill_is_found_in_each_usual_place(tmp_path, folder):
    found = catalog(tmp_path, {f"{folder}SKILL.md": skill("a"), f"{folder}evals/evals.json": CASES})

    assert [(entry.artifact.path, len(entry.cases)) for entry in found.entries] == [(f"{folder}SKILL.md", 1)]


@pytest.mark.parametrize(
    "folder",
    [
        *("skills/.archive/a", "archived/a", "skills/.hub/quarantine/a", "x/testdata/a", "x/Fixtures/a", "tests/a"),
        *("src/__tests__/a", "skills/notes/examples/a", "skills/notes-workspace/skill-snapshot", "venv/lib/a"),
    ],
)
def test_archives_fixtures_and_nested_skills_are_left_out_with_their_cases(tmp_path, folder):
    files = {f"{folder}/SKILL.md": "Broken on purpose", f"{folder}/evals/evals.json": {"skill_name": "notes", **CASES}}
    found = catalog(tmp_path, {"skills/notes/SKILL.md": skill("notes"), **files})

    assert [(entry.artifact.name, entry.cases) for entry in found.entries] == [("notes", ())]
    assert found.problems == []


def test_a_name_matches_neither_a_longer_one_nor_an_archived_skill(tmp_path):
    found = catalog(
        tmp_path, {"skills/git-hooks/SKILL.md": skill("git-hooks"), "skills/.archive/git/SKILL.md": skill("git")}
    )

    with pytest.raises(InputError, match=r"No such skill: `git`\. Near names: `git-hooks`"):
        found.find("git")


def test_two_skills_of_one_name_are_told_apart_by_path(tmp_path):
    found = catalog(tmp_path, {"one/a/SKILL.md": skill("a"), "two/a/SKILL.md": skill("a")})

    assert "Another skill is named `a`" in said(found, "warning")
    assert found.find("two/a/").artifact.path == "two/a/SKILL.md"
    with pytest.raises(InputError, match="Several skills"):
        found.find("a")


def test_a_link_gives_nothing_from_outside_and_no_second_skill(tmp_path):
    (tmp_path / "secret.md").write_text("Private")
    (tmp_path / "repo/skills/notes/references").mkdir(parents=True)
    (tmp_path / "repo/skills/notes/references/a.md").symlink_to(tmp_path / "secret.md")
    (tmp_path / "repo/skills/again").symlink_to("notes")

    found = catalog(tmp_path / "repo", {"skills/notes/SKILL.md": skill("notes", "[a](../../../secret.md)")})

    assert [entry.paths for entry in found.entries] == [{"skills/notes/SKILL.md"}]


def test_a_file_saved_on_windows_is_read_and_kept_byte_for_byte(tmp_path):
    head = '\ufeff---\r\nname: notes\r\nlicense: "a --- b"\r\ndescription: >\r\n  Takes notes\r\n  for you.\r\n---\r\n'
    entry = notes(tmp_path, {"skills/notes/SKILL.md": f"{head}Body\r\n---\r\nMore\r\n"})

    assert (entry.description, entry.problems) == ("Takes notes for you.", ())
    assert entry.version.text[: body_start(entry.version.text)] == head


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_unquoted_colon_is_read_as_clients_read_it(tmp_path, newline):
    text = "---\nname: notes\ndescription: Use when: the user\n  asks for C# notes\nmetadata:\n  a: b\n---\nBody\n"
    entry = notes(tmp_path, {"skills/notes/SKILL.md": text.replace("\n", newline)})

    assert entry.description == "Use when: the user asks for C# notes"
    assert entry.is_usable
    assert "`description` is not valid YAML" in said(entry, "warning")


@pytest.mark.parametrize(
    ("text", "level", "words"),
    [
        (skill("My_Notes"), "warning", "lower-case"),
        (skill("other"), "warning", "that of its folder"),
        (skill("notes", more="user-invocable: true\n"), "warning", "no field `user-invocable`"),
        (skill("notes", more=f"compatibility: {'x' * 501}\n"), "warning", "501 characters"),
        (skill("notes", body=""), "warning", "no instructions"),
        ("---\ndescription: A\n---\nB", "warning", "no `name`"),
        ("---\nname: notes\ndescription: Fixes issue #12 for you\n---\nB", "warning", "starts a comment"),
        ("---\nname: notes\n---\nB", "error", "no `description`"),
        ("---\nname: notes\ndescription: [a\n---\nB", "error", "not valid YAML"),
        ("---\nname: notes\ndescription: a\ndescription: b\n---\nB", "error", "Line 4 gives `description` a second"),
        (skill("notes").replace("\n", "\r"), "error", "CR alone"),
        (skill("notes").replace(" ", "\xa0").replace("\xa0", " ", 1), "error", "no-break spaces"),
        ("# Notes", "error", "no front matter"),
        (skill("notes").encode("utf-16"), "error", "not UTF-8"),
        pytest.param(skill("notes", "x" * 1_000_000), "error", "the limit is 1,000,000", id="large"),
    ],
)
def test_what_is_wrong_with_a_skill_is_named(tmp_path, text, level, words):
    [entry] = catalog(tmp_path, {"skills/notes/SKILL.md": text}).entries

    assert words in said(entry, level)
    assert entry.is_usable == (level == "warning")


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.text(st.characters(codec="ascii"), min_size=1).filter(str.strip),
    st.text("-\r\n a:é"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_any_quoted_description_and_any_body_come_back(description, body, newline):
    parsed = parse_skill(newline.join(["---", "name: a", f"description: {json.dumps(description)}", "---", body]))

    assert (parsed.description, parsed.body) == (description.strip(), body)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*"\n\r\t :-#[]{}&*!|>'\"%@`?,a1\0", "name:", "description: ", "\n  ", "<<", "!!set"])))
def test_no_front_matter_crashes_the_reader(pieces):
    [entry] = Catalog(MemoryTree({"a/SKILL.md": f"---\n{''.join(pieces)}\n---\nBody"})).entries

    assert bool(entry.description) == entry.is_usable


def test_a_version_has_the_references_and_scripts_but_never_the_answer_key(tmp_path):
    own = {
        "SKILL.md": skill("notes", "See [forms](FORMS.md#top), [key](evals/key.md), `scripts/run.sh`, ../common.md."),
        "FORMS.md": "And [more](<docs/more detail.md>).",
        "docs/more detail.md": "Detail",
        "references/a.md": "A",
        "references/sample.md": "An input",
        "README.md": "For people",
        "scripts/run.sh": "true",
        "assets/logo.png": b"\x89PNG\xff",
        ".env": "A=1",
        "evals/key.md": "42",
        "evals/evals.json": [
            {"prompt": "Go", "assertions": ["Ok"], "files": ["references/sample.md", "scripts/run.sh"]}
        ],
        "eval_queries.json": [{"query": "Go", "should_trigger": True}],
        "fixtures/in.txt": "In",
        "tests/expected.txt": "Out",
    }
    entry = notes(tmp_path, {"skills/common.md": "Shared", **{f"skills/notes/{path}": own[path] for path in own}})

    def names(paths):
        return [path.removeprefix("skills/notes/") for path in paths]

    assert names(entry.version.files) == ["SKILL.md", "FORMS.md", "docs/more detail.md", "references/a.md"]
    assert sorted(names(entry.version.assets)) == ["README.md", "scripts/run.sh"]
    assert names(entry.case_files) == ["eval_queries.json", "evals/evals.json"]
    assert entry.linked == ("skills/common.md",)


def test_a_skill_at_the_root_does_not_own_the_whole_repository(tmp_path):
    files = {"SKILL.md": skill("a"), "scripts/x.sh": "x", "src/app.py": "y", "skills/b/SKILL.md": skill("b")}

    assert catalog(tmp_path, files).find("a").paths == {"SKILL.md", "scripts/x.sh"}


def test_a_file_past_the_limit_is_left_out_with_a_warning(tmp_path):
    entry = notes(tmp_path, {"skills/notes/references/big.md": "x" * 200_001})

    assert len(entry.version.files) == 1
    assert "references/big.md" in said(entry, "warning")


def reasons(found, name):
    return {other.artifact.name: reason for other, reason in neighbours(found, found.find(name))}


@pytest.mark.parametrize(
    ("text", "is_named"),
    [
        *((text, True) for text in ("Use the git skill.", "See the `git` skill", "Run /git first", "skill `git`")),
        ("Read [it](../git/SKILL.md)", True),
        *((text, False) for text in ("Run git status.", "Run `git`.", "See git-hooks", "In /git/config", "a/git")),
    ],
)
def test_a_common_word_makes_a_neighbour_only_when_it_is_used_as_a_name(tmp_path, text, is_named):
    found = catalog(tmp_path, {"skills/git/SKILL.md": skill("git"), "skills/ship/SKILL.md": skill("ship", text)})

    assert reasons(found, "git") == ({"ship": "`ship` names `git`"} if is_named else {})
    assert bool(reasons(found, "ship")) == is_named


def test_skills_that_share_files_or_tools_are_neighbours(tmp_path):
    script, licence = "curl --fail localhost/health", "Permission is granted to anyone."
    mocked = [{"prompt": "Go", "assertions": ["Ok"], "tools": [{"name": "pager"}]}]
    found = catalog(
        tmp_path,
        {
            "a/SKILL.md": skill(
                "a", "See shared/x.md and roll-back.", "allowed-tools: Read Bash(git:*) Bash(helm *) pager\n"
            ),
            "a/scripts/up.sh": script,
            "a/LICENSE": licence,
            "shared/x.md": "X",
            "links/SKILL.md": skill("links", "[x](../shared/x.md)"),
            "copies/SKILL.md": skill("copies"),
            "copies/scripts/check.sh": script,
            "helm/SKILL.md": skill("helm", more="allowed-tools: [Bash(helm:*)]\n"),
            "mocks/SKILL.md": skill("mocks"),
            "mocks/evals/evals.json": mocked,
            "roll-back/SKILL.md": skill("roll-back"),
            "kin/SKILL.md": skill("kin", more="metadata:\n  hermes:\n    related_skills: [a]\n"),
            "apart/SKILL.md": skill("apart", more="allowed-tools: Read, Bash(git:*)\n"),
            "apart/LICENSE": licence,
        },
    )

    assert reasons(found, "a") == {
        "links": "both use `shared/x.md`",
        "copies": "both have a copy of `a/scripts/up.sh`",
        "helm": "both use the tool `helm`",
        "mocks": "both use the tool `pager`",
        "roll-back": "`a` names `roll-back`",
        "kin": "`kin` names `a`",
    }


@pytest.mark.parametrize(
    ("path", "names"),
    [
        *(("a/SKILL.md", ["a"]), ("ab/run.sh", ["ab"]), ("shared/x.md", ["a"]), ("a/references/deleted.md", ["a"])),
        *(("a/evals/evals.json", []), ("README.md", []), ("a/evals/scripts/x.sh", [])),
    ],
)
def test_a_changed_path_touches_the_skills_that_use_it(tmp_path, path, names):
    files = {"a/SKILL.md": skill("a", "[x](../shared/x.md)"), "ab/SKILL.md": skill("ab"), "a/evals/evals.json": CASES}
    found = catalog(tmp_path, {**files, "ab/run.sh": "true", "shared/x.md": "X"})

    assert [entry.artifact.name for entry in found.touched_by([path])] == names
