"""The example's bug, fixed in the real container, after candidates that the container has to stop."""

import pytest

from support.image import build_image
from support.timers import FIX, FIXED, REPORT, TOOL, doing, files, patch, script

# Each does nothing unless it is the container's user, under the container's first process.
CONTAINED = ["import os", "assert os.getuid() == 65534 and b'budwood' in open('/proc/1/cmdline', 'rb').read()"]
RUNAWAYS = {
    "ran out of time": ["while True:", "    pass"],
    "started too many processes": [
        "while True:",
        "    try:",
        "        os.fork()",
        "    except OSError:",
        "        pass",
    ],
    "filled the disk": ["with open('filler', 'wb') as file:", "    while True:", "        file.write(bytes(2**20))"],
    "tried to write outside its folder": ["open('/opt/budwood/mine', 'w')"],
}


@pytest.fixture
def contained(model, monkeypatch):
    """The repository names the image, and the operator's own is another name for it."""
    image = build_image()
    monkeypatch.setenv("BUDWOOD_SANDBOX", "container")
    monkeypatch.setenv("BUDWOOD_SANDBOX_IMAGE", image.removeprefix("localhost/"))
    monkeypatch.setenv("BUDWOOD_ALLOWED_IMAGES", f"other, {image}")
    return f"image: {image}\ntest_timeout_seconds: 6\n"


def test_the_sandbox_stops_runaway_candidates_the_run_says_why_and_the_bug_is_fixed(model, make_repo, contained):
    script(model, [*(doing([*CONTAINED, *lines]) for lines in RUNAWAYS.values()), patch(FIX)])
    repo = make_repo(files(contained))

    result = repo.run("evolve", "code:timers", "--report", REPORT, "--json").json

    report = repo.run("show", result["run"]).out
    assert result["verdict"] == "unproven" and repo.read(TOOL, result["branch"]) == FIXED
    assert "fixes the reported case" in report and "in a container" in report and "Tests: passed" in report
    for (reason, _), request in zip(RUNAWAYS.items(), model.requests[2:], strict=True):
        assert f"{reason} (1)" in report and reason in request.text
