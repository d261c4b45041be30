"""Telling which command someone meant. Other bots' commands, such as `/retest`, are near none of ours."""

import difflib
import re
from collections.abc import Iterable

from budwood.catalog.catalog import Catalog
from budwood_handlers import slash
from budwood_handlers.jobs.context import Context
from budwood_handlers.slash import Command

_RUN = re.compile(r"(`?r-[0-9a-f]+`?)?", re.IGNORECASE)


def meant_by(command: Command, context: Context) -> str | None:
    """Give the command that this is a slip for, or None if it stands as it is written."""
    family, _, verb = command.name.partition(" ")
    if verb:
        return None
    known = family if family in slash.VERBS else nearest(family, slash.VERBS)
    first, *rest = command.argument.split(maxsplit=1) or [""]
    near = nearest(first.rstrip(".,!"), slash.VERBS[known], cutoff=0.75) if known else None
    if near and known == "evolve" and _is_what_to_evolve(first, "".join(rest), context):
        near = None
    return f"{known} {near}" if near else known if known != family else None


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.8) -> str | None:
    word = word.lower()
    alike = [choice for choice in choices if choice[0] == word[:1]]
    return next(iter(difflib.get_close_matches(word, alike, n=1, cutoff=cutoff)), None)


def _is_what_to_evolve(first: str, rest: str, context: Context) -> bool:
    """After `/evolve`, a word can also be a name or begin a sentence."""
    return not _RUN.fullmatch(rest) or bool(Catalog(context.tree).matching(first))
