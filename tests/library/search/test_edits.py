"""From a model's changes to the bytes of a candidate."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from budwood.artifacts.markdown import split_lines
from budwood.artifacts.model import Version
from budwood.artifacts.skill import parse_skill
from budwood.kinds.skill.description import with_description
from budwood.kinds.skill.rules import RULES
from budwood.search.hunks import as_diff, hunks_of, with_hunks
from budwood.search.patch import MAX_CHARACTERS, MAX_EDITS, Dropped, adding, apply_edits
from budwood.search.reflection import Patch, patched
from support.edits import patch
from support.searches import BASELINE, RULE, Models, job

HEAD = '---\nname: deploy\ndescription: >\n  Ships\n  a build.\n# owner\nnote: "a --- b"\n---\n'
BODY = "\n# Deploy\n\nRun it:  \n\n```sh\n./deploy.sh\n```\n\n## Rules\n\n- Be quick.\n\n## After\n\nReport\nback.\n"
SKILL = HEAD + BODY
MAIN, FLAGS = "deploy/SKILL.md", "deploy/references/flags.md"
seeded = settings(derandomize=True, max_examples=200, deadline=None, report_multiple_bugs=False)


def windows(text):
    return "\ufeff" + text.replace("\n", "\r\n")


def version(text=SKILL):
    return Version(kind="skill", main=MAIN, files={FLAGS: "Use --fast.\n", MAIN: text})


def edited(changes, text=SKILL):
    return patched(version(text), Patch.model_validate_json(patch(*changes)).changes)


@pytest.mark.parametrize("saved", [str, windows])
@pytest.mark.parametrize(
    ("changes", "old", "new"),
    [
        ([("quick", "careful")], "quick", "careful"),
        ([("Report back.", "Poll.\nReport.")], "Report\nback.", "Poll.\nReport."),
        ([("- Be quick.", "- Be quick.\n- Poll.", "./SKILL.md")], "quick.\n", "quick.\n- Poll.\n"),
        ([("", "One."), ("", "Two."), ("", "One.")], "back.\n", "back.\n\nOne.\n\nTwo.\n"),
        ([("", "```sh\ncurl /health\n```", MAIN)], "back.\n", "back.\n\n```sh\ncurl /health\n```\n"),
        ([("deploy", "ship")], "deploy.sh", "ship.sh"),
        ([("./deploy.sh", "")], "./deploy.sh\n", ""),
        ([("- Be quick.", "")], "- Be quick.\n\n", ""),
        ([("quick", "")], "quick", ""),
    ],
)
def test_an_edit_changes_what_it_names_and_no_other_byte(saved, changes, old, new):
    assert edited(changes, saved(SKILL)) == version(saved(SKILL.replace(old, new)))


@pytest.mark.parametrize(
    "change", [("--fast.", "--fast.\n\nWait."), ("", "Wait.", "references/flags.md"), ("", "Wait.", FLAGS)]
)
def test_an_edit_reaches_a_reference_file(change):
    assert edited([change]).files == {MAIN: SKILL, FLAGS: "Use --fast.\n\nWait.\n"}


@pytest.mark.parametrize("saved", [str, windows])
@pytest.mark.parametrize("name", ["references/undo.md", "deploy/references/undo.md"])
def test_a_new_reference_has_the_skill_s_line_ends_and_needs_a_link(saved, name):
    new, link = ("", "Stop.\nUndo.", name), ("", "See references/undo.md.")

    after = edited([new, link], saved(SKILL))

    assert after.files["deploy/references/undo.md"] == saved("Stop.\nUndo.\n").removeprefix("\ufeff")
    assert RULES.check_edit(version(saved(SKILL)), after.files) is None
    assert "does not link" in RULES.check_edit(version(saved(SKILL)), edited([new], saved(SKILL)).files)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ([], "held no edit"),
        ([("absent", "x")], "did not apply"),
        ([("##", "x")], "did not apply"),
        ([("", " ")], "did not apply"),
        ([("Ships", "x")], "did not apply"),
        ([("quick", "x", "references/flags.md")], "did not apply"),
        ([("quick", "x", "evals/evals.json")], "did not apply"),
        ([("Be quick", "x"), ("quick.", "y")], "did not apply"),
        ([("", str(number)) for number in range(MAX_EDITS + 1)], "changed too much"),
        ([("", "x" * (MAX_CHARACTERS + 1))], "changed too much"),
    ],
)
def test_changes_that_cannot_be_made_are_dropped_with_their_reason(changes, reason):
    with pytest.raises(Dropped) as dropped:
        edited(changes)
    assert dropped.value.reason == reason


@pytest.mark.parametrize(
    "name",
    [
        "../x",
        "../other/references/x.md",
        "/etc/x.md",
        "/deploy/references/x.md",
        "evals/evals.json",
        "scripts/x.md",
        "references/../../x.md",
        "references/x/SKILL.md",
        "references/skill.md",
        "references/FLAGS.md",
        "references/x.sh",
        "references/x\n.md",
        "references\\x.md",
        ".git/config",
    ],
)
def test_a_file_that_is_no_plain_new_reference_is_refused_though_it_is_linked(name):
    after = edited([("", "Text.", name), ("", f"See {name} and references/x.md.")])

    assert "adds or removes files" in RULES.check_edit(version(), after.files)


path_parts = st.sampled_from(["", ".", "..", "deploy", "references", "evals", "evals.json", "x.md", "SKILL.md", " "])


@seeded
@given(st.lists(path_parts, max_size=4).map("/".join), st.sampled_from(["deploy/", ""]))
def test_whatever_file_is_named_an_edit_that_passes_stays_in_the_skill_and_its_references(name, folder):
    before = Version(kind="skill", main=f"{folder}SKILL.md", files={f"{folder}SKILL.md": SKILL})
    changes = Patch.model_validate_json(patch(("", "Text.", name), ("quick.", "quick: references/x.md"))).changes

    after = patched(before, changes)

    is_inside = set(after.files) <= {before.main, f"{folder}references/x.md"} and after.text.startswith(HEAD)
    assert is_inside == (RULES.check_edit(before, after.files) is None)


forms = st.sampled_from([str, windows])
lines = st.lists(st.sampled_from(["", "One.", "Two.  ", "- é", "## Part", "---", "```", "a\u2028b"]), max_size=7)


@seeded
@given(lines, lines, lines, forms, st.sampled_from(["", "\n", "\n\n"]))
def test_a_replacement_keeps_every_other_byte_and_takes_the_file_s_own_form(above, new, below, saved, ending):
    replacement = "\n".join(["New", *new, "words"])
    before = HEAD + "\n".join([*above, "Some old\nwords here.", *below]) + ending

    after = edited([("old words", replacement)], saved(before))

    assert after == version(saved(before.replace("old\nwords", replacement)))


@seeded
@given(lines, lines, forms)
def test_deleting_a_line_takes_that_line_and_at_most_a_blank_one(above, below, saved):
    def text(*body):
        return saved(HEAD + "".join(f"{line}\n" for line in body))

    is_paragraph = above[-1:] == below[:1] == [""]

    after = edited([("Doomed.", "")], text(*above, "  Doomed. ", *below))

    assert after.text == text(*above, *(below[1:] if is_paragraph else below))


@seeded
@given(lines, lines, st.sampled_from(["", "Part", "New"]), forms)
def test_an_addition_keeps_every_line_in_order(body, addition, title, saved):
    before = version(saved(HEAD + "\n".join(body) + "\n"))
    after = apply_edits(before, [adding(before, MAIN, title, "New." + "\n".join(addition))])

    remaining = iter(split_lines(after.text))
    assert all(line in remaining for line in split_lines(before.text))
    assert "New." in after.text and RULES.check_edit(before, after.files) is None


def test_a_file_with_mixed_line_ends_keeps_each_of_them():
    mixed = SKILL.replace("Deploy\n", "Deploy\r\n")
    after = edited([("quick", "careful")], mixed)
    assert after.text == mixed.replace("quick", "careful") and RULES.check_edit(version(mixed), after.files) is None
    assert "line ends" in RULES.check_edit(version(mixed), version().files)


@seeded
@given(lines, lines, lines, forms, st.sampled_from(["", "\n"]), st.data())
def test_an_edit_is_the_sum_of_its_hunks_and_each_can_be_left_out(old, new, reference, saved, ending, data):
    before = version(saved(HEAD + "\n".join(old) + ending))
    added = {"deploy/references/new.md": "\n".join(["New.", *reference])}
    after = before.with_files({MAIN: saved(HEAD + "\n".join(new) + ending), **added})

    hunks = hunks_of(before, after)
    some = data.draw(st.lists(st.sampled_from(hunks), unique=True))

    assert with_hunks(before, hunks) == with_hunks(before, hunks[::-1]) == after
    assert with_hunks(before, []) == before
    growth = sum(len("".join(hunk.new)) - len("".join(hunk.old)) for hunk in some)
    assert len("".join(with_hunks(before, some).files.values())) == len("".join(before.files.values())) + growth


def test_changes_are_separate_hunks_only_with_words_between_them():
    after = edited([("## Rules", "## Musts"), ("quick", "careful"), ("back.", "in full.")])

    rules, report = hunks_of(version(), after)

    assert with_hunks(version(), [report]).text == SKILL.replace("back.", "in full.")
    assert with_hunks(version(), [rules]).text == SKILL.replace("Rules", "Musts").replace("quick", "careful")
    assert as_diff(version(), report) == " ## After\n \n Report\n-back.\n+in full."


@seeded
@given(
    st.text(st.sampled_from("ab1 :#'\"\\\n-[{&*!|>é😀"), min_size=1).filter(str.strip),
    st.sampled_from([">\n  Ships\n  a build.", "|-\n  Ships", "Ships\n  it", "'Ships: it'", '"Ships"']),
    st.sampled_from([str, windows]),
)
def test_a_new_description_replaces_only_the_old_one(description, spelling, saved):
    before = saved(SKILL.replace(">\n  Ships\n  a build.", spelling))
    after = with_description(before, description)

    assert parse_skill(after).description == " ".join(description.split())
    assert after.startswith(before[: before.index("description: ") + 13])
    assert after.endswith(saved(SKILL[SKILL.index("\n# owner") :]).removeprefix("\ufeff"))
    assert RULES.check_edit(version(before), version(after).files) is None


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("name: a\nDescription: Old # why\n", "name: a\nDescription: New # why\n"),
        ("description:\nname: a\n", "description: New\nname: a\n"),
        ("description: Use when: asked\nname: a\n", "description: New\nname: a\n"),
        ("name: a\n", None),
        ("name: &n a\ndescription: *n\n", None),
        ("description: &d Old\nsummary: *d\n", None),
    ],
)
def test_a_description_is_changed_only_where_it_stands_alone(head, expected):
    assert with_description(f"---\n{head}---\nBody", "New") == (expected and f"---\n{expected}---\nBody")


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({**version().files, "deploy/evals/evals.json": "[]"}, "adds or removes files"),
        ({MAIN: SKILL}, "adds or removes files"),
        (version("\ufeff" + SKILL).files, "byte order mark"),
        (version(SKILL + "More.\r\n").files, "line ends"),
        (version(SKILL + "\u202eMore.\n").files, "invisible"),
        (version(SKILL.replace("# owner\n", "")).files, "front matter"),
        (version(SKILL.replace("build.\n", "build.\nallowed-tools: Bash\n")).files, "front matter"),
        (version(BODY).files, "front matter"),
        ({MAIN: SKILL, FLAGS: "---\na: b\n---\nUse --fast.\n"}, "front matter"),
    ],
)
def test_the_host_refuses_what_no_patch_could_have_made(files, reason):
    assert reason in RULES.check_edit(version(), files)


def test_an_edit_to_a_script_is_not_pruned_though_the_cases_pass_without_a_part():
    script = "shout/scripts/say.py"
    before = BASELINE.with_files({script: "first = 1\n\nsecond = 2\n"})
    edit = patch(("", RULE, "SKILL.md"), ("first = 1", "first = 3", "scripts/say.py"))

    found = job(baseline=before).perform(Models(edit))

    assert found.files[script] == "first = 3\n\nsecond = 2\n" and found.pruned == 0
