"""The web and worker of `compose.yaml`, run from the real image by podman, from setup to a pull request.

The containers share the host's network, to reach the fakes and the tests' PostgreSQL. All else is as the file says.
"""

import json
import secrets
import subprocess

import pytest
import yaml

from support.app import MANIFEST
from support.image import ROOT, build_image
from support.proposals import TEXT
from support.repos import RULE, cases, learnable, skill_files

SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
LISTS = ("tmpfs", "cap_drop", "security_opt", "group_add")


def podman(*arguments):
    return subprocess.run(["podman", *arguments], capture_output=True, text=True)


class Stack:
    def __init__(self, service, socket):
        self.service, self.name = service, f"compose-test-{secrets.token_hex(4)}"
        self.sources = {"/data": self.name, "/run/engine.sock": socket}
        self.variables = service.model.env | {
            "BUDWOOD_HOST": "127.0.0.1",
            "BUDWOOD_GITHUB_API_URL": service.github.api_url,
            "BUDWOOD_DATABASE_URL": service.database_url,
            "BUDWOOD_SANDBOX_IMAGE": build_image(),
        }

    def start(self, role, *command):
        spec = json.loads(json.dumps(SERVICES[role]).replace("8080", str(self.service.port)).replace("$$", "$"))
        name = f"{self.name}-{command[1] if command else role}"
        kind, *test = spec["healthcheck"]["test"]
        targets = [volume.rpartition(":")[2] for volume in spec["volumes"]]
        options = [
            *(f"--env={key}={value}" for key, value in (spec["environment"] | self.variables).items()),
            *(f"--volume={self.sources[target]}:{target}" for target in targets),
            *(f"--{key.replace('_', '-')}={value}" for key in LISTS for value in spec.get(key, ())),
            f"--read-only={spec['read_only']}",
            f"--health-cmd={json.dumps(test) if kind == 'CMD' else test[0]}",
            *("--read-only-tmpfs=false", "--network=host", "--http-proxy=false", "--health-interval=disable"),
            *("--ulimit=nofile=1024:1024", "--ulimit=nproc=4096:4096", f"--label={self.name}"),
        ]
        started = podman("run", "--detach", f"--name={name}", *options, build_image(), *(command or spec["command"]))
        assert started.returncode == 0, started.stderr
        return name

    def wait_until(self, name, condition):
        def holds():
            assert podman("inspect", "--format={{.State.Running}}", name).stdout == "true\n", podman(
                "logs", name
            ).stderr
            return condition()

        return self.service.wait_until(holds)


@pytest.fixture
def stack(service, tmp_path_factory):
    build_image()
    socket = tmp_path_factory.mktemp("engine") / "sock"
    with subprocess.Popen(["podman", "system", "service", "--time=0", f"unix://{socket}"]) as engine:
        stack = Stack(service, socket)
        try:
            service.wait_until(socket.exists)
            socket.chmod(0o660)  # As podman's systemd unit has it.
            yield stack
        finally:
            names = podman("ps", "--all", "--quiet", f"--filter=label={stack.name}").stdout.split()
            podman("rm", "--force", "--time=0", *names)
            podman("volume", "rm", "--force", stack.name)
            engine.terminate()


@pytest.mark.parametrize("service", ["postgresql"], indirect=True)
def test_the_image_is_set_up_passes_its_health_checks_and_runs_a_job(service, stack):
    github = service.github
    learnable(service.model)

    setup = stack.start("web", "budwood", "setup", "--url", "budwood.example.com", "--port", str(service.port))
    state = stack.wait_until(setup, lambda: podman("logs", setup).stderr.partition("state=")[2].strip())
    github.manifests["code"] = MANIFEST
    assert "is registered" in service.get(f"/registered?code=code&state={state}").text
    assert podman("wait", setup).stdout == "0\n"

    web, worker = stack.start("web"), stack.start("worker")
    for name in (web, worker):
        stack.wait_until(name, lambda name=name: podman("healthcheck", "run", name).returncode == 0)
        assert podman("exec", name, "id", "-u").stdout == "10001\n"
    assert podman("exec", web, "test", "-e", "/run/engine.sock").returncode == 1
    github.webhook_url = f"{service.url}/webhook"

    files = skill_files(text=TEXT, evals=cases(3, 2, 12))
    files[".github/budwood.yml"] = "no_skill_cases: 0\nmin_cases: 0\nrepeats: 1\n"
    repo = github.create_repo("acme/skills", files, installed=False)
    github.install(repo)
    (dashboard,) = stack.wait_until(worker, lambda: repo.issues)
    dashboard.edit(body=dashboard.body.replace("[ ]", "[x]"))
    stack.wait_until(worker, lambda: service.said(dashboard))
    service.finish_jobs()

    assert repo.pulls, service.said(dashboard)
    (pull,), (run,) = repo.pulls, service.ledger(repo)
    assert RULE in repo.read("skills/shout/SKILL.md", pull.head_sha) and run["sandbox"] == "container"
    assert repo.issues == [dashboard] and f"#{pull.number}" in dashboard.body
    doctor = podman("exec", worker, "budwood", "doctor")
    assert doctor.returncode == 0 and "podman ran a job" in doctor.stdout and "has 1 live worker" in doctor.stdout


def test_every_service_has_a_health_check_and_only_the_web_a_port():
    assert all(spec["healthcheck"]["test"] for spec in SERVICES.values())
    assert {name: spec["ports"] for name, spec in SERVICES.items() if "ports" in spec} == {
        "web": ["127.0.0.1:8080:8080"]
    }


@pytest.mark.parametrize(
    ("variables", "socket"),
    [
        ({"XDG_RUNTIME_DIR": "/run/user/1001"}, "/run/user/1001/podman/podman.sock"),
        ({"XDG_RUNTIME_DIR": "/run/user/0"}, "/run/user/0/podman/podman.sock"),
        ({}, "/nonexistent/podman/podman.sock"),
        ({"ENGINE_SOCKET": "/run/podman/podman.sock"}, "/run/podman/podman.sock"),
    ],
)
def test_the_worker_gets_root_s_engine_only_if_the_operator_names_it(variables, socket):
    """Compose fills in variables as a shell does."""
    volume = SERVICES["worker"]["volumes"][1]

    filled = subprocess.run(["/bin/sh", "-c", f'echo "{volume}"'], env=variables, capture_output=True, text=True)

    assert filled.stdout == f"{socket}:/run/engine.sock\n"
