"""A signed `/evolve` to the running service, with a real container and a real model. Only GitHub is fake.

    python benchmarks/end_to_end.py FOLDER SKILL [SETTINGS [GUIDANCE]]

FOLDER holds a repository's files, and SETTINGS is the YAML of its `.github/budwood.yml`. The `BUDWOOD_*` variables
choose the model, which is otherwise the local one. For a real agent, first run `tests/support/image.py AGENT`.
"""

import os
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import yaml

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from budwood.config.operator import Operator
from budwood.harnesses.agents.known import AGENTS
from support.image import agent_image, build_image
from support.service import open_service


def main(folder: str, skill: str, settings: str = "", guidance: str = "") -> None:
    files = {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()
    }
    given = {
        name: value for name, value in os.environ.items() if name.startswith("BUDWOOD_") and name != "BUDWOOD_HOME"
    }
    harness = (yaml.safe_load(settings) or {}).get("harness")
    variables = {
        "BUDWOOD_MODEL": "local",
        **given,
        "BUDWOOD_SANDBOX": "container",
        "BUDWOOD_SANDBOX_IMAGE": agent_image(harness) if harness in AGENTS else build_image(),
    }
    with (
        tempfile.TemporaryDirectory() as scratch,
        open_service(Path(scratch), SimpleNamespace(env=variables)) as service,
    ):
        models = Operator().models
        models.mkdir(parents=True, exist_ok=True)
        Path(scratch, "home").mkdir()
        Path(scratch, "home/models").symlink_to(models)
        repo = service.github.create_repo("acme/skills", {**files, ".github/budwood.yml": settings})
        service.serve()
        issue = repo.open_issue(f"Improve {skill}")
        issue.comment(f"/evolve {skill} {guidance}")
        seconds = Operator().max_minutes * 60 + 300
        service.wait_until(lambda: [end for end in service.logged("job ended") if end["task"] == "evolve"], seconds)
        service.finish_jobs()
        for thread in (issue, *repo.pulls):
            print(
                f"# {thread.number}: {thread.title}", thread.body or "", *service.said(thread), sep="\n\n", end="\n\n"
            )
        for pull in repo.pulls:
            print(repo.git.run("diff", pull.base_sha, pull.head_sha))


if __name__ == "__main__":
    main(*sys.argv[1:])
