"""budwood as a GitHub Action: no server, and nothing kept between runs but git and GitHub."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from budwood.base.errors import InputError
from budwood.ledger.store import Ledger
from budwood_action import cancels, runner, spending, traces, turn
from fake_github.refusal import Refusal
from support import dojo, reading
from support.action import open_actions
from support.edits import add
from support.proposals import SETTINGS, SKILL, TEXT, check, edit, events, make_repo
from support.repos import RULE, Repo, cases, learnable, skill, skill_files

WORKFLOW = ".github/workflows/budwood.yml"


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr(runner, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(cancels, "POLL_SECONDS", 0.3)


@pytest.fixture
def actions(tmp_path, model):
    learnable(model)
    with open_actions(tmp_path, model) as actions:
        yield actions


def turns(repo):
    return repo.git.run("for-each-ref", f"{turn.REFS}/{turn.PAID}", f"{turn.REFS}/{turn.QUICK}")


def test_install_onboarding_evolve_merge_and_dashboard(actions, tmp_path, monkeypatch):
    monkeypatch.setattr(turn, "BEAT_SECONDS", 6)
    shout = skill_files(text=TEXT, evals=cases(train=3, val=2, holdout=8))
    repo, clone = actions.github.create_repo("acme/skills", shout), Repo(tmp_path / "clone", shout)
    clone.run("init")
    repo.commit({WORKFLOW: (clone.path / WORKFLOW).read_text()})
    actions.finish_jobs()
    (welcome,) = repo.pulls
    assert "| `shout` | skill | 13 | 8 |" in welcome.body and list(repo.labels) == ["evolve"]

    repo.commit({SETTINGS: "no_skill_cases: 0\nmin_cases: 0\nrepeats: 1\n"}, branch=welcome.branch)
    actions.github.forget_pending()
    welcome.merge()
    with ThreadPoolExecutor(3) as pool:  # The nightly run happens to start along with those of the merge.
        nightly = pool.submit(actions.run_schedule)
        list(pool.map(lambda event: actions.run(event.event, event.payload), actions.events()))
    (dashboard,) = repo.issues
    assert nightly.result().status == 0 and "Not measured" in dashboard.body and not actions.model.requests

    issue = repo.open_issue("The replies are too quiet")
    issue.comment("/evolve")
    actions.finish_jobs()
    proposal = repo.pulls[-1]
    assert f"| improved | 0% to 100% on 8 cases | #{proposal.number} |" in dashboard.body

    proposal.merge()
    actions.finish_jobs()
    assert RULE in repo.read(SKILL) and issue.state == "open" and actions.said(proposal)[-1].startswith("**Kept")
    assert "| 100% on 8 held-out cases |" in dashboard.body and not turns(repo)


def test_its_own_merge_is_rechecked_and_reverted_though_github_sends_no_event(actions):
    repo = make_repo(actions)
    issue = repo.open_issue("The replies are too quiet", "/evolve shout")
    (ran,) = actions.finish_jobs()

    (pull,), (run,) = repo.pulls, json.loads(ran.outputs["runs"])
    assert (ran.status, ran.outputs["verdict"], ran.outputs["pull-request"]) == (0, "improved", str(pull.number))
    assert (run["before"], run["after"], run["branch"]) == (0, 1, pull.branch)
    assert ran.summary.startswith("**Ready for review: `shout` scored 100% on 12 held-out cases")
    assert check(pull).conclusion == "success" and not turns(repo)

    quiet = [case | {"assertions": [{"type": "regex", "value": "^[a-z 0-9]+$"}]} for case in cases(3, 2, 7, "hush")]
    repo.commit(skill_files("whisper", skill("whisper", "Unlike the `shout` skill, keep the word.\n"), quiet))
    actions.github.forget_pending()
    pull.merge("squash")
    finished = actions.finish_jobs()

    assert repo.pulls[1].merged and repo.read(SKILL) == TEXT
    assert events(repo) == ["merged", "reverted"] and issue.state == "open"
    assert [each.outputs["verdict"] for each in finished if each.outputs["verdict"]] == ["regressed"]


def test_the_repository_s_ci_is_not_taken_for_budwood_s_own_check(actions):
    repo = make_repo(actions, "skills: {write_approval: false}")
    repo.finish_ci("main", "success")
    repo.open_issue("Too quiet", "/evolve shout")
    actions.finish_jobs()
    (pull,) = repo.pulls
    repo.finish_ci(pull.head_sha, "failure")
    actions.run_schedule()
    assert not pull.merged and "Failed: `tests`" in actions.said(pull)[0]

    repo.finish_ci(pull.head_sha, "success")
    repo.finish_ci(pull.head_sha, "cancelled", name="budwood events")
    actions.run_schedule()
    assert pull.merged and [run["action"] for run in actions.ledger(repo)] == ["evolve", "recheck"]


def test_a_repository_that_forbids_pull_requests_is_told_the_setting_and_pays_once(actions):
    def forbid(request):
        raise Refusal(403, "GitHub Actions is not permitted to create or approve pull requests.")

    repo = make_repo(actions)
    actions.github.faults.before("POST */pulls", forbid)
    issue = repo.open_issue("Too quiet", "/evolve shout")
    (event,) = actions.events()
    assert actions.run(event.event, event.payload).status == 2
    assert "Allow GitHub Actions to create and approve pull requests" in actions.said(issue)[0]

    calls = len(actions.model.requests)
    assert actions.run(event.event, event.payload).status == 0
    assert len(repo.pulls) == len(actions.said(issue)) == 1 and len(actions.model.requests) == calls


def test_a_fork_gets_nothing_until_a_maintainer_asks_and_its_code_never_runs_beside_the_key(actions, tmp_path):
    repo = make_repo(actions, "test_command: sh check.sh", {"check.sh": "true\n"})
    files = {**edit(repo, "Repeat the word", f"{RULE} Repeat the word"), "check.sh": f"touch {tmp_path}/ran\n"}
    pull = repo.open_pull(files, by="stranger", fork=True)
    ran, _ = actions.finish_jobs()
    assert "comment `/evolve measure`" in ran.summary and not actions.model.requests
    assert check(pull).conclusion == "neutral" and "comes from a fork" in actions.said(pull)[0]

    pull.comment("/evolve measure")
    actions.finish_jobs()
    assert "no container" in actions.said(pull)[0] and not (tmp_path / "ran").exists()
    assert check(pull).conclusion != "success"


def test_the_month_s_budget_is_remembered_by_the_ledger(actions, monkeypatch):
    monkeypatch.setenv("BUDWOOD_MONTHLY_TOKENS", "12000")
    actions.model.reflection = lambda request: add("Be brief.")
    issue = make_repo(actions).open_issue("Too quiet")
    for _ in range(4):
        issue.comment("/evolve shout")
        last = actions.finish_jobs()[-1]
        if actions.said(issue)[-1].startswith("**Not started"):
            break
    assert "month" in actions.said(issue)[-1] and last.status == 0 and "**Refused:**" in last.summary
    assert actions.said(issue)[0].startswith("**No pull request")


def test_work_that_leaves_no_record_counts_against_the_month_and_is_noted_as_it_goes(actions, monkeypatch):
    monkeypatch.setattr(spending, "NOTE_SECONDS", 0.2)
    repo = make_repo(actions)
    issue, propose, was_noted = repo.open_issue("Too quiet"), actions.model.reflection, threading.Event()

    def reflection(request):
        for _ in range(150):
            if repo.git.run("for-each-ref", f"{turn.REFS}/{spending.NAME}"):
                was_noted.set()
                break
            time.sleep(0.2)
        return propose(request)

    def refuse(*_):
        raise InputError("The ledger takes nothing.")

    actions.model.reflection = reflection
    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "add", refuse)
        issue.comment("/evolve shout")
        actions.finish_jobs()
    monkeypatch.setenv("BUDWOOD_MONTHLY_TOKENS", "100")
    issue.comment("/evolve shout")
    actions.finish_jobs()

    assert was_noted.is_set() and "budget of 100 tokens is used up" in actions.said(issue)[-1]


@pytest.mark.parametrize("how", ["comment", "button"])
def test_a_run_stops_for_a_maintainer_s_cancel_and_not_for_a_stranger_s(actions, how):
    repo = make_repo(actions)
    issue, began = repo.open_issue("Too quiet", "/evolve shout"), threading.Event()
    released = threading.Event()
    actions.model.reflection = lambda request: (began.set(), released.wait(60), add("x"))[-1]
    (event,) = actions.events()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(actions.run, event.event, event.payload)
        assert began.wait(60)
        issue.comment("/evolve cancel", by="stranger")
        time.sleep(1)
        assert not running.done()
        issue.comment("/evolve cancel") if how == "comment" else actions.interrupted.set()
        time.sleep(1.5)
        released.set()
        assert "**Cancelled:**" in running.result(60).summary
    assert actions.said(issue)[0].startswith("**Cancelled.**") and not turns(repo)
    assert not repo.pulls


def test_two_runs_at_once_take_turns_after_a_dead_one_and_leave_one_proposal(actions, monkeypatch):
    monkeypatch.setattr(turn, "BEAT_SECONDS", 1.5)
    repo = make_repo(actions)
    repo.git.run("update-ref", f"{turn.REFS}/{turn.PAID}", "HEAD")  # Left by a runner that died.
    for title in ("Too quiet", "Still too quiet"):
        repo.open_issue(title, "/evolve shout")
    with ThreadPoolExecutor(2) as pool:
        finished = list(pool.map(lambda event: actions.run(event.event, event.payload), actions.events()))
    assert [each.status for each in finished] == [0, 0] and len(repo.pulls) == 1
    assert [run["results"][0]["look"] for run in actions.ledger(repo)] == [1, 2]


def test_as_an_app_it_outlasts_its_token(tmp_path, model):
    learnable(model)
    with open_actions(tmp_path, model, slug="acme-budwood") as actions:
        github, repo = actions.github, make_repo(actions)
        actions.inputs = {"INPUT_APP_ID": str(github.app_id)}
        with pytest.raises(InputError, match="go together"):
            actions.run_schedule()

        actions.inputs["INPUT_PRIVATE_KEY"] = github.private_key
        model.reflection = lambda request: (github.advance(minutes=70), add(RULE))[-1]
        repo.open_issue("Too quiet", "/evolve shout")
        (event,) = actions.events()
        assert actions.run(event.event, event.payload).outputs["verdict"] == "improved"
        assert repo.pulls[0].author == "acme-budwood[bot]"


def test_traces_from_a_folder_and_an_artifact_drive_one_nightly_run(actions, tmp_path):
    dojo.teachable(actions.model)
    files = dojo.files("traces: {folder: traces}")
    repo = actions.github.create_repo("acme/skills", files)
    repo.commit({"traces/monday.jsonl": dojo.sessions("folder", 4)})
    actions.finish_jobs()
    assert [issue.title for issue in repo.issues if "shout" in issue.title] and not actions.model.requests

    (tmp_path / "artifact").mkdir()
    (tmp_path / "artifact/tuesday.jsonl").write_bytes(dojo.sessions("artifact", 20))
    actions.inputs = {"INPUT_TRACES": str(tmp_path / "artifact")}
    night = actions.run_schedule()
    assert (night.status, night.outputs["pull-request"]) == (0, str(repo.pulls[0].number))
    assert dojo.PRIVATE not in repo.read("studied.json", "budwood/studied")

    calls = len(actions.model.requests)
    assert actions.run_schedule().outputs["runs"] == "[]" and len(actions.model.requests) == calls


def test_traces_that_cannot_be_read_are_named_and_the_rest_are_studied_once_until_they_expire(
    actions, tmp_path, monkeypatch
):
    files = {"traces/monday.jsonl": dojo.sessions("fine", 3, "Thanks."), "traces/notes.json": "{}"}
    repo = actions.github.create_repo("acme/skills", dojo.files("traces: {folder: traces, days: 7}") | files)
    issue, actions.inputs = repo.open_issue("How is it going?"), {"INPUT_TRACES": str(tmp_path / "no-artifact")}
    actions.github.forget_pending()

    night = actions.run_schedule()
    assert "Skipped `traces/notes.json`" in night.summary and "no-artifact: no such file" in night.summary
    status = dojo.ask(actions, issue, "/dojo status")
    assert "3 sessions stored" in status and "on the workflow's schedule. It has no new traces" in status

    monkeypatch.setattr(traces, "time", SimpleNamespace(time=lambda: time.time() + 8 * dojo.DAY))
    assert "No traces are stored" in dojo.ask(actions, issue, "/dojo status")


def test_a_session_in_which_a_model_found_nothing_is_not_read_again_and_no_reading_s_words_are_committed(actions):
    reading.reads(actions.model, reading.by_complaints({"forgot": f"never signs off in {dojo.PRIVATE}"}))
    sessions = {"traces/monday.jsonl": dojo.sessions("fine", 2, "Thanks.") + dojo.sessions("bad", 1)}
    repo = actions.github.create_repo(
        "acme/skills", dojo.files("traces: {folder: traces}\ndojo: {refine: true}") | sessions
    )
    issue = repo.open_issue("How is it going?")

    reports = [dojo.ask(actions, issue, "/dojo report") for _ in range(2)]

    assert all("A model read 3 sessions" in report for report in reports) and len(actions.model.requests) == 4
    assert dojo.PRIVATE not in repo.read("studied.json", "budwood/studied")
