"""`budwood serve` and `budwood worker` as real processes."""

import os
import secrets
import signal
import subprocess
import threading

import pytest
from dbos import DBOSClient

from support.crashes import crash_and_restart
from support.image import build_image
from support.model import KEY
from support.repos import learnable


def job_records(service):
    client = DBOSClient(system_database_url=service.database_url)
    try:
        return [workflow.workflow_id for workflow in client.list_workflows(workflow_id_prefix="repo-")]
    finally:
        client.destroy()


@pytest.mark.parametrize(
    ("service", "point"),
    [("sqlite", "in the 30th held-out call"), ("postgresql", "after the pull request")],
    indirect=["service"],
)
def test_a_killed_run_goes_on_and_does_nothing_twice(service, point):
    outcome = crash_and_restart(service, [point])

    assert (outcome.pulls, outcome.issue_comments, outcome.pull_comments, outcome.records) == (1, 1, 1, 1)
    assert (outcome.verdict, outcome.containers, outcome.unrecorded_tokens) == ("improved", 0, 0)


@pytest.mark.parametrize("service", ["postgresql"], indirect=True)
def test_a_second_worker_takes_over_a_dead_one_s_run(service):
    service.env |= {"BUDWOOD_WORKER_TIMEOUT_SECONDS": "3", "BUDWOOD_CONCURRENCY": "1"}
    learnable(service.model)
    propose, reached, go_on = service.model.reflection, threading.Event(), threading.Event()
    service.model.reflection = lambda request: reached.set() or (go_on.wait(180) and propose(request))
    first = service.start("worker")
    service.serve("--no-worker")
    issue = service.repo_with_skill().open_issue("Too quiet", "/evolve")
    service.wait_until(reached.is_set)
    service.start("worker", BUDWOOD_HOME=str(service.folder / "another host"))
    service.wait_until(lambda: service.get("/healthz").json()["workers"] == 2)

    service.kill(first)
    go_on.set()
    service.finish_jobs()

    (pull,), (run,) = issue.repo.pulls, service.ledger(issue.repo)
    assert len(service.said(issue)) == len(service.said(pull)) == 1
    assert len(service.model.asked("task")) == run["usage"]["rollouts"]
    assert [(entry["run"], entry["crashes"]) for entry in service.logged("job started")] == [
        (run["id"], 0),
        (run["id"], 1),
    ]


@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
def test_a_day_of_the_service(service):
    """One test, since starting the processes takes longer than anything that is asked of them."""
    github, release = service.github, threading.Event()
    service.model.task = lambda request: release.wait(180) and request.user
    busy, other = service.repo_with_skill("acme/busy"), service.repo_with_skill("other/skills")
    missed = other.open_issue("Asked while it was down", "/evolve help")
    github.take()
    github.faults.fail(f"POST /repos/{other.full_name}/issues/1/comments")
    service.env["BUDWOOD_ALLOWED_ACCOUNTS"] = "acme,other"
    process = service.serve()

    def running():
        return [entry["repo"] for entry in service.logged("job started")]

    # It asks for what it missed, and tries again when GitHub fails.
    service.wait_until(lambda: service.said(missed))
    assert [entry["wait_seconds"] for entry in service.logged("job put off")] == [2]

    # A repository has one run at a time, which leaves room for another's.
    issues = [busy.open_issue("Too quiet", "/evolve") for _ in range(3)]
    service.wait_until(lambda: all(map(service.said, issues)) and running())
    late = other.open_issue("Too quiet", "/evolve")
    service.wait_until(lambda: len(running()) == 2)
    assert running() == ["acme/busy", "other/skills"]

    # A cancel does not wait for a turn.
    late.comment("/evolve cancel")
    service.wait_until(lambda: service.said(late)[0].startswith("**Cancelled"))

    # An uninstall stops the run, and leaves no record.
    github.uninstall(busy)
    service.wait_until(lambda: service.logged("job dropped"))
    service.finish_jobs()
    assert {name.split("-")[1] for name in job_records(service)} == {str(other.id)}
    assert service.metric('budwood_jobs{kind="evolve",state="cancelled"}') == 1
    release.set()

    # A worker that dies is started again, and no process outlives the service.
    (worker,) = [entry["pid"] for entry in service.logged("process started") if entry["process"] == "worker"]
    os.kill(worker, signal.SIGKILL)
    service.wait_until(lambda: len(service.logged("worker started")) == 2)
    process.terminate()
    assert process.wait(30) == 0 and service.get("/healthz") is None and service.logged("worker stopped")

    assert not [secret for secret in (KEY, github.webhook_secret, *github.auth.tokens) if secret in service.log_text]
    assert '"exception"' not in service.log_text


@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
def test_the_image_serves_by_default_and_passes_its_health_check(service):
    name, key = f"service-test-{secrets.token_hex(4)}", service.github.private_key_file
    key.chmod(0o644)
    variables = service.env | {"BUDWOOD_PRIVATE_KEY_FILE": "/run/app.pem"}
    options = [f"--env={variable}={value}" for variable, value in variables.items() if variable != "BUDWOOD_HOME"]
    options += ["--network=none", "--ulimit=nofile=1024:1024", "--ulimit=nproc=4096:4096", f"-v={key}:/run/app.pem:ro"]

    def podman(*arguments):
        return subprocess.run(["podman", *arguments], capture_output=True, text=True)

    def has_worker():
        assert podman("inspect", "--format={{.State.Running}}", name).stdout == "true\n", podman("logs", name).stderr
        return "worker started" in podman("logs", name).stderr

    try:
        podman("run", "--detach", f"--name={name}", *options, build_image()).check_returncode()
        service.wait_until(has_worker)
        assert podman("healthcheck", "run", name).returncode == 0
        podman("stop", name)
        assert podman("wait", name).stdout == "0\n"
    finally:
        podman("rm", "--force", "--time=0", name)
