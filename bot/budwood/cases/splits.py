"""Which cases train the search, which choose among its candidates, and which are held out."""

import re
from collections.abc import Collection, Iterable

from budwood.cases.model import Case, Split

_WORD = r"\w+"
_MOST_SEEN_FIRST: tuple[Split, ...] = ("train", "val", "holdout")


def assign_splits(cases: Iterable[Case], seen: Collection[str] = (), retired: Collection[str] = ()) -> list[Case]:
    """Give every case a split that depends on no other task, so that it is the same in every run.

    Duplicates take the most seen split that any of them names. A case whose key is in `seen` was once given to a
    search, and is never held out again. One in `retired` is a training case.
    """
    cases = list(cases)
    named: dict[str, set[Split]] = {}
    keys = {case.key: case.keys for case in cases}
    for case in cases:
        named.setdefault(case.key, set()).update([case.split] if case.split else [])
    splits: dict[str, Split] = {}
    for key, wishes in named.items():
        split = min(wishes, key=_MOST_SEEN_FIRST.index) if wishes else _by_hash(key)
        is_retired, was_seen = (any(each in known for each in keys[key]) for known in (retired, seen))
        splits[key] = "train" if is_retired or (split == "holdout" and was_seen) else split
    return [case.model_copy(update={"split": splits[case.key]}) for case in cases]


def quoted_in(text: str, cases: Iterable[Case]) -> set[str]:
    """Give the keys of the cases whose prompts a text repeats. A search that reads the text has seen them."""

    def words(passage: str) -> str:
        return f" {' '.join(re.findall(_WORD, passage.casefold()))} "

    said = words(text)
    return {case.key for case in cases if (prompt := words(case.prompt)).strip() and prompt in said}


def in_split(cases: Iterable[Case], split: Split) -> tuple[Case, ...]:
    return tuple(case for case in cases if case.split == split)


def distinct(cases: Iterable[Case]) -> int:
    return len({case.key for case in cases})


def _by_hash(key: str) -> Split:
    share = int(key, 16) % 100
    return "train" if share < 40 else "val" if share < 60 else "holdout"
