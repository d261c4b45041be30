"""Groups requests that ask for the same thing, by the words they share, and says whether a skill covers them."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from operator import attrgetter

from budwood.analysis.findings import KnownSkill
from budwood.analysis.tally import Tally
from budwood.base.words import stem_of, terms_of

MOST_TOPICS = 5_000

_TERMS_PER_REQUEST = 12
_TOPICS_PER_TERM = 16
_NAMES_A_COMMAND_OR_FILE = re.compile(r"(?:\w+ ){0,3}(?:`[^`]+`|@\S+)\W*")
_PROPER_NAME = re.compile(r"(?<=[a-z,] )[A-Z]\w+")
# Products that a skill's description is likely to name by their kind alone.
_KINDS = {
    "container": "docker dockerfile podman",
    "kubernetes": "k8s kubectl helm",
    "database": "postgres postgresql mysql sqlite mongodb",
    "spreadsheet": "excel xlsx",
    "email": "gmail outlook inbox",
}
_EVERYDAY_WORDS = """
    accept address ahead apply approve attached branch carry change check code comment commit continue create current
    done draft error execute failing feedback file finish first fix following go implement implementation instruction
    interrupted issue keep last left main make master merge next off open option plan please pr previous proceed pull
    push read rebase recommendation remaining request resume retry review run stage start step suggestion task test
    todo try update work
"""
_EVERYDAY = frozenset(map(stem_of, _EVERYDAY_WORDS.split()))
_KIND_OF = {stem_of(word): stem_of(kind) for kind, words in _KINDS.items() for word in words.split()}


@dataclass(slots=True, eq=False)
class Topic:
    """`terms` are those of its first request, counted over all. `served` counts requests that did load a skill."""

    terms: dict[str, int]
    tally: Tally = field(default_factory=Tally)
    served: int = 0

    def shared_terms(self) -> set[str]:
        return {term for term, count in self.terms.items() if 2 * count > self.tally.count + self.served}


class Topics:
    """Keeps at most MOST_TOPICS. When it is full, the most requested fifth is kept and the rest make room."""

    def __init__(self) -> None:
        self.all: list[Topic] = []
        self._by_term: defaultdict[str, deque[Topic]] = defaultdict(lambda: deque(maxlen=_TOPICS_PER_TERM))

    def place(self, terms: list[str]) -> Topic:
        """Find the topic that shares the most words with a request, two and half of them at least, or start one."""
        if len(self.all) >= MOST_TOPICS:
            self._make_room()
        asked = dict.fromkeys(terms[:_TERMS_PER_REQUEST], 1)
        topic = _closest(asked, filter(None, map(self._by_term.get, asked)))
        if topic is None:
            topic = Topic(asked)
            self._index(topic)
            return topic
        for term in asked.keys() & topic.terms.keys():
            topic.terms[term] += 1
            if topic not in self._by_term[term]:
                self._by_term[term].append(topic)
        return topic

    def _make_room(self) -> None:
        kept = sorted(self.all, key=attrgetter("tally.sessions"))[-MOST_TOPICS // 5 :]
        self.all = []
        self._by_term.clear()
        for topic in kept:
            self._index(topic)

    def _index(self, topic: Topic) -> None:
        self.all.append(topic)
        for term in topic.terms:
            self._by_term[term].append(topic)


def _closest(asked: dict[str, int], lists: Iterable[deque[Topic]]) -> Topic | None:
    """`lists` are those of the words asked. Only a topic that is on two of them is a candidate."""
    seen: set[Topic] = set()
    best, most = None, 1
    for listed in lists:
        for topic in () if seen.isdisjoint(listed) else filter(seen.__contains__, listed):
            shared = len(asked.keys() & topic.terms.keys())
            if shared > most and 4 * shared >= len(asked) + len(topic.terms):
                best, most = topic, shared
        seen.update(listed)
    return best


def is_everyday(topic: Topic) -> bool:
    """Such a request only moves the work along, and is often a button's or a program's. No skill could be about it."""
    return topic.shared_terms() <= _EVERYDAY or bool(_NAMES_A_COMMAND_OR_FILE.fullmatch(topic.tally.example))


def is_covered(topic: Topic, skills: Sequence[KnownSkill]) -> bool:
    """A skill covers a topic that has a word of its name, a product it names, or enough of its description."""
    if topic.served >= topic.tally.count:
        return True
    asked = topic.shared_terms()
    words = asked | {_KIND_OF[term] for term in asked if term in _KIND_OF}
    for skill in skills:
        named, described = _vocabulary(skill.name, skill.description)
        shared = len(words & described)
        if words & named or shared >= 2 or (shared and 3 * shared >= len(asked)):
            return True
    return False


@lru_cache(maxsize=1024)
def _vocabulary(name: str, description: str) -> tuple[set[str], set[str]]:
    described = set(terms_of(description, len(description)))
    named = set(terms_of(" ".join([name, *_PROPER_NAME.findall(description)]), len(name) + len(description)))
    return named | (described & set(_KIND_OF.values())), described
