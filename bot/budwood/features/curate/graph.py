"""Skills and memory entries as a graph. The fields of a node and an edge are public, and named as Hermes names them."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import Literal

from budwood.base.markdown import plain
from budwood.base.values import Value
from budwood.base.words import terms, words_of
from budwood.catalog.catalog import Catalog
from budwood.catalog.entry import Entry
from budwood.catalog.memory_files import TARGETS, MemoryFile, open_memory
from budwood.catalog.places import category_of
from budwood.catalog.protection import protections
from budwood.config.settings import Settings
from budwood.features.curate.usage import Usage
from budwood.traces.session import Session

_LABEL_CHARACTERS = 80
_LINKS_AN_ENTRY = 4
_LINKS_BY_WORDS = 2
_POINTS_FOR_THE_NAME = 6
_COMMON_WORD_SKILLS = 20


class Node(Value):
    id: str
    label: str
    kind: Literal["skill", "memory"]
    category: str
    text: str
    path: str
    line: int = 1
    uses: int = 0
    pinned: bool = False
    commands: dict[str, str]
    """Shell commands, by what they do."""


class Edge(Value):
    source: str
    target: str
    kind: Literal["related", "words"]


class Graph(Value):
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]


def build_graph(catalog: Catalog, settings: Settings, sessions: Iterable[Session] = ()) -> Graph:
    usage, marks, entries = Usage.of(catalog.tree, sessions), protections(catalog, settings), catalog.entries
    pinned = {path for path, mark in marks.items() if mark.kind == "pinned"}
    names = Counter(entry.artifact.name.casefold() for entry in entries)
    skills = {e.artifact.name if names[e.artifact.name.casefold()] == 1 else e.artifact.path: e for e in entries}
    nodes = [
        _skill_node(key, entry, usage.count(entry), entry.artifact.path in pinned) for key, entry in skills.items()
    ]
    memories: list[Node] = []
    for target in TARGETS:
        memories += list(_memory_nodes(open_memory(catalog.tree, settings, target), len(memories)))
    edges: dict[frozenset[str], Edge] = {}
    for edge in (*_related(skills), *_by_words(skills), *_from_memories(memories, skills)):
        edges.setdefault(frozenset((edge.source, edge.target)), edge)
    return Graph(nodes=(*nodes, *memories), edges=tuple(edges.values()))


def _skill_node(key: str, entry: Entry, uses: int, is_pinned: bool) -> Node:
    name = shlex.quote(f"skill:{key}" if key.startswith("-") else key)
    commands = {"Edit": f"budwood learn --update {name} 'what to add'", "Evolve": f"budwood evolve {name}"}
    return Node(
        id=key,
        label=plain(entry.artifact.name, _LABEL_CHARACTERS),
        kind="skill",
        category=category_of(entry),
        text=plain(entry.description),
        path=entry.artifact.path,
        uses=uses,
        pinned=is_pinned,
        commands={"Unpin": f"budwood skills pin {name} --off"}
        if is_pinned
        else commands | {"Archive": f"budwood skills archive {name}"},
    )


def _memory_nodes(file: MemoryFile, first: int) -> Iterator[Node]:
    group, line, number = "profile" if file.target == "user" else "memory", file.memory.opening.count("\n") + 1, first
    for item in file.memory.items:
        if item.text and not item.level:
            opening = item.text.partition("\n")[0]
            which = f"--target {file.target} -- {shlex.quote(plain(item.text, len(item.text)))}"
            yield Node(
                id=f"memory:{group}:{number}",
                label=plain(opening, _LABEL_CHARACTERS),
                kind="memory",
                category=group,
                text=plain(item.text),
                path=file.path,
                line=line,
                commands={
                    "Edit": f"budwood memory replace {which} 'new text'",
                    "Remove": f"budwood memory remove {which}",
                },
            )
            number += 1
        line += (item.raw + item.gap).count("\n")


def _related(skills: dict[str, Entry]) -> Iterator[Edge]:
    keys = {entry.artifact.name.casefold(): key for key, entry in skills.items()}
    for key, entry in skills.items():
        for other in filter(None, (keys.get(name.casefold()) for name in entry.related)):
            yield from [Edge(source=key, target=other, kind="related")] if other != key else []


def _by_words(skills: dict[str, Entry]) -> Iterator[Edge]:
    """Link each skill to the few that share the most words with it, two at least. Common words do not count."""
    holders: defaultdict[str, list[str]] = defaultdict(list)
    for key, entry in skills.items():
        for term in terms(f"{entry.artifact.name} {entry.description}"):
            holders[term].append(key)
    shared = Counter(
        pair for keys in holders.values() if len(keys) <= _COMMON_WORD_SKILLS for pair in combinations(keys, 2)
    )
    links: Counter[str] = Counter()
    for pair, words in sorted(shared.items(), key=lambda item: (-item[1], item[0])):
        if words >= 2 and min(links[key] for key in pair) < _LINKS_BY_WORDS:
            links.update(pair)
            yield Edge(source=pair[0], target=pair[1], kind="words")


def _from_memories(memories: list[Node], skills: dict[str, Entry]) -> Iterator[Edge]:
    names = {key: (name := entry.artifact.name.casefold(), _words(name)) for key, entry in skills.items()}
    for node in memories:
        text, words = node.text.casefold(), _words(node.text)
        points = {
            key: len(own & words) + (_POINTS_FOR_THE_NAME if name in text and own <= words else 0)
            for key, (name, own) in names.items()
        }
        best = sorted((key for key in points if points[key]), key=lambda key: (-points[key], key))[:_LINKS_AN_ENTRY]
        yield from (Edge(source=node.id, target=key, kind="words") for key in best)


def _words(text: str) -> set[str]:
    return {word for word in words_of(text.replace("_", " ")) if len(word) >= 3}
