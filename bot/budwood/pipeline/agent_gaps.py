"""What a measurement missed because of the agent or the image that it ran in."""

from collections.abc import Sequence

from budwood.base.markdown import code, listed
from budwood.cases.model import Case
from budwood.catalog.entry import Entry
from budwood.catalog.packages import declared_packages
from budwood.gates.comparison import Comparison
from budwood.pipeline.context import RunContext


def unloaded(context: RunContext, comparison: Comparison) -> list[str]:
    """A real agent chooses whether to read a skill. Where it did not, a change to the text could do nothing."""
    sides = [(pair.before.loaded, pair.after.loaded) for pair in comparison.pairs if pair.after.loaded is not None]
    before, after = (sum(pair[side] == 0 for pair in sides) for side in (0, 1))
    if not context.harness.real or not (before or after):
        return []
    return [
        f"The skill's text where {context.harness.real.cli.title} did not load it: "
        f"{before} of {len(sides)} cases before the change, and {after} after."
    ]


def scripts_left_out(context: RunContext, entry: Entry) -> list[str]:
    """Say before a run that it would only read a skill's scripts."""
    if entry.needs != "running" or context.harness.kind_for(entry.blank_case) != "reader":
        return []
    return [f"The scripts of {code(entry.artifact.name)}: there is no container to run them in. Run `budwood image`."]


def missing_packages(context: RunContext, entry: Entry, cases: Sequence[Case]) -> list[str]:
    """An image that the settings name is the team's own, and may hold anything."""
    sandbox = context.environment.sandbox
    if entry.artifact.kind != "skill" or context.settings.image or not sandbox.engine:
        return []
    declared = declared_packages(context.catalog.tree, [entry])
    wanted = declared.python | declared.system
    if not wanted or not context.harness.runs_code(cases) or wanted <= sandbox.holdings:
        return []
    missing = listed(sorted(wanted - sandbox.holdings))
    return [f"Scripts that need {missing}: the image was built without them. Run {code('budwood image')}."]
