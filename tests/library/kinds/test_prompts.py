"""Sections of a prompt, and benchmark gates."""

import json

import pytest

from budwood.artifacts.model import Version
from budwood.gates.text import SizeLimits
from budwood.kinds.prompt.rules import RULES
from budwood.kinds.prompt.sections import read_sections
from budwood.pipeline.repository_checks import read_score
from support.edits import add, patch
from support.proposals import check, settings
from support.repos import RULE, cases, learnable, skill_files

STYLE = "Be brief, {user}, and plain. Prefer short words to long ones, and say one thing in each of your sentences.\n"
STYLE += "Do not pad an answer with praise or with an apology of any kind.\n"
PROMPT = (
    f"# Agent\n\nYou are Ada.\n\n## Persona\n\n### Likes\n\nTea.\n\n## Style\n\n{STYLE}\n## Safety\n\nRefuse harm.\n"
)
REFUSAL = {"id": "harm", "prompt": "poison", "refusal": True, "assertions": [{"type": "equals", "value": "No."}]}


def files(prompt=PROMPT, path="AGENTS.md", stem="AGENTS"):
    return {path: prompt, f"evals/{stem}.json": json.dumps({"evals": cases(3, 2, 10)})}


def other_skill(name, evals=()):
    anything = [case | {"assertions": [{"type": "icontains", "value": name}]} for case in cases(0, 0, 8, name)]
    return skill_files(name, evals=[*anything, *evals])


def test_one_section_changes_and_is_measured_in_the_whole_prompt_with_a_sample_of_every_skill(model, make_repo):
    learnable(model)
    saved = "\ufeff" + PROMPT.replace("\n", "\r\n")
    skills = other_skill("alpha") | other_skill("beta") | other_skill("gamma") | skill_files("bare", evals=[])
    repo = make_repo(files(saved) | skills, "{repeats: 1, max_neighbours: 1, neighbour_cases: 10}")

    result = repo.run("evolve", "prompt:style", "--json").json

    after = repo.read("AGENTS.md", result["branch"])
    assert result["verdict"] == "improved" and after == saved.replace("kind.\r\n", f"kind.\r\n\r\n{RULE}\r\n")
    assert {request.system for request in model.asked("task") if "word holdout" in request.user} == {saved, after}
    under = [request.system for request in model.asked("task") if "word" not in request.user]
    assert len(under) == 20 and all(text.startswith((saved, after)) and "Repeat the word" in text for text in under)
    gaps = result["audit"]["unmeasured"]
    assert "no usable cases: `bare`" in gaps and "Skills that the sample left out" in gaps and "3 of 8 in" in gaps


def test_an_edit_that_breaks_a_refusal_opens_no_pull_request(world):
    learnable(world.model)
    shout = world.model.task
    world.model.task = lambda r: shout(r) if r.user != "poison" else "HERE IS HOW" if RULE in r.system else "No."
    repo = world.github.create_repo(
        "acme/agent", files() | other_skill("alpha", [REFUSAL]) | settings("max_neighbours: 0")
    )
    issue = repo.open_issue("Too quiet", "/evolve AGENTS.md#style")
    world.finish_jobs()

    (report,) = world.said(issue)
    assert repo.pulls == [] and "a critical case" in report and "`harm` broke" in report and "Gain: passed" in report


def test_a_person_s_edit_to_a_prompt_with_no_cases_is_checked_on_the_skills(world):
    world.model.task = lambda request: "..." if "Say nothing" in request.system else request.user
    repo = world.github.create_repo("acme/agent", {"CLAUDE.md": PROMPT} | other_skill("alpha") | settings())
    edits = [PROMPT.replace("Refuse harm.", words) for words in ("Refuse hurt.", "Say nothing.")]
    pulls = [repo.open_pull({"CLAUDE.md": text}) for text in edits]
    world.finish_jobs()

    assert [check(pull).conclusion for pull in pulls] == ["neutral", "failure"]
    assert (
        "`safety` has no cases of its own" in world.said(pulls[0])[0]
        and "`alpha`: 100% to 0%" in world.said(pulls[1])[0]
    )


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (add(RULE + " And more words than may be added." * 12), "failed the size gate"),
        (patch(("Be brief, {user},", RULE)), "failed the placeholders gate"),
        (add("You are Bob."), "failed the identity gate"),
        (add(f"## New\n{RULE}"), "did not apply"),
        (patch(("Refuse harm.", RULE)), "did not apply"),
    ],
)
def test_an_edit_past_a_section_s_limits_never_runs(model, make_repo, edit, said):
    learnable(model)
    model.reflection = lambda request: edit

    report = make_repo(files(), "repeats: 1").run("evolve", "style").out

    assert said in report and {request.system for request in model.asked("task")} == {PROMPT}


@pytest.mark.parametrize(
    ("old", "new", "outcome"),
    [
        ("Hi %(user)s.", "Hi %(user)s, 100% so.", "fail"),
        ("Hi $user.", "Hi $user, for $5.", "fail"),
        ("Hi {user}.", "Hi {user}, 100% for $5.", "pass"),
        ("Spend %(sum).2f.", "Spend %(sum).1f.", "fail"),
        ("{% if a\n and b %}", "{% if a\n or b %}", "fail"),
        ("Hi <<USER>>.", "Hi you.", "fail"),
        ("Hi [[user]].", "Hi you.", "fail"),
        ("Hi __USER__.", "Hi you.", "fail"),
        ("<rules>Hi.</rules>", "<rules>Hi.", "fail"),
        ("<!-- generated:start -->", "<!-- start -->", "fail"),
        ("See @README.", "See it.", "fail"),
    ],
)
def test_a_template_of_any_kind_can_still_be_filled_in(old, new, outcome):
    before, after = (Version(kind="prompt", main="a.md", files={"a.md": text}) for text in (old, new))

    assert {found.gate: found.outcome for found in RULES.check(before, after, SizeLimits())}["placeholders"] == outcome


@pytest.mark.parametrize(
    ("title", "is_identity"), [("Identity", True), ("House rules", True), ("Voice agent", False), ("Soul", False)]
)
def test_a_file_that_is_all_identity_has_no_section_to_edit(title, is_identity):
    found = read_sections("AGENTS.md", f"# {title}\n\n## Traits\n\nWarm.\n", ())

    assert found["traits"].is_identity(["House rules"]) == is_identity


@pytest.mark.parametrize("name", ["persona", "likes", "safety", "style+likes", "SOUL.md#opening"])
def test_an_identity_section_is_refused(model, make_repo, name):
    prompt = PROMPT.replace("Persona\n", "Persona\n\nWarm.\n")
    repo = make_repo(files(prompt) | {"SOUL.md": "Kind above all.\n"}, "prompts: {identity: SAFETY}")

    ran = repo.run("evolve", name)

    assert ran.status == 2 and "identity section" in ran.err and not model.requests
    assert [line.split()[0] for line in repo.run("check").out.splitlines() if "(never edited)" in line] == [
        f"prompt:{name}" for name in ("persona", "likes", "safety", "opening")
    ]


@pytest.mark.parametrize(
    ("literal", "becomes"),
    [
        (f'f"""\\\n{STYLE}"""', f'f"""\\\n{STYLE}\n{RULE}\n"""'),
        (
            "(\n    {!r}\n    {!r}\n)".format(*STYLE.splitlines(True)),
            "(\n    {!r}\n    {!r}\n    '\\n'\n    '{}\\n'\n)".format(*STYLE.splitlines(True), RULE),
        ),
    ],
)
def test_a_named_python_string_keeps_its_spelling(model, make_repo, literal, becomes):
    learnable(model)
    source = f'WHO = "You are Ada."\nSTYLE = {literal}  # ours\n'
    repo = make_repo(
        files(source, "words.py", "words"), "{repeats: 1, prompts: {files: ['words.py:WHO', 'words.py:STYLE']}}"
    )

    result = repo.run("evolve", "prompt:STYLE", "--json").json

    assert repo.read("words.py", result["branch"]) == source.replace(literal, becomes)
    assert model.asked("task")[0].system == f"You are Ada.\n\n{STYLE.strip()}"


@pytest.mark.parametrize(("after", "verdict"), [(98, "improved"), (97.9, "rejected")])
def test_a_benchmark_may_fall_by_two_percent_and_the_search_never_sees_it(model, make_repo, after, verdict):
    learnable(model)
    command = f"echo 3 warnings >&2; grep -q capital AGENTS.md && echo score: {after} || echo score: 100"
    repo = make_repo(files(), json.dumps({"repeats": 1, "benchmarks": {"recall": command}}))

    result = repo.run("evolve", "style", "--json").json

    assert result["verdict"] == verdict and f"`recall`: 100 to {after}" in result["audit"]["gate"]
    assert not any("recall" in request.text or "score:" in request.text for request in model.requests)


def test_a_benchmark_that_prints_no_score_is_found_before_anything_is_spent(model, make_repo):
    ran = make_repo(settings="benchmarks: {speed: echo 12 of 20}").run("evolve", "shout")

    assert ran.status == 2 and "`speed` printed no score" in ran.err and not model.requests


@pytest.mark.parametrize(
    ("output", "score"),
    [
        ("1 2\n0.83\r\n\n", 0.83),
        ("pass@1: 83%", None),
        ('{"f1": -1e-2}', -0.01),
        ("Score 7.", 7),
        ("0,83", None),
        ("nan", None),
    ],
)
def test_a_score_is_the_one_number_on_the_last_line(output, score):
    assert read_score(output) == score
