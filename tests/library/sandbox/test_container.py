"""What a program can and cannot do inside the real image."""

import json
import os
import shutil
import socket
import subprocess
import uuid

import pytest

from budwood.sandbox.container import find_engine, remove, run_command
from support.image import build_image


@pytest.fixture
def engine():
    return find_engine(build_image())


@pytest.fixture
def prefix(engine):
    prefix = f"budwood-test-{uuid.uuid4().hex}"
    yield prefix
    remove(engine, prefix)


@pytest.fixture
def start(engine, prefix, tmp_path):
    def start(*argv, name="only", seconds=60, memory_mb=512):
        command = run_command(engine, build_image(), f"{prefix}-{name}", argv, seconds=seconds, memory_mb=memory_mb)
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=tmp_path)

    return start


@pytest.fixture
def python(start):
    """Run a script sent over standard input, and return the words it printed and its exit status."""

    def python(script, **limits):
        process = start("python", "-", **limits)
        return process.communicate(script, timeout=90)[0].split(), process.returncode

    return python


def test_the_library_and_tools_are_there_for_a_user_with_no_privileges(start):
    script = """
        id -u; id -g; pwd; echo $HOME
        awk '/^(CapEff|CapBnd|NoNewPrivs)/ {print $2 + 0}' /proc/self/status
        python -c 'import budwood, os; print(os.path.exists(budwood.__cached__))'
        which sh curl git podman | wc -l
    """
    said = start("bash", "-c", script).communicate()[0].split()

    assert said == ["65534", "65534", "/tmp", "/tmp", "0", "0", "1", "True", "4"]


def test_the_root_is_read_only_and_tmp_is_small(python):
    script = """
import os
for folder in "/", "/data", "/run", "/var/tmp", "/opt/budwood", "/tmp":
    print("ro" if os.statvfs(folder).f_flag & os.ST_RDONLY else "rw")
open("/tmp/note", "w").close()
disk = os.statvfs("/tmp")
print(disk.f_blocks * disk.f_frsize // 2**20)
"""
    assert python(script) == (["ro", "ro", "ro", "ro", "ro", "rw", "256"], 0)


def test_a_server_on_the_hosts_loopback_cannot_be_reached(python):
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()
        script = f"""
import errno, socket
print(*(name for _, name in socket.if_nameindex()))
print(errno.errorcode[socket.socket().connect_ex({server.getsockname()})])
"""
        assert python(script) == (["lo", "ECONNREFUSED"], 0)


def test_the_hosts_variables_stay_outside(python, monkeypatch):
    for variable in ("OPENAI_API_KEY", "GITHUB_TOKEN", "https_proxy"):
        monkeypatch.setenv(variable, "from-the-host")

    words, _ = python("import os; print(*os.environ.values())")

    assert "/tmp" in words
    assert "from-the-host" not in words


def test_a_program_that_passes_the_memory_limit_is_killed(python):
    script = "for size in 30, 300: print(len(b'x' * size * 2**20) // 2**20, flush=True)"

    assert python(script, memory_mb=128) == (["30"], 137)


def test_processes_are_limited(python):
    script = """
import subprocess
try:
    for count in range(200):
        subprocess.Popen(["sleep", "30"])
except BlockingIOError:
    print(count)
"""
    (count,), _ = python(script)

    assert 100 < int(count) < 128


def test_a_program_that_runs_too_long_is_stopped(python):
    words, status = python("import time; time.sleep(30); print('finished')", seconds=1)

    assert words == []
    assert status != 0


def test_remove_ends_the_named_containers_and_no_others(engine, prefix, start):
    doomed, spared = (start("sh", "-c", "echo up; cat", name=name) for name in ("doomed-1", "spared-1"))
    assert doomed.stdout.readline() == spared.stdout.readline() == "up\n"

    remove(engine, f"{prefix}-doomed")
    remove(engine, f"{prefix}-doomed")

    assert doomed.wait(timeout=20) != 0
    assert spared.communicate("still here")[0] == "still here"


def test_the_image_starts_the_service_as_a_plain_user(engine):
    (image,) = json.loads(subprocess.check_output([engine, "image", "inspect", build_image()]))

    assert image["Config"]["Cmd"] == ["budwood", "serve", "--port", "8080"]
    assert image["Config"]["User"] == "10001:10001"
    assert not image["Config"].get("Volumes")
    assert not image["Config"].get("Entrypoint")


def test_an_engine_without_the_image_is_not_chosen(engine, tmp_path, monkeypatch):
    (tmp_path / "docker").symlink_to(shutil.which("false"))
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    assert engine == shutil.which("podman")
    assert find_engine("localhost/budwood-test:never-built") is None


@pytest.mark.parametrize(("program", "chosen"), [("true", True), ("false", False)])
def test_docker_is_chosen_only_when_its_engine_answers(tmp_path, monkeypatch, program, chosen):
    (tmp_path / "docker").symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(tmp_path))

    assert find_engine("budwood") == (str(tmp_path / "docker") if chosen else None)


def test_docker_gets_the_same_isolation_without_podmans_own_flags():
    podman, docker = (
        set(run_command(engine, "image", "name", ["true"], seconds=5, memory_mb=64)[1:])
        for engine in ("/usr/bin/podman", "/usr/bin/docker")
    )

    assert podman - docker == {"--timeout=5", "--read-only-tmpfs=false", "--http-proxy=false"}
