"""Reading from a label to its value, however the two are joined. The work for each label is bounded."""

import re
from collections.abc import Iterator

from budwood.base.secrets import nearby, values
from budwood.base.secrets.labels import Kind, Label, find_labels

_JUDGED_CHARACTERS = 200
_ESCAPED_SPACE = re.compile(r"\\{1,4}[nrt]")
_ESCAPED_QUOTE = re.compile(r"&quot;|&#3[49];|\\u002[27]")
_CLOSE = r"[\\\"'`*\])]{0,8}+"
_GAP = r"[ \t\xa0]{0,200}+"
_SIGN = r"(?:[=!]==?|:=|=>|<-|->|[?+]=|:-(?! )|\|\|=?|\?\?=?|%3[ADad]|=|:(?!:)|[：→]|\\u2192|\\uff1a)"
_TYPE = r"(?:(?:\??: ?| )[&A-Za-z][\w.\[\]<>|?&' ]{0,30}?(?= ?= )|\[\d*\])?"
# What may come between the sign and a quote: `SecretStr(`, `[`, or the `b` of a bytes literal.
_WRAPPER = r"(?:(?:(?:new )?(?:Secret\w*|String(?:::from)?|Some|\[\]byte|Buffer\.from)\(|[brufL@]|\[)(?=\\*[\"']))?"
_ASSIGNED = re.compile(rf"{_CLOSE}{_TYPE}{_GAP}{_SIGN}(?:[*_]{{1,2}}(?= ))?{_GAP}{_WRAPPER}")
_PAIRED = re.compile(
    rf"{_CLOSE}(?:[^\n{{}}<>]{{0,60}}?|\s*+\{{[^{{}}]{{0,200}}?|,?\s{{0,80}})[\\\"' ]"
    rf"(?i:(?:parameter|--)?value|default){_CLOSE}"
    rf"(?:{_GAP}[:=]{_GAP}(?:\{{\s*[\\\"]*stringValue[\\\"]*: ?)?|(?<=-value) )"
)
_TAGGED = re.compile(rf"{_CLOSE}(?:</\w+>\s{{0,80}}<(?:string|value|td))?(?: [^<>\n]{{0,80}})?>(?:<!\[CDATA\[)?(?=.*<)")
_SPACED = re.compile(rf"{_CLOSE}[ \t]{{1,80}}+")
_SETTER = re.compile(r"(?:\b(?:ENV|ARG|setenv|setx|define|set(?: -\w+)?) +\Z)")
# After these a word is more likely prose or the next name in a list, so the value must not read as one.
_LOOSE_JOINS = [
    re.compile(join)
    for join in (
        rf"{_CLOSE}{_GAP}(?:[|,(–—]|- |or )?{_GAP}{_WRAPPER}",
        rf"{_CLOSE}{_GAP}[:=\\]\**{_GAP}[|>(\\]?[+-]?\s{{1,80}}+(?:```\w*\s+|- )?(?!\S+[:=]\s)",
        rf"{_CLOSE}(?: [\w'@.()-]{{1,40}}){{0,7}}?(?: (?:is|was|to|as|be|are)(?: now| still| just)?:?|'s|:| =) +",
    )
]
_SAID = re.compile(r" (?:is|was):? (?=\\*[\"'`]|\d)")
_QUOTED = re.compile(r"(\\{0,7}(?:\"\"\"|[\"'`])|[“‘]|\*\*)(?P<value>[^\n]{1,4000}?)(?:(?<!\\)\1|[”’])")
# An unquoted value ends at a space, at the end of the string or tag around it, or where the next field starts.
_BARE = re.compile(
    r"(?:\\*[\"'`])?(?P<value>(?:(?!\\*[\"'`](?!\w)|</|\]\]>|&&|[;&,][A-Za-z_][\w ]{0,15}=[^=\s])\S){1,200}+)"
)
_REST = re.compile(r"[^\s\"'`\\<&;,]*")
_NEXT_ITEM = re.compile(r"\\*[\"'], ?\\*[\"'](?P<value>[^\s\"'\\]+)")
_PHRASE = re.compile(r"[a-z]{3,20}(?: [a-z]{3,20}){3,11}(?=[ \t]{0,8}$)", re.M)
_ENDS_THE_FIELD = re.compile(r"[ \t]{0,80}(?:$|[#;<|\\\"'`&-]|\w+=)", re.M)


def labelled_spans(text: str, *, only_random: bool) -> Iterator[tuple[int, int]]:
    """Yield where each labelled secret starts and ends, in no set order.

    With `only_random`, a value that could be a made-up example is let be, and so is any vague label's.
    """
    # Tool results are often JSON or HTML. This gives their line breaks and quotes back, and keeps every position.
    text = _ESCAPED_SPACE.sub(lambda found: (" " if found[0][-1] == "t" else "\n").ljust(len(found[0])), text)
    text = _ESCAPED_QUOTE.sub(lambda found: '"'.rjust(len(found[0]), "\\"), text)
    reached = 0
    for label in find_labels(text):
        if label.end <= reached or (only_random and label.kind is Kind.VAGUE):
            continue
        for at, is_firm in _joins(text, label):
            span = _secret_at(text, at, label, is_firm)
            if span and (not only_random or values.is_random(text[span[0] : span[1]][:_JUDGED_CHARACTERS])):
                spans = list(_with_the_rest(text, *span))
                reached = spans[-1][1]
                yield from spans
                break
        else:
            if not only_random and label.kind in (Kind.PASSWORD, Kind.TOKEN):
                yield from nearby.in_column(text, label)
                yield from nearby.in_sentence(text, label)


def _joins(text: str, label: Label) -> Iterator[tuple[int, bool]]:
    """Yield each place where the value could start, and whether the join leaves no doubt that one does."""
    end = label.end + 2 * _JUDGED_CHARACTERS
    firm = [_ASSIGNED, _PAIRED, _TAGGED, _SAID]
    if text.startswith("--", label.start) or _SETTER.search(text, max(0, label.start - 12), label.start):
        firm.append(_SPACED)
    for join in (*firm, *_LOOSE_JOINS):
        if (found := join.match(text, label.end, end)) and found[0]:
            yield found.end(), join in firm


def _secret_at(text: str, at: int, label: Label, is_firm: bool) -> tuple[int, int] | None:
    quoted = _QUOTED.match(text, at)
    found = quoted or _BARE.match(text, at)
    if found is None:
        return None
    start, end = found.span("value")
    value = found["value"][:_JUDGED_CHARACTERS] if quoted else _without_punctuation(found["value"])
    if len(value) < 4 or values.is_stand_in(value) or values.is_stand_in(found["value"][:_JUDGED_CHARACTERS]):
        return None
    if quoted:
        return (start, end) if _is_secret(value, label.kind, is_firm) else None
    if values.is_code(value, text[start : start + _JUDGED_CHARACTERS]) or value.startswith("--"):
        return None
    phrase = _PHRASE.match(text, start) if is_firm and label.kind is Kind.PASSWORD else None
    if phrase and not values.is_sentence(phrase[0]):
        return phrase.span()
    # A word that other words follow is the start of a sentence, unless it is assigned as in a shell.
    is_whole_field = bool(_ENDS_THE_FIELD.match(text, end)) and not found["value"].endswith((",", ")", "."))
    is_whole_field |= found["value"].endswith(",") and value.isalpha() and value.islower() and len(value) >= 8
    is_whole_field |= text[label.end : start] == "=" and text[label.start : label.end].isupper()
    if not _is_secret(value, label.kind, is_firm and is_whole_field):
        return None
    return start, start + len(value)


def _with_the_rest(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the whole of a value that was judged by its start, and any others in the list that it begins."""
    if end - start == _JUDGED_CHARACTERS and (rest := _REST.match(text, end)):
        end = rest.end()
    yield start, end
    if text[max(0, start - 9) : start].rstrip("\\\"'").endswith("["):
        while item := _NEXT_ITEM.match(text, end):
            end = item.end()
            yield item.span("value")


def _is_secret(value: str, kind: Kind, is_firm: bool) -> bool:
    if kind in (Kind.RELATED, Kind.VAGUE):
        return len(value) >= 16 and values.is_random(value) and bool(re.search(r"[A-Za-z0-9]{12}", value))
    if " " in value:
        # A message about a password is no passphrase, and nor is the code between two strings.
        is_phrase = value[0].isalnum() and value.count(" ") < 8 and not values.mentions_a_secret(value)
        return is_firm and kind is Kind.PASSWORD and is_phrase
    if is_firm and (kind is Kind.PASSWORD or (len(value) >= 12 and not value.endswith(("Key", "Token")))):
        return True
    return values.is_no_word(value)


def _without_punctuation(value: str) -> str:
    """Take off what belongs to the sentence or the code around a value."""
    value = value.rstrip(".,;:\\")
    for opening, closing in ("()", "[]", "{}"):
        if opening not in value:
            value = value.rstrip(closing)
    return value
