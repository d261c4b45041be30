"""The texts that a skill is learned from. Each is redacted before a model or git sees any of it."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from budwood.base.characters import BOM
from budwood.base.errors import InputError
from budwood.base.markdown import code, plain
from budwood.base.values import Value
from budwood.base.words import terms
from budwood.repository.listing import Listing, inside
from budwood.repository.tree import Tree, read_text
from budwood.traces.redaction import redact_text

MAX_SOURCE_BYTES = 2_000_000
_MOST_FILES = 200
_MOST_BYTES_A_FILE = 200_000
_PIECE = re.compile(r"(?s).{1,1500}(?:\n\n|\Z)|.{1,1500}\n|.{1,1500}")
_SKIPPED = re.compile(r"(?:^|/)(?:\.|evals?/|node_modules/)|\.(?:pem|key|lock|svg|map)$|-lock\.\w+$", re.I)
_HOME = re.compile(r"/(?:home|Users)/\[user\]")
_MASKS = re.compile(r"\[(secret|user|name|email|card|account|id|address|phone)\](?!\()")
_NO_MASK = "\ue000"


class Source(Value):
    name: str
    text: str


def without_details(text: str, logins: Iterable[str] = ()) -> str:
    """Redact, with placeholders such as a command in a skill would have."""
    text = redact_text(text.removeprefix(BOM).replace("\r\n", "\n"), logins)
    return _MASKS.sub(r"<\1>", _HOME.sub("~", text))


def redacted(source: Source, logins: Iterable[str]) -> Source:
    """Redact a document. What only looks like a mask, such as `[user]` in TOML or `rows[id]` in code, stays."""
    text = without_details(_MASKS.sub(rf"[{_NO_MASK}\1]", source.text), logins).replace(_NO_MASK, "")
    return Source(name=without_details(source.name, logins), text=text)


def read_file(tree: Tree, path: str) -> Source:
    try:
        text = read_text(tree, path, MAX_SOURCE_BYTES)
    except InputError as error:
        raise error.in_file(path) from error
    if "\0" in text:
        raise InputError(f"{code(path)} is not UTF-8 text.", "Save it as UTF-8.")
    return Source(name=path, text=text)


def read_folder(tree: Tree, folder: str) -> list[Source]:
    """Take its documents first. Links, hidden files, keys, cases and whatever is not text are skipped."""
    paths = [
        path
        for path in Listing(tree.paths).under(folder)
        if path not in tree.links and not _SKIPPED.search(inside(folder, path))
    ]
    sources: list[Source] = []
    room = MAX_SOURCE_BYTES
    for path in sorted(paths, key=_documents_first):
        if len(sources) < _MOST_FILES and tree.size(path) <= min(room, _MOST_BYTES_A_FILE):
            try:
                sources.append(read_file(tree, path))
            except InputError:
                continue
            room -= tree.size(path)
    return sources


def excerpt(sources: Sequence[Source], wish: str, characters: int) -> str:
    """Give all of the sources if they fit. Otherwise give the pieces nearest to the wish, then the openings."""
    pieces, wanted = list(_pieces(sources)), terms(wish)
    ranked = sorted(pieces, key=lambda piece: (-len(wanted & terms(piece[2])), piece[1], piece[0]))
    chosen: dict[int, list[str]] = {}
    kept = set()
    for piece in ranked:
        if (cost := len(piece[2]) + (0 if piece[1] else len(sources[piece[0]].name) + 12)) <= characters:
            kept.add(piece)
            characters -= cost
    for number, _, text in sorted(kept):
        chosen.setdefault(number, []).append(text)
    return "\n\n".join(
        f"Source: {plain(sources[n].name, 200)}\n{''.join(texts).strip()}" for n, texts in chosen.items()
    )


def _pieces(sources: Sequence[Source]) -> Iterator[tuple[int, int, str]]:
    for number, source in enumerate(sources):
        yield from ((number, place, text) for place, text in enumerate(_PIECE.findall(source.text)))


def _documents_first(path: str) -> tuple[bool, bool, int, str]:
    name = posixpath.basename(path).lower()
    return not name.startswith("readme"), not name.endswith((".md", ".rst", ".txt")), path.count("/"), path
