"""Build the real Dockerfile from this checkout with podman. As a script, print the image's tag.

    python tests/support/image.py [AGENT...]

With agents named, it also builds the image that holds them, without which their tests are skipped.
"""

import ast
import fcntl
import functools
import hashlib
import json
import os
import shutil
import ssl
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from budwood.harnesses.agents.known import AGENTS
from budwood.sandbox.container import holdings
from budwood_handlers.image.building import Contents

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ("Dockerfile", ".dockerignore", "LICENSE", "README.md", "pyproject.toml", "app.yml")
SOURCES += ("action", "bot", "handlers")
REPOSITORY = "localhost/budwood-test"
AGENTS_REPOSITORY = "localhost/budwood-agents-test"
BASE = "localhost/budwood-test-base:bookworm"
STALE_SECONDS = 3600


@functools.cache
def build_image(agents: tuple[str, ...] = ()) -> str:
    """Return the tag of an image that holds the current sources, building it only when they have changed."""
    for program in ("podman", "mmdebstrap"):
        if not shutil.which(program):
            stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            stop(f"{program} is not installed. On Debian, run .ci/install-podman.")

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        # Building from a copy keeps the tag true when a file is saved during the build.
        repository = AGENTS_REPOSITORY if agents else REPOSITORY
        tag = f"{repository}:{'-'.join([_copy_sources(scratch / 'context'), *sorted(agents)])}"
        if _exists(tag):
            return tag
        # Not under TMPDIR, which may differ between the runs that share this user's images.
        with Path(f"/tmp/budwood-test-image-{os.getuid()}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not _exists(BASE):
                _make_base(scratch)
            if not _exists(tag):
                _build(tag, scratch, Contents([AGENTS[name] for name in agents]))
                _remove_stale(repository, keep=tag)
    return tag


def agent_image(name: str) -> str:
    """Return an image of the current sources with this agent.

    It is built only if `TEST_AGENTS` names the agent, or the agent's layer is already here.
    """
    required = tuple(os.environ.get("TEST_AGENTS", "").split())
    if name in required:
        return build_image(required)
    if required:
        pytest.skip(f"TEST_AGENTS does not name {name}.")
    listed = _run("podman", "images", "--format=json", AGENTS_REPOSITORY) if shutil.which("podman") else "[]"
    for image in sorted(json.loads(listed), key=lambda image: -image["Created"]):
        held = holdings("podman", image["Id"])
        if AGENTS[name].pinned in held:
            return build_image(tuple(cli.name for cli in AGENTS.values() if cli.pinned in held))
    return pytest.skip(f"No image here holds {name}. Run: .venv/bin/python tests/support/image.py {name}")


def _run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=1200)
    if done.returncode:
        raise RuntimeError(f"{command[0]} {command[1]} failed:\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}")
    return done.stdout


def _exists(tag):
    return subprocess.run(["podman", "image", "exists", tag]).returncode == 0


def _copy_sources(context):
    """Copy what the image is made from, and return a hash of it."""
    digest = hashlib.sha256()
    for source in SOURCES:
        for path in [ROOT / source, *sorted((ROOT / source).rglob("*"))]:
            relative = path.relative_to(ROOT)
            if path.is_file() and "__pycache__" not in relative.parts:
                copy = context / relative
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, copy)
                digest.update(bytes(relative) + b"\0" + hashlib.sha256(copy.read_bytes()).digest())
    return digest.hexdigest()[:16]


def _make_base(scratch):
    """Stand in for the official Debian image, so that the tests need no image registry."""
    mirrors = _run(
        *("apt-get", "indextargets", "--format", "$(REPO_URI)"),
        *("Created-By: Packages", "Origin: Debian", "Codename: bookworm"),
    ).split()
    archive = scratch / "base.tar"
    _run("mmdebstrap", "--variant=apt", "bookworm", archive, *mirrors[:1])
    _run("podman", "import", archive, BASE)


def _pip_settings():
    """Return this machine's package index, if it has its own. Settings that name its files mean nothing in a build."""
    listed = subprocess.run(["python3", "-m", "pip", "config", "list"], capture_output=True, text=True).stdout
    found = dict(line.split("=", 1) for line in listed.splitlines())
    settings = {"timeout": "180"}
    for key in ("index-url", "extra-index-url", "trusted-host"):
        value = found.get(f":env:.{key}") or found.get(f"global.{key}") or "''"
        if remote := [word for word in ast.literal_eval(value).split() if not word.startswith(("file:", "/"))]:
            settings[key] = " ".join(remote)
    return settings


def build_options(scratch):
    """Give what `podman build` needs on a machine with no image registry, and perhaps a package index of its own."""
    # Mounted for the build alone, so the image keeps neither the settings nor the certificates.
    config, npmrc = scratch / "pip.conf", scratch / "npmrc"
    settings = _pip_settings()
    mounts = [f"--volume={config}:/etc/pip.conf:ro", f"--volume={npmrc}:/root/.npmrc:ro"]
    if certificates := os.environ.get("PIP_CERT") or ssl.get_default_verify_paths().cafile:
        settings["cert"] = "/run/build-ca.crt"
        mounts.append(f"--volume={certificates}:{settings['cert']}:ro")
    config.write_text("[global]\n" + "".join(f"{key} = {value}\n" for key, value in settings.items()))
    npmrc.write_text(f"cafile={settings['cert']}\n" if certificates else "")
    limits = ["--ulimit=nofile=1024:1024", "--ulimit=nproc=4096:4096"]
    return ["--pull-never", "--network=host", *limits, *mounts, f"--build-arg=BASE={BASE}"]


def _build(tag, scratch, contents):
    # The OCI format has no HEALTHCHECK.
    options = ["--layers", "--format=docker", *build_options(scratch), *contents.options]
    _run("podman", "build", *options, f"--tag={tag}", scratch / "context")


def _remove_stale(repository, keep):
    for image in json.loads(_run("podman", "images", "--format=json", repository)):
        if time.time() - image["Created"] > STALE_SECONDS:
            for name in image.get("Names") or []:
                if name.startswith(f"{repository}:") and name != keep:
                    # podman refuses an image that a container uses, and that one should stay.
                    subprocess.run(["podman", "rmi", name], capture_output=True)


if __name__ == "__main__":
    try:
        print(build_image())
        if sys.argv[1:]:
            print(build_image(tuple(sys.argv[1:])))
    except (pytest.skip.Exception, pytest.fail.Exception, RuntimeError) as error:
        sys.exit(str(error))
