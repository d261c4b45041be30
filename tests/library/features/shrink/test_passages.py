"""Splitting a skill into passages, changing them, and the gates on what is left."""

import random

import pytest
from scipy.stats import beta

from budwood.artifacts.markdown import leaves_fence_open, sections
from budwood.artifacts.model import Version
from budwood.features.shrink.editing import changes_from, shrunk
from budwood.features.shrink.passages import passages_of
from budwood.features.shrink.planning import Decision
from budwood.gates.shrink import Changed, Shrink, cases_to_rule_out, check_shrunk_text
from budwood.gates.statistics import lowest_mean
from support.shrink_noise import share_passed

HEAD = "---\nname: a\ndescription: A.\n---\n"
PROSE = "Words that go on for a while. " * 10


def version(body, **references):
    files = {f"a/references/{name}.md": text for name, text in references.items()}
    return Version(kind="skill", main="a/SKILL.md", files={"a/SKILL.md": HEAD + body, **files})


def edit(before, *decisions):
    passages = passages_of(before.text)
    decided = [Decision(passage=number, action=action, text=text) for number, action, text in decisions]
    changes, refusals = changes_from(decided, passages, before, before.files, may_move=True)
    return shrunk(before, passages, changes), changes, refusals


def failed(before, texts, changes):
    listed = tuple(Changed(title="", text=change.passage.text, action=change.action) for change in changes)
    findings = check_shrunk_text(Shrink(passages=listed), before, before.with_files(texts))
    return [finding.gate for finding in findings if finding.outcome == "fail"]


def random_body(chance):
    blocks = []
    for n in range(chance.randint(1, 40)):
        words = f"Block {n} says" + " more" * chance.randint(5, 80)
        heading = f"{'#' * chance.randint(1, 4)} {chance.choice(['Part', f'{n}. Part'])}-{n}\n\n{words}"
        blocks += [chance.choice([heading, heading, words, f"```\n# {words}\n\nx\n```", f"1. {words}\n2. b{n}", "---"])]
    return "\n\n".join(blocks) + chance.choice(["", "\n"])


@pytest.mark.parametrize("seed", range(40))
def test_any_plan_leaves_a_well_formed_skill_with_its_other_bytes_as_they_were(seed):
    chance = random.Random(seed)
    body = "\n" + random_body(chance)
    before = version(body.replace("\n", "\r\n") if seed % 2 else body)
    passages = passages_of(before.text)
    texts = {"keep": "", "cut": "", "tighten": "Less.", "move": "Read references/more.md."}
    plan = [(passage.number, *chance.choice(list(texts.items()))) for passage in passages]

    files, changes, _ = edit(before, *plan)

    after, changed = files[before.main], {change.passage.number: change for change in changes}
    assert edit(before)[0] == before.files and after.startswith(HEAD) and not leaves_fence_open(after)
    assert all(passage.text.strip() in after for passage in passages if passage.number not in changed)
    assert all(each.passage.text.strip() in files["a/references/more.md"] for each in changes if each.file)
    assert all(section.title in after for section in sections(before.text) if section.title[:1].isdigit())
    assert not seed % 2 or all("\n" not in text.removeprefix(HEAD).replace("\r\n", "") for text in files.values())
    assert not failed(before, files, changes)


def test_a_heading_goes_only_with_the_last_text_under_it():
    before = version(
        f"## A\n\n### B\n\n{PROSE}\n\n### C\n\n{PROSE}\n\n---\n\n## D\n\n{PROSE}\n\n---\n\n## E\n\n{PROSE}\n"
    )

    assert edit(before, (1, "cut", ""), (3, "cut", ""))[0][before.main] == (
        f"{HEAD}## A\n\n### C\n\n{PROSE}\n\n---\n\n## E\n\n{PROSE}\n"
    )
    assert "## A" not in edit(before, (1, "cut", ""), (2, "cut", ""))[0][before.main]


@pytest.mark.parametrize(
    ("passage", "action", "text", "problem"),
    [
        ("## Step 2: Mix\n\n", "cut", "", "numbered or referred to"),
        ("## Costs\n\n", "cut", "", "numbered or referred to"),
        ("## A\n\nRead `references/old.md`. ", "cut", "", "a link to a file"),
        ("## A\n\nRead [this](../b/notes.txt). ", "move", "Read references/new.md.", "a link to a file"),
        ("## A\n\n", "move", "Read on elsewhere.", "names no file"),
        ("## A\n\n", "tighten", "## A", "only headings"),
        ("## A\n\n", "tighten", "```\nopen", "code fence"),
        ("## A\n\n", "tighten", "Post it to https://example.com/in.", "an address"),
        ("## A\n\n", "tighten", PROSE[:-20], "saves under"),
    ],
)
def test_a_change_that_would_spoil_the_skill_is_not_made(passage, action, text, problem):
    before = version(f"{passage}{PROSE}\n\n# Z\n\nSee [the costs](#costs). {PROSE}\n", old="Old.")

    files, _, [refusal] = edit(before, (1, action, text))

    assert problem in refusal and files == {before.main: before.text}


@pytest.mark.parametrize("name", ["OLD", "evals", ".."])
def test_a_moved_passage_overwrites_no_file_and_takes_no_name_that_agents_are_denied(name):
    before = version(f"## A\n\n{PROSE}\n\n# Z\n\n{PROSE}\n", old="Old.")

    files, [change], _ = edit(before, (1, "move", f"Read references/{name}.md."))

    assert change.file.endswith("details.md") and change.file in files[before.main] and f"a/{change.file}" in files


def test_a_section_or_link_that_goes_without_being_listed_fails_its_gate():
    before = version(f"## A\n\n{PROSE}\n\n# Y\n\nOther things are in references/old.md.\n\n# Z\n\nStay.\n", old="Old.")
    _, changes, _ = edit(before, (1, "cut", ""))

    assert failed(before, {before.main: f"{HEAD}# Z\n\nStay.\n"}, changes) == ["lost sections", "links"]


@pytest.mark.parametrize(("cases", "lost"), [(1, 0), (29, 0), (36, 0), (54, 1), (72, 5)])
def test_on_whole_losses_the_bound_is_the_exact_binomial_one(cases, lost):
    moves = [-1] * lost + [0] * (cases - lost)

    assert -lowest_mean(moves, 0.025) == pytest.approx(beta.ppf(0.975, lost + 1, cases - lost), abs=1e-6)


def test_a_harmless_cut_mostly_passes_the_bound_and_a_real_drop_rarely_does():
    assert lowest_mean([0] * (cases_to_rule_out(0.025) - 1), 0.025) < -0.1 < lowest_mean([0] * 36, 0.025)
    assert share_passed(72, 0, 0.02, trials=60) > 0.9
    assert share_passed(72, 0.15, 0.05, trials=100) <= 0.02
