"""`budwood learn`, from files, folders and notes."""

import json

import pytest

from budwood.artifacts.model import Version
from budwood.ledger.store import Ledger
from budwood.pipeline.assess import describe_edit
from budwood.reports.authored import headline
from budwood.repository.git import Repository
from support import writing
from support.judging import is_fair_pass, judge_by
from support.learning import LEARNED, MANUAL, PACK, SEND, SKILL, edits, everything_in, form_of, new_skill, tagged
from support.model import CutOff, Refusal
from support.repos import skill
from support.writing import is_writing

FOR_HERMES = f"""---
name: ferry-release
description: Pack and ship a release with ferry.
---

# Ferry release

## Procedure

1. Pack it: `{PACK}`
"""


def drafts(model):
    return [request for request in model.asked("reflection") if not is_writing(request)]


def test_a_manual_becomes_a_measured_skill_that_can_be_approved_rechecked_and_reverted(repo, writer):
    repo.write({"docs/.env": "HIDDEN=1", "docs/logo.png": b"\x89PNG\0\xff"})

    run = repo.run("learn", repo.path / "docs", "only", "releases", "--json").json

    assert (run["verdict"], run["name"], run["scored_on"]) == ("improved", "ferry-release", 8)
    assert run["before"] < 0.2 and run["after"] == 1
    assert repo.read(SKILL, run["branch"]) == LEARNED and not (repo.path / SKILL).exists()
    assert "Sources: `docs/ferry.md`." in run["notes"]
    assert "Triggers: passed (measured). It takes none of 2 requests that went to `shout`." in run["audit"]["gate"]
    assert "its cases were written from its text" in run["audit"]["unmeasured"]
    assert "the new skill" in repo.run("show", run["run"], "--html").out
    assert repo.run("skills", "approve", "ferry-release").status == 0
    survey = repo.run("check", "--json").json
    assert survey["problems"] == [] and survey["artifacts"][0]["cases"] + survey["artifacts"][0]["trigger_cases"] == 8
    assert repo.run("recheck", run["run"], "--json").json["results"][0]["after"] == 1
    repo.git("merge", repo.run("revert", run["run"], "--json").json["branch"])
    assert [each["name"] for each in repo.run("check", "--json").json["artifacts"]] == ["shout"]
    assert "not proposed again" in repo.run("learn", "docs/ferry.md").out


def test_the_model_reads_the_sources_whole_beside_the_repositorys_own_skills_in_one_call(repo, writer, model):
    manual = MANUAL + "```toml\n[user]\nrow = rows[id]\n```\n" + "\n".join(f"Berth {n} is free." for n in range(6000))
    repo.commit({"docs/ferry.md": manual})
    text = LEARNED + "\nSee [the checks](references/checks.md).\n"
    writer.forms["covered_by"] = new_skill(text, checks="Run `ferry verify`.")

    run = repo.run("learn", "docs/ferry.md", "--json").json

    [asked] = drafts(model)
    assert manual in tagged(asked, "source_material") and skill().strip() in tagged(asked, "sample_skills")
    assert "Hermes" not in asked.text and "ferry" not in asked.system
    assert repo.read(SKILL, run["branch"]) == text
    assert repo.read("skills/ferry-release/references/checks.md", run["branch"]) == "Run `ferry verify`.\n"


def test_starter_cases_have_rubrics_when_the_judge_can_be_trusted(repo, writer, model):
    rubric, write_cases = f"Says to run {PACK}.", writing.writer(phrases=(), checks=[f"Says to run {PACK}."])
    model.reflection = lambda request: write_cases(request) if is_writing(request) else json.dumps(new_skill())
    model.judge = judge_by(lambda asked, answer: PACK in answer if asked == rubric else is_fair_pass(asked, answer))

    run = repo.run("learn", "docs/ferry.md", "--json").json

    assert (run["verdict"], run["before"], run["after"]) == ("improved", 0, 1)
    assert rubric in repo.read("skills/ferry-release/evals/evals.json", run["branch"])
    offered = [request for request in model.asked("task") if "- ferry-release:" in request.system]
    assert len(offered) == len({request.text for request in offered}) == 2


def test_a_model_with_a_small_context_is_shown_less(repo, writer):
    repo.commit({"docs/ferry.md": MANUAL + "Berths are free.\n" * 6000})
    too_long = Refusal(400, "the request exceeds the context size")
    writer.forms["covered_by"] = lambda request: too_long if len(request.text) > 30_000 else new_skill()

    run = repo.run("learn", "docs/ferry.md", "--json").json

    assert run["branch"] and "The model read about 12,000 of the sources'" in " ".join(run["notes"])


def test_an_invented_flag_is_rejected_before_any_case_is_paid_for(repo, writer, model):
    writer.forms["covered_by"] = new_skill(LEARNED + "See references/more.md.", more=f"Run `{PACK} --turbo`.")

    ran = repo.run("learn", "docs/ferry.md")

    assert ran.out.startswith("**No proposal: the new skill `ferry-release` says what its sources do not.**")
    assert "Not in the sources: `--turbo`." in ran.out and repo.branches == ["budwood/ledger", "main"]
    assert [form_of(request) for request in model.requests] == ["covered_by", "covered_by"]


@pytest.mark.parametrize(
    ("first", "finding"),
    [
        (new_skill(LEARNED + "Add `--turbo`."), "Not in the sources: `--turbo`."),
        (new_skill(LEARNED + "Ship. " * 4000), "allowed"),
        (new_skill(LEARNED + "Use sk-" + "madeUp0123456789" * 2), "looks like a secret"),
        (new_skill(LEARNED.replace("ferry-release", "../../.github")), "The name is not lower-case words"),
        (new_skill("No front matter."), "front matter"),
        (new_skill(**{"../../shout/SKILL": "Whisper."}), "A new file must be named like"),
        (new_skill("", covered_by="nobody"), "named none that exists"),
    ],
)
def test_a_refused_draft_goes_back_to_the_model_with_the_finding(repo, writer, model, first, finding):
    repo.commit({".github/budwood.yml": "{repeats: 1, learn: {cases: 1}}"})
    writer.forms["covered_by"] = lambda request: new_skill() if "<why_refused>" in request.user else first

    run = repo.run("learn", "docs/ferry.md", "--json").json

    assert finding in tagged(drafts(model)[1], "why_refused") and repo.read(SKILL, run["branch"]) == LEARNED
    changed = repo.git("diff", "--name-only", "main", run["branch"]).split()
    assert changed == [SKILL, "skills/ferry-release/evals/evals.json"]
    assert "madeUp" not in everything_in(repo) + drafts(model)[1].text


def test_a_hermes_home_holds_a_skill_to_its_standards(repo, writer, model):
    repo.commit({"skills/.bundled_manifest": "shout\n"})
    writer.forms["covered_by"] = lambda request: new_skill(FOR_HERMES if "<why_refused>" in request.user else LEARNED)

    run = repo.run("learn", "docs/ferry.md", "--json").json

    first, second = drafts(model)
    assert "at most 60 characters" in first.system and "the most is 60" in tagged(second, "why_refused")
    assert repo.read(SKILL, run["branch"]) == FOR_HERMES


def test_a_run_with_no_usable_case_still_shows_its_whole_draft(repo, writer, model):
    text = LEARNED + "Berths are free.\n" * 600 + "The last line.\n"
    model.reflection = lambda request: "No." if is_writing(request) else json.dumps(new_skill(text))

    ran = repo.run("learn", "docs/ferry.md")

    assert ran.status == 2 and "wrote no case" in ran.out and repo.branches == ["budwood/ledger", "main"]
    assert "+# Shipping with ferry" in ran.out and "+The last line." in ran.out


def test_a_skill_that_takes_another_skills_requests_is_not_proposed(repo, writer, model):
    writer.picks = lambda request, offered: offered[-1]

    ran = repo.run("learn", "docs/ferry.md", "--json")

    assert (ran.status, ran.json["verdict"], ran.json["branch"]) == (1, "regressed", None)
    assert "`shout` loses 2 requests to it." in ran.json["audit"]["gate"]
    assert "`shout` loses 2 requests to it." in tagged(drafts(model)[1], "why_refused")


def test_a_skill_that_already_covers_the_job_is_patched_and_keeps_its_bytes(repo, writer):
    old = "\ufeff---\r\nname: shipping\r\ndescription: Ship a release.\r\n---\r\n"
    old += "Send with `ferry post`.\r\n\r\n## Verification\r\n\r\nAsk.\r\n"
    repo.commit({"skills/shipping/SKILL.md": old})
    good = edits(("Send with `ferry post`.\n", f"Pack with `{PACK}`.\nSend with `{SEND}`.\n"))
    writer.forms["covered_by"] = new_skill("", covered_by="shipping")
    writer.forms["edits"] = lambda request: good if "0 times" in request.user else edits(("ferry mail", SEND))

    run = repo.run("learn", MANUAL, "--json").json

    wanted = old.replace("Send with `ferry post`", f"Pack with `{PACK}`.\r\nSend with `{SEND}`")
    assert (run["name"], repo.read("skills/shipping/SKILL.md", run["branch"])) == ("shipping", wanted)
    assert "is waiting for review" in repo.run("learn", "--update", "shipping", "docs/ferry.md").err


def test_a_skill_is_called_new_only_if_its_file_is(repo, writer):
    repo.run("learn", "docs/ferry.md")
    [run] = Ledger(Repository(repo.path)).runs
    text = repo.read(SKILL, run.branch)
    versions = [
        Version(kind="skill", main=SKILL, files={SKILL: each}) for each in (text.replace("Pack", "Box", 1), text)
    ]
    reworded = run.results[0].model_copy(update={"edit": describe_edit(*versions)})

    assert "the new skill" in headline(run) and reworded.edit.sections == ("front matter",)
    assert "the patched skill" in headline(run.model_copy(update={"results": (reworded,)}))


def test_an_update_with_nothing_to_add_costs_one_call(repo, writer, model):
    run = repo.run("learn", "--update", "shout", "docs/ferry.md", "--json").json

    assert (run["verdict"], run["branch"]) == ("no_gain", None) and "nothing to add" in " ".join(run["notes"])
    assert [form_of(request) for request in model.requests] == ["edits"]


def test_what_cannot_be_learned_says_why(repo, writer, model):
    repo.run("skills", "pin", "shout")
    refusals = {
        ("docs/fery.md",): "There is no file or folder `docs/fery.md`.",
        ("--update", "shuot", "docs/ferry.md"): "Near names: `shout`",
        ("--update", "shout", "docs/ferry.md"): "`shout` is pinned",
        (" ",): "the sources contain no text",
    }
    for words, reason in refusals.items():
        ran = repo.run("learn", *words)
        assert ran.status == 2 and reason in ran.err
    assert model.requests == []

    writer.forms["covered_by"] = CutOff(json.dumps(new_skill())[:-40])
    ran = repo.run("learn", "docs/ferry.md")
    assert (
        ran.status == 2
        and "Its reply was cut off" in ran.out
        and "ferry pack" not in everything_in(repo).replace(MANUAL.split("\n")[2], "")
    )
