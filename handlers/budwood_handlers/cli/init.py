"""`budwood init`."""

import contextlib
import json
import os
import re
from importlib import metadata, resources
from pathlib import Path
from typing import Annotated

import typer

from budwood.base.errors import InputError
from budwood.base.markdown import code, paragraphs
from budwood.config.settings import PATHS
from budwood.config.template import SETTINGS_FILE
from budwood.reports.onboarding import agent_advice
from budwood.repository.git import Repository
from budwood_handlers.cli.registry import command
from budwood_handlers.cli.terminal import Repo, show

_WORKFLOW = ".github/workflows/budwood.yml"
_FORKS = ".github/workflows/budwood-forks.yml"
_UNKNOWN_ACTION = f"YOUR_ACCOUNT/budwood/action@{'0' * 40}"
"""No account can have that name, so the workflow cannot hand your key to a stranger's repository."""


@command("init", "Get started", place=1)
def init_command(
    repo: Repo = Path(),
    model: Annotated[str, typer.Option(envvar="BUDWOOD_MODEL", help="The model that your agent uses.")] = "",
    uses: Annotated[str, typer.Option(metavar="OWNER/REPO/action@REF", help="Where the workflow finds budwood.")] = "",
) -> None:
    """Write the workflows that run budwood as an Action, and a settings file. Nothing is overwritten."""
    if uses and not re.fullmatch(r"[\w.-]+/[\w./-]+@[\w./-]+", uses):
        raise InputError(f"{code(uses)} does not name an Action.", "Give `--uses OWNER/REPO/action@COMMIT`.")
    if not re.fullmatch(r"[\w./:@+-]*", model):
        raise InputError(f"{code(model)} is not a model's name.", "Give one such as `anthropic/claude-haiku-4-5`.")
    with contextlib.closing(Repository(repo)) as repository:
        root, branch = repository.work_tree, repository.default_branch
        advice = agent_advice(repository.tree_on_disk().paths)
    action = uses or _installed_from() or _UNKNOWN_ACTION
    blanks = {
        "BRANCH": json.dumps(branch),
        "ACTION": action,
        "MODEL": json.dumps(model) if model else "${{ vars.BUDWOOD_MODEL }}",
    }
    workflow = re.sub(r"@([A-Z]+)@", lambda blank: blanks[blank[1]], _template("workflow.yml"))
    spellings = (_WORKFLOW, _WORKFLOW.replace(".yml", ".yaml"))
    had_workflow = _present(root, spellings)
    done = [
        _write(root, spellings, workflow),
        _write(root, (_FORKS, _FORKS.replace(".yml", ".yaml")), _template("forks.yml")),
        _write(root, PATHS, SETTINGS_FILE),
    ]
    left_blank = [
        f"In `{_WORKFLOW}`, set `uses` to the repository and commit of your copy of budwood."
        if action == _UNKNOWN_ACTION
        else "",
        "" if model else "Name the model: `gh variable set BUDWOOD_MODEL`.",
        "Add `BUDWOOD_API_BASE` to the workflow's `env`, as you have it here. Without it, your key goes to the "
        "provider in the model's name."
        if os.environ.get("BUDWOOD_API_BASE")
        else "",
    ]
    steps = [
        *(() if had_workflow else left_blank),
        "" if model.partition("/")[0] == "local" else "Store its key: `gh secret set BUDWOOD_API_KEY`.",
        'In Settings, Actions, General, turn on "Allow GitHub Actions to create and approve pull requests".',
        f"Commit the files to {code(branch)} and push. Then comment `/evolve` on an issue.",
    ]
    show(
        paragraphs(
            " ".join(done),
            "\n".join(f"{number}. {step}" for number, step in enumerate(filter(None, steps), 1)),
            "With `GITHUB_TOKEN`, budwood's pull requests start no CI by themselves. "
            "docs/guides/install-the-action.md says how to change that.",
            advice,
        )
    )


def _template(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def _present(root: Path, spellings: tuple[str, ...]) -> str | None:
    return next((name for name in spellings if (root / name).exists() or (root / name).is_symlink()), None)


def _write(root: Path, spellings: tuple[str, ...], text: str) -> str:
    if found := _present(root, spellings):
        return f"Left `{found}` as it is."
    path = root / spellings[0]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8", newline="\n") as file:
        file.write(text)
    return f"Wrote `{spellings[0]}`."


def _installed_from() -> str | None:
    """Name the very commit that is installed, if it was installed from GitHub."""
    source = json.loads(metadata.distribution("budwood").read_text("direct_url.json") or "{}")
    name = re.search(r"[/@]github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?/?$", source.get("url", ""))
    commit = source.get("vcs_info", {}).get("commit_id")
    return f"{name[1]}/action@{commit}" if name and commit else None
