"""Whether a skill fits the model's context at all."""

from collections.abc import Sequence

from budwood.artifacts.model import Version
from budwood.base.errors import InputError
from budwood.base.markdown import code, count
from budwood.cases.model import Assertion, Case
from budwood.catalog.entry import Entry
from budwood.pipeline.context import RunContext
from budwood.pipeline.measure import Sides

_FITS_ANY_MODEL_CHARACTERS = 20_000
_GREETING = Case(id="greeting", prompt="Reply with one word.", assertions=(Assertion(type="regex", value="."),))


def require_fit(context: RunContext, entry: Entry, cases: Sequence[Case]) -> None:
    """Try a long skill once, so that no case is written and no search made for a model that cannot read it."""
    version = entry.usable_version()
    is_sent_whole = context.harness.kind_for(entry.blank_case) == "chat" and (
        not cases or "chat" in map(context.harness.kind_for, cases)
    )
    if is_sent_whole and sum(map(len, version.files.values())) > _FITS_ANY_MODEL_CHARACTERS:
        [([outcome], _)] = Sides(context, entry.artifact, version, version)([_GREETING], 1, "trying the model on")
        if outcome.never_began:
            raise overflow(context, entry.artifact.name, version, is_sent_whole=True)


def overflow(context: RunContext, name: str, version: Version, is_sent_whole: bool) -> InputError:
    """`is_sent_whole` says that the `chat` harness ran, which sends the reference files too."""
    size, hint = f"It has {count(len(version.text), 'character')}", "Use a model with a larger context"
    if is_sent_whole and (references := [text for path, text in version.files.items() if path != version.main]):
        size += f", and the `chat` harness sends {sum(map(len, references)):,} more from its reference files"
        hint += ", or one with tool calls under `harness: auto`, where it reads a reference only when it needs it"
    model = code(context.broker.models["task"].label)
    return InputError(f"{code(name)} and its prompts do not fit the context of {model}. {size}.", f"{hint}.")
