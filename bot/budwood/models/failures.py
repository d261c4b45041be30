"""What a failed call means. The HTTP status decides, and the wording only tells one bad request from another.

DSPy's own classes go by the wording first: to it, a 429 that mentions tokens and a limit is an overflow.
"""

import re
from collections.abc import Collection
from typing import Literal

from dspy import lm15

Failure = Literal["throttled", "passing", "overflow", "refused", "fatal"]
"""In order: wait for as long as that helps; try again; the prompt is too long; this request is bad; all are."""

_PASSING = (408, 409, 425, 499)
_NO_ACCESS = (401, 402, 403, 404, 405, 407)
_NOT_IMPLEMENTED = 501
_OVERFLOW = re.compile(
    r"(?:prompt|input) is too long|input token count.{0,40}exceeds|context[ _](?:size|length|window|limit)"
    r"|maximum (?:model|prompt) length|reduce the length of the messages",
    re.I,
)
_REPLY_LIMIT = re.compile(r"max_?(?:new_|completion_|output_?)?tokens|in the (?:completion|output)|output tokens", re.I)
_TOO_MUCH = re.compile(r"too (?:large|big|high)|exceed|at most|less than|maximum|range|context| > |<=", re.I)
_NO_CREDIT = re.compile(r"credit balance|API usage limits", re.I)
_SPELLINGS = {
    "temperature": r"temperature",
    "max_completion_tokens": r"max_completion_tokens",
    "max_tokens": r"max_tokens",
    "cache": r"cache_control|prompt_cache",
    "reasoning": r"reasoning|effort|thinking[ _]?(?:level|budget|config)|support thinking|thinking is not",
}


def sort(error: Exception) -> Failure:
    status = getattr(error, "status", None) or 0
    if status == 429:
        # OpenAI gives this status, with a code of its own, to an account that has no money left.
        return "fatal" if isinstance(error, lm15.BillingError) else "throttled"
    if status in _PASSING or (status >= 500 and status != _NOT_IMPLEMENTED):
        return "passing"
    if status in _NO_ACCESS:
        return "refused" if status == 403 and "flagged" in str(error) else "fatal"
    unusable = (lm15.AuthError, lm15.BillingError, lm15.UnsupportedModelError, lm15.ConfigurationError, ImportError)
    if isinstance(error, unusable) or _NO_CREDIT.search(_message(error)):
        return "fatal"
    provider_code = getattr(error, "provider_code", None) or ""
    if status < 400 and provider_code.startswith("MALFORMED"):  # Gemini's word for a reply that it could not read.
        return "passing"
    if status >= 400 or isinstance(error, lm15.InvalidRequestError | lm15.CapabilityError):
        is_too_long = provider_code == "context_length_exceeded"
        return "overflow" if is_too_long or _OVERFLOW.search(_message(error)) else "refused"
    # What is left came with no status or with 200: a cut connection, a garbled body, a gateway's page.
    return "throttled" if isinstance(error, lm15.RateLimitError) else "passing"


def wants_shorter_reply(error: Exception) -> bool:
    """Tell whether a bad request blames the reply's token limit, which is our doing."""
    return bool(_REPLY_LIMIT.search(_message(error)) and _TOO_MUCH.search(_message(error)))


def blamed_option(error: Exception, sent: Collection[str]) -> str | None:
    """Name the option to leave out of a refused request. A server may refuse a schema without saying so."""
    named = (name for name, spelling in _SPELLINGS.items() if re.search(spelling, _message(error), re.I))
    return next((name for name in (*named, "response_format") if name in sent), None)


def _message(error: Exception) -> str:
    return str(getattr(error, "message", "") or error)
