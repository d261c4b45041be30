"""Finding and masking secrets in text, offline, by detect-secrets' rules, our own token shapes, and labels."""

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from budwood.base.secrets.labelled import labelled_spans

MASK = "[secret]"

# In JSON, a token at the start of a line follows the `n` of an escaped line break.
_START = r"(?:\b|(?<=\\[nrt]))"
# What stands between a name and its value. It never gives back a space, so a long run of them is read once.
_IS = r"""["']?\]?(?: *+(?::=|=>|::|=|:) *+| ++)["']?"""
_KEY_IS = rf"[_-]?(?:api)?[_-]?(?:key|pwd?|pass(?:word)?|token){_IS}"
_OWN_SHAPES = {
    "Private Key": r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----[\w\s+/=:,\\-]{0,8000}",
    "Model API Key": _START + r"(?:sk-(?=[\w-]{0,200}\d)[\w-]{20,}|AIza[\w-]{35}|(?:hf_|gsk_|xai-)[A-Za-z0-9]{30,})",
    "Service Token": _START + r"(?:sk_test_|whsec_|dckr_pat_|glpat-|ya29\.|hvs\.)(?=[\w-]{0,200}\d)[\w-]{20,}",
    "Chat Token": r"(?P<value>(?:\d{8,10}:AA|(?<=/api/webhooks/)\d{15,22}/)[\w-]{30,})",
    "GitHub Token": _START + r"(?:github_pat_\w{30,}|gh[pousr]_[\w.-]{30,})",
    "Upload Token": r"budwood_\d{1,20}_[0-9a-f]{48}",
    "Bearer Token": _START + r"Bearer +(?P<value>(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{24,}=*)",
    "JSON Web Token": r"(?P<value>eyJ(?:(?!eyJ)[\w=-])++(?:eyJ(?:(?!eyJ)[\w=-])++){0,4}+\.[\w=-]++(?:\.[\w+/=-]++)?)",
    "NPM Token": r":_authToken=\s*+(?P<value>npm_\S+|[A-Fa-f0-9-]{36})|npm_[A-Za-z0-9]{36}",
    "OpenAI Token": r"[\w-]{20}T3BlbkFJ[\w-]{20,}",
    "Cloudant Credentials": rf"(?i)\bcl(?:ou(?:dant)?)?{_KEY_IS}(?P<value>[0-9a-f]{{64}}|[a-z]{{24}})",
    "IBM Cloud IAM Key": rf"(?i)(?<!\w)(?:ibm[_-]?)?(?:cloud[_-]?)?(?:iam)?{_KEY_IS}(?P<value>[a-z0-9_-]{{44}})"
    r"(?![a-z0-9_-])",
    "IBM COS HMAC Credentials": rf"(?i)(?<!\w)(?:(?:ibm)?[_-]?cos[_-]?(?:hmac)?)?[_-]?secret[_-]?(?:access)?[_-]?key"
    rf"{_IS}(?P<value>[a-f0-9]{{48}})(?![a-f0-9])",
    "SoftLayer Credentials": rf"(?i)(?:\b(?:softlayer|sl){_KEY_IS}|://api\.softlayer\.com/soap/v3(?:\.1)?/)"
    r"(?P<value>[a-z0-9]{64})",
}
# An address is no secret. For the others, our rule above takes the whole secret, in time that grows only with the
# text. Cloudant's passwords in a URL are found as Basic Auth.
_UNUSED_DETECTORS = {
    *("IPPublicDetector", "PrivateKeyDetector", "JwtTokenDetector", "NpmDetector", "OpenAIDetector"),
    *("CloudantDetector", "IbmCloudIamDetector", "IbmCosHmacDetector", "SoftlayerDetector"),
}
# These rules take most of the time, and each needs a long word. They are run only on the text around such words.
_SLOW_KINDS = ("Cloudant", "IBM", "SoftLayer", "Mailchimp", "OpenAI")
_LONG_WORD = re.compile(r"(?<![\w-])[\w-]{24,}")
_AROUND_CHARACTERS = 200
_MOST_TRACED = 200
_PLACEHOLDER = re.compile(r"[$<{*]|(?i:xxxx|:pass(?:word)?@|your[_-])")


@dataclass(frozen=True)
class Secret:
    kind: str
    value: str


def find_secrets(text: str) -> list[Secret]:
    """List what looks like a credential. Placeholders such as `${TOKEN}` are not."""
    return [Secret(kind, text[start:end]) for start, end, kind in _spans(text)]


def mask_secrets(text: str) -> str:
    """Mask every secret where it is found, and the first few hundred wherever else they stand."""
    spans = sorted((start, end) for start, end, _ in _spans(text))
    masked = _mask_spans(text, spans)
    values = list(dict.fromkeys(text[start:end] for start, end in spans))[:_MOST_TRACED]
    for value in sorted(values, key=len, reverse=True):
        masked = masked.replace(value, MASK)
    return masked


def mask_passwords(text: str) -> str:
    """Also mask a labelled value that could be an example. This is for what people say and do, not for artifacts."""
    text = mask_secrets(text)
    return _mask_spans(text, labelled_spans(text, only_random=False))


def _mask_spans(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """Mask the spans, which may overlap."""
    parts, at = [], 0
    for start, end in sorted(spans):
        if start >= at:
            parts += [text[at:start], MASK]
        at = max(at, end)
    return "".join(parts) + text[at:]


def _spans(text: str) -> Iterator[tuple[int, int, str]]:
    # A skill or a case may show `password: hunter2`, and masking that would change what is measured.
    for start, end in labelled_spans(text, only_random=True):
        yield start, end, "Assigned Secret"
    near_long_words = _around_long_words(text)
    for kind, pattern in _rules():
        stretches = near_long_words if kind.startswith(_SLOW_KINDS) else [(0, len(text))]
        for match in (match for stretch in stretches for match in pattern.finditer(text, *stretch)):
            group = "value" if match.groupdict().get("value") else 0
            value = match[group].strip()
            if not _PLACEHOLDER.search(value):
                start = text.index(value, match.start(group))
                yield start, start + len(value), kind


def _around_long_words(text: str) -> list[tuple[int, int]]:
    stretches: list[tuple[int, int]] = []
    for word in _LONG_WORD.finditer(text):
        start = max(0, word.start() - _AROUND_CHARACTERS)
        if stretches and start <= stretches[-1][1]:
            start = stretches.pop()[0]
        stretches.append((start, word.end() + _AROUND_CHARACTERS))
    return stretches


@functools.cache
def _rules() -> list[tuple[str, re.Pattern[str]]]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins.base import RegexBasedDetector

    rules = [(kind, re.compile(shape)) for kind, shape in _OWN_SHAPES.items()]
    detectors: dict[str, type] = get_mapping_from_secret_type_to_class()
    for kind, detector in detectors.items():
        if issubclass(detector, RegexBasedDetector) and detector.__name__ not in _UNUSED_DETECTORS:
            rules += [(kind, rule) for rule in detector().denylist]
    return rules
