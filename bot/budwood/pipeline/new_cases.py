"""Writing cases with no search, onto a branch."""

from dataclasses import dataclass

from budwood.artifacts.model import Artifact
from budwood.base.errors import InputError
from budwood.base.markdown import code
from budwood.catalog.case_files import with_cases
from budwood.ledger.past import Past
from budwood.ledger.record import Growth
from budwood.models.budget import Usage
from budwood.pipeline.context import RunContext
from budwood.pipeline.environment import Environment
from budwood.pipeline.kind import kind_of
from budwood.pipeline.written_cases import grow_alone


@dataclass(frozen=True)
class NewCases:
    artifact: Artifact
    growth: Growth
    usage: Usage
    path: str | None = None
    branch: str | None = None
    """Both are None when no case was written."""


def write_cases(environment: Environment, name: str, number: int | None) -> NewCases:
    with RunContext(environment, "HEAD") as context:
        entry = context.catalog.find(name)
        entry.usable_version()
        if not kind_of(entry.artifact.kind).has_written_cases:
            noun = entry.artifact.traits.noun
            raise InputError(f"A model writes no cases for the {noun} {code(entry.artifact.name)}.")
        context.repository.require_room_for_branches()
        with_cases(context.catalog.tree, entry, ())  # A file that cannot take cases is refused before any are paid for.
        growth = grow_alone(context, entry, Past(context.ledger, entry.artifact), number)
        if not growth.cases:
            return NewCases(entry.artifact, growth, context.usage)
        files = with_cases(context.catalog.tree, entry, growth.cases, growth.retired)
        commit = context.repository.commit(context.base, files, "Add model-written cases", context.time)
        branch = f"budwood/cases-{environment.run_id}"
        if not context.repository.move_branch(branch, commit, None):
            raise InputError(
                f"The branch {code(branch)} could not be made.", "Rename any branch that is named `budwood`."
            )
        return NewCases(entry.artifact, growth, context.usage, next(iter(files)), branch)
