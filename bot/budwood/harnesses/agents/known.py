"""The agents that `harness` can name."""

from collections import Counter
from collections.abc import Iterable

from budwood.harnesses.agents import claude_code, codex, hermes, opencode
from budwood.harnesses.agents.cli import Cli

AGENTS = {cli.name: cli for cli in (claude_code.CLI, codex.CLI, opencode.CLI, hermes.CLI)}


def laid_out_for(paths: Iterable[str]) -> Cli | None:
    """Give the agent that most of a repository's files are meant for, if any are."""
    owners = {sign: cli.name for cli in AGENTS.values() for sign in cli.signs}
    counts = Counter(owners[part] for path in sorted(paths) for part in path.split("/") if part in owners)
    return AGENTS[counts.most_common(1)[0][0]] if counts else None
