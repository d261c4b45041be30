"""Why a call failed. A setup problem lies in the machine or the account, so no edit to a skill can fix it."""

import re
from functools import lru_cache

from budwood.traces.session import Call

_HTTP = r"(?:^|http\S{0,5} |status\W{0,3}|code\W{0,3}|error\W{0,3})"
_SETUP = {
    "credentials": r"unauthori[sz]ed|unauthenticated|authentication (?:fail|error|required)|authenticationerror"
    r"|bad credentials|not (?:logged in|authenticated)|login required|permission denied \(publickey|expiredtoken"
    r"|(?:invalid|incorrect|expired|missing|revoked|no)[ _](?:\w{1,20}[ _-]){0,2}(?:api[ _-]?key|credentials?)"
    r"|(?:invalid|missing|revoked)[ _](?:access|auth|bearer|api)[ _]token|expired[ _](?:\w{1,10} )?(?:key|token)"
    r"|(?:key|token|credentials?|session|certificate)\b[^.\n]{0,60}(?:expired|revoked)|(?:key|token)_expired"
    r"|(?:api[ _-]?key|_token|_secret|credentials?)\b[^.\n]{0,40}"
    rf"(?:not set|not found|missing|invalid|required|not valid)|{_HTTP}401\b",
    "quota": rf"rate.?limit|too many requests|quota|insufficient.credit|credit balance|{_HTTP}(?:402|429)\b",
    "not_installed": r"command not found|not installed|no module named|is not recognized as|executable doesn't exist"
    r"|executable (?:file )?not found|cannot find module '[^./]|sh: \d+: \S+ not found|not configured"
    r"|not found in \$?path|playwright install|exit(?:ed with)?[ _]code\W{1,3}127\b",
    "network": r"connection (?:refused|reset|error|timed out)|connectionerror|could not resolve host|bad gateway"
    r"|econn(?:refused|reset)|\benotfound|name resolution|name or service not known|network is unreachable"
    r"|service unavailable|(?:cannot|could not|couldn't|failed to|unable to) connect|certificate.verify"
    rf"|{_HTTP}50[234]\b",
    "permission": r"permission denied|operation not permitted|access (?:is )?denied|eacces|forbidden|requires approval"
    rf"|requested permissions|read-only file system|no new privileges|^blocked:|^sudo:|{_HTTP}403\b",
    "resources": r"no space left|out of memory|cannot allocate memory|too many open files",
}
# The agent's own harness refuses these calls, and says in the same breath how to make them. Its advice can name any
# other cause, so these are tried first.
_HARNESS = {
    "harness_rule": r"has not been read|modified since (?:it was )?(?:last )?read|must (?:first )?read (?:the )?file"
    r"|^blocked: (?:standalone )?sleep|exceeds maximum allowed (?:tokens|size)|no changes to make"
    r"|found \d+ matches of the string|in plan mode",
}
_OTHERS = {
    "unknown_skill": r"unknown skill|skill \S+ (?:not found|is not a)",
    "edit_mismatch": r"string to replace|old_string|patch (?:does not apply|failed)|\bhunk|expected lines",
    "wrong_path": r"no such file|does not exist|file not found|filenotfound|enoent|cannot find the (?:path|file)"
    r"|a directory",
    "wrong_arguments": r"(?:unknown|unrecognized|invalid|unexpected|missing|required) (?:\w+ )?"
    r"(?:option|flag|argument|parameter|command|choice)|usage:|validationerror",
    "syntax": r"syntax ?error|parse error|unexpected token|indentationerror",
    "timeout": r"timed out|timeout",
    "failed_check": r"assert|\d failed|tests? failed|^fail(?:ed)?\b(?! to)",
}
_PATTERNS = [(cause, re.compile(rule)) for cause, rule in (_HARNESS | _SETUP | _OTHERS).items()]
# Line numbers, ids and paths vary from one failure to the next, and a file called quota.py is no cause.
_VARYING = re.compile(r"(?<![\w./\\-])(?!http)[\w.-]*[/\\][\w./\\-]+|\d{4,}")
_FAILED_TEST = re.compile(r"(?:e +)?assert|failed \S+::|--- fail|(?:\S+ )?(?:\((?:pass|fail)\)|[✓✔✗✕●]|(?:not )?ok \d)")
_COMMAND = r'(?:^|"(?:command|cmd)": ?"|[;&(] ?|-- )'
_RUNS_A_CHECK = re.compile(
    rf"{_COMMAND}(?:[\w./-]+ (?:run |exec |-m )?)?(?:\S*/)?(?:py\.?test|unittest|tox|jest|vitest|mocha|rspec"
    r'|phpunit|mypy|tsc|eslint|ruff|clippy|vet|(?:test|lint|typecheck|check|verify|build)(?::[\w:-]+)?)(?:[ ")]|$)'
)
_LOOKS_AROUND = re.compile(rf"{_COMMAND}(?:ls|cat|find|grep|rg|which|head|tail|stat|diff) ")
_LOOKING_TOOLS = frozenset({"Read", "Glob", "Grep", "LS"})
_PARTICULARS = re.compile(r"'[^']*'|\"[^\"]*\"|`[^`]*`|(?<!\S)\S*[\d/\\@]\S*")

SETUP_CAUSES = frozenset(_SETUP)
ROUTINE_CAUSES = frozenset({"failed_check", "harness_rule"})
"""These are part of ordinary work. They are counted, and are nobody's weakness."""


def cause_of_call(call: Call) -> tuple[str, str]:
    """What a test or linter prints is about the code that it checks, whatever words it has."""
    cause, signature = cause_of(call.error)
    if cause in ("other", "syntax", "timeout") and _RUNS_A_CHECK.search(call.arguments[:300]):
        return "failed_check", ""
    return cause, signature


def is_routine(call: Call, cause: str) -> bool:
    """With no skill to have named the path, looking for something that is not there is ordinary work too.

    So is an edit that misses its text: the agent reads the file again, and no person could prevent it.
    """
    if cause in ("wrong_path", "other") and (call.tool in _LOOKING_TOOLS or _LOOKS_AROUND.search(call.arguments[:300])):
        return True
    return cause in ROUTINE_CAUSES or cause == "edit_mismatch"


def cause_of(error: str) -> tuple[str, str]:
    """Name the cause. For `other`, also give the message without its names and numbers, so that like ones group."""
    return _classify(_VARYING.sub("/", error.lower()))


@lru_cache(maxsize=4096)
def _classify(text: str) -> tuple[str, str]:
    # A test about a 401 is not an expired key.
    if _FAILED_TEST.match(text):
        return "failed_check", ""
    for cause, pattern in _PATTERNS:
        if pattern.search(text):
            return cause, ""
    return "other", _PARTICULARS.sub("_", text)[:100]
