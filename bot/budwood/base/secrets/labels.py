"""Finding the names that say a secret comes next, such as `DB_PASSWORD`, `apiKey` and "access token"."""

import enum
import re
import string
from collections.abc import Iterator
from dataclasses import dataclass


class Kind(enum.Enum):
    PASSWORD = enum.auto()
    """A person may have chosen the value, so it can be a word or a number."""
    TOKEN = enum.auto()
    """A program made the value. A word beside it is more likely a parser's token or a variable."""
    RELATED = enum.auto()
    """The name goes on, as `secret_id` does, and may be about the secret. Only a random value counts."""
    VAGUE = enum.auto()
    """The name often stands for something else, as `key` does, so only a random value counts."""


@dataclass(frozen=True)
class Label:
    start: int
    end: int
    kind: Kind


# `str.lower` can change the length of a text, and with it every position.
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_STEM = re.compile(
    r"pass(?:word|wort|wd|[ _-]?phrase|code)?|pwd?|psk|pin|pat|secret|sig(?:nature)?|salt|token|key|credentials?|creds"
    r"|auth(?:orization)?|bearer|contraseña|mot de passe|senha|密码|パスワード"
)
_HEAD = re.compile(r"[A-Za-z0-9_-]*\Z")
_TAIL = re.compile(r"[A-Za-z0-9_-]{0,40}")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_KEY = re.compile(
    r"(?:api|access|secret|private|auth|sign(?:ing)?|encryption|master|licen[cs]e|account|app|client|subscription"
    r"|admin|service|role|shared|session|hmac|consumer|deploy|recovery)[ ._-]?\Z"
)
_PASSWORD_OWNER = re.compile(r"(?:db|require|store|key|user|admin|root|ssh|smtp|master)\Z")
_SHORT_STEMS = {"pass", "pw", "pwd", "pin", "pat", "sig", "salt", "auth"}
_VAGUE_STEMS = {"pat", "sig", "signature", "salt", "auth"}
# `password_file` says where a secret is, and `PASSWORD_PROD` is still the secret.
_ABOUT = """
    file path dir name names id ids type count url uri endpoint length len limit size field label policy hint prompt
    stdin env var ref arn header prefix expiry expires at ttl usage budget required enabled regex pattern format error
    method mode provider reset min max version authentication encoder input
"""
_SAME = "prod production dev staging test live value base b data string str new old confirmation plain text"
_ABOUT_WORDS, _SAME_WORDS = frozenset(_ABOUT.split()), frozenset(_SAME.split())


def find_labels(text: str) -> Iterator[Label]:
    lower = text.translate(_LOWER) if len(lowered := text.lower()) != len(text) else lowered
    for found in _STEM.finditer(lower):
        start, end = found.span()
        tail = _TAIL.match(text, end)
        assert tail is not None
        is_plural = lower.startswith("s", end) and _is_word_break(text, end + 1)
        if not (is_plural or _is_word_break(text, end)) or text[start - 1 : end + 1] == "[secret]":
            continue
        before = lower[max(0, start - 40) : start]
        words = {word.lower() for word in _WORD.findall(tail[0])}
        kind = _kind_of(found[0], before, _is_word_break(text, start))
        if kind is None or (kind is Kind.VAGUE and words & _ABOUT_WORDS):
            continue
        is_about = bool(words & _ABOUT_WORDS) or (is_plural and kind is Kind.PASSWORD)
        if is_about or (kind is Kind.TOKEN and not words <= _SAME_WORDS):
            kind = Kind.RELATED
        head = _HEAD.search(before)
        yield Label(start - len(head[0]) if head else start, tail.end(), kind)


def _kind_of(stem: str, before: str, starts_a_word: bool) -> Kind | None:
    if stem in _SHORT_STEMS and not starts_a_word and not _PASSWORD_OWNER.search(before):
        return None
    if stem == "key":
        return Kind.TOKEN if _SECRET_KEY.search(before) else Kind.VAGUE
    if stem in _VAGUE_STEMS:
        return Kind.PASSWORD if before.endswith("master") else Kind.VAGUE
    if stem in ("token", "bearer", "authorization"):
        return Kind.VAGUE if before.rstrip("_-").endswith(("page", "next", "continuation")) else Kind.TOKEN
    if stem.startswith("cred") or (stem in ("pass", "pin") and not before[-1:].strip(" \n\"'")):
        return Kind.TOKEN
    return Kind.PASSWORD


def _is_word_break(text: str, at: int) -> bool:
    pair = text[max(0, at - 1) : at + 1]
    if len(pair) < 2 or not (pair.isascii() and pair.isalpha()):
        return True
    return pair[1].isupper() and (pair[0].islower() or text[at + 1 : at + 2].islower())
