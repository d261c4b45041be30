"""Telling a secret from the other things that stand beside a label: placeholders, code, names and prose."""

import re

_PLACEHOLDER = re.compile(
    r"(?:\$\{?[A-Z_][A-Z_0-9]*\}?|\$\{?[A-Za-z_:.]+\}?|%\w+%?|%\(\w+\)s|\[[A-Za-z_ ]+\]\W*"
    r"|[\W_]*|__\w+__|[!@:][A-Za-z_]+)\Z"
    r"|\\+u[0-9a-f]{4}\Z|[$#]?\{[\w. \[\]()\\'\"-]*(?:[}:]|\Z)|\$?\{\{|\$\([a-z]|<[^>]*>\Z|<[A-Za-z_-]+\Z"
    r"|.*(?:\*\*\*|\.\.\.|…|(?i:xxxx(?:x|\b)|\byour[_ -]|[_-]here\b|placeholder|redacted))"
)
_STOCK_WORDS = """
    none null nil undefined true false yes no on off str string text bytes int bool boolean number object any varchar
    char required optional missing invalid incorrect wrong expired empty unset hidden masked unknown default value
    password passwd secret token key await new lambda function return self this read write inherit todo example
    denied failed error ok enabled disabled the and for with must should not was are that from when used
    will can has have
"""
_STOCK = frozenset(_STOCK_WORDS.split())
_LABEL_WORD = re.compile(r"pass|pwd|secret|token|key|cred|auth|pin_", re.I)
_TERM = (
    r"(?:base|b(?=64)|sha|md|utf|latin|aes|rsa|[her]s|oauth|ed|x|argon|pbkdf|pkcs|v|ipv|u?int|python|urllib|ec|s|k|h|gpt"
    r"|iso|rfc|socks|secp\d+[rk]|tls|ssl|http|amd|arm|win)\d+(?:[sh]|(?:en|de)code|url)?"
)
_PART = rf"(?:(?i:{_TERM})|[A-Za-z]+|\d+[a-z]{{0,3}})(?![A-Za-z0-9])"
_NAME = re.compile(rf"{_PART}(?:[-_./:'’,| ]++{_PART})*+")
_PLACE = re.compile(
    r"[a-z+]+://|arn:|(?:~|\.\.?)/|[A-Z]:\\|/[a-z._-]+(?:/|\Z)|[\w./-]+\.(?:txt|json|pem|ya?ml|py|md)\b"
)
_CALL = re.compile(r"[&*(]?(?:[A-Za-z_]+|[A-Za-z_]\w*(?:(?:\??\.|::|->)\w+)+)!?[(\[<](?:.*[)\]>]|\s*$)", re.M)
_MEMBER = re.compile(r"(?:self|this|args|opts|options|config|cfg|settings|env|process|os|req|request|var|data|user)\.")
_IDENTIFIER = re.compile(r"[&*$]?[A-Za-z_.]+(?:(?:\?\.|::|->)[A-Za-z_.]+)*")


def is_stand_in(value: str) -> bool:
    """Tell whether a value only marks the place of a secret, or says where one is kept."""
    return bool(value.lower() in _STOCK or _PLACEHOLDER.match(value) or _PLACE.match(value))


def is_code(value: str, rest_of_line: str) -> bool:
    """Tell whether an unquoted value is a call or a variable. `rest_of_line` starts with the value."""
    if _CALL.match(rest_of_line) or (_MEMBER.match(value) and is_wording(value)):
        return True
    is_compound = re.search(r"[_.]|[a-z][A-Z]", value)
    return bool(is_compound and _IDENTIFIER.fullmatch(value) and mentions_a_secret(value))


def is_sentence(words: str) -> bool:
    """Tell a remark about a password from a passphrase, which has none of the words that hold a sentence together."""
    return mentions_a_secret(words) or not _STOCK.isdisjoint(words.split())


def mentions_a_secret(value: str) -> bool:
    return bool(_LABEL_WORD.search(value))


def is_wording(value: str) -> bool:
    """Tell whether a value is made of words, numbers and terms such as `sha256`, and so could be prose or a name."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z][a-z]{2})", " ", value)
    return bool(_NAME.fullmatch(words.strip("-_.*()[]`'\"!?:"))) and not _is_jumble(value)


def is_no_word(value: str) -> bool:
    """Tell whether a value mixes letters with digits or signs, as prose and names do not."""
    has_a_mark = re.search(r"[0-9!@#$%^&*+]", value) or _is_jumble(value)
    return bool(len(value) >= 6 and has_a_mark and re.search("[A-Za-z]", value) and not is_wording(value))


def is_random(value: str) -> bool:
    """Tell whether a value is too irregular to be the example that a skill or a case gives."""
    if _is_jumble(value):
        return True
    if len(value) < 12 or re.search(r'[ \\"[]', value) or is_wording(value):
        return False
    numbers = len(re.findall(r"\d+", value))
    return numbers >= 2 or (numbers == 1 and bool(re.search(r"[A-Za-z0-9]{16}", value)))


def _is_jumble(value: str) -> bool:
    """A random key may contain no digit, but it changes case far more often than a name does."""
    return len(value) >= 16 and " " not in value and len(re.findall("[a-z][A-Z]", value)) * 5 >= len(value)
