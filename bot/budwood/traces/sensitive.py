"""What logins, passwords and personal details look like in a trace."""

import ipaddress
import re
from collections.abc import Callable
from typing import NamedTuple

# Results are often JSON, where a token can follow the `n` of an escaped line break.
_START = r"(?:(?<![\w\\])|(?<=\\[nrt])|(?<=\\)(?![nrt]))"
HOME = re.compile(
    r"(?:/(?:home|Users)/|/(?<=:/)users/|\\/(?:home|Users)\\/|\\[Uu]sers\\{1,4})"
    r"(?P<value>(?<=\\)[\w.-]{1,32} [\w.-]{1,32}(?=\\)|\w(?:[\w.-]{0,62}\w)?)"
)
_BASE64 = bytes(ord("x" if re.match(r"[a-z0-9+/]", chr(code)) else " ") for code in range(256))


class Rule(NamedTuple):
    """`may_match` is a quick test of a text in lower case, which spares most texts the slow pattern."""

    may_match: Callable[[str], object]
    pattern: re.Pattern[str]


def _rule(hints: str, pattern: str) -> Rule:
    """Every match contains one of the `hints`, which are separated by bars."""
    words = hints.split("|")
    return Rule(lambda lower: any(map(lower.__contains__, words)), re.compile(pattern))


OTHER_LOGINS = (
    _rule("-home-|-users-", r"[/\\]-(?:home|Users)-(?P<value>\w{1,32})"),
    _rule("user=|name=", r"\b(?:USER|USERNAME|LOGNAME)=(?P<value>\w[\w.-]{0,62})"),
    _rule("uid=", r"uid=\d{1,10}\((?P<value>\w[\w.-]{0,62})\)"),
    Rule(
        re.compile(r"@[\w.-]{1,63}:[~/]").search,
        re.compile(_START + r"(?P<value>\w[\w.-]{0,31})@[\w.-]{1,63}:[~/][^\s$#]{0,200}[$#]"),
    ),
)
# These name a role, not a person, and are ordinary words elsewhere in a trace.
_ROLES = """
    admin agent app build claude codex debian default deploy dev docker email example git guest hermes home linuxbrew
    name node phone public root runner secret shared test ubuntu user username users vscode work you
"""
ROLES = frozenset(_ROLES.split())
# Places that contain a password with no label. A skill under review may show an example there, so these are for traces.
PASSWORDS = [
    _rule(
        "identified |with password|convertto-securestring",
        r"(?i:identified (?:with \w+ )?by|with password|ConvertTo-SecureString(?: -String)?) \\?[\"']"
        r"(?P<value>[^\n\"'\\]{4,200})",
    ),
    _rule(
        "://",
        r"://(?:[^\s/:@]{0,100}:(?P<value>[^\s/@]{1,200})|(?P<token>[\w-]{24,200}))@",
    ),
    _rule(
        "curl |mysql|mariadb|7z |sshpass| login |mongo|sqlcmd|bcp |zip |mosquitto_|ipmitool|redis-cli"
        "|ldap|htpasswd|ssh-keygen|rabbitmqctl|net use|smbclient",
        r"(?:curl [^\n]{0,200}?(?:-u|--user) [\"']?[^\s:]{1,100}:|(?:mysql\w*|mariadb|7z) [^\n]{0,100}?(?<= )-p"
        r"|(?:(?:sshpass|(?:docker|podman|az|oc|cf|registry) login|mongo\w*) [^\n&|;]{0,100}?(?<= )-p"
        r"|(?:sqlcmd|bcp|zip|mosquitto_\w+|ipmitool) [^\n&|;]{0,100}?(?<= )-P|redis-cli [^\n&|;]{0,100}?-a"
        r"|ldap\w+ [^\n&|;]{0,100}?(?<= )-w|htpasswd -\w*b\w* \S{1,100} \S{1,100}"
        r"|ssh-keygen [^\n&|;]{0,100}?(?<= )-[NP]|rabbitmqctl (?:add_user|change_password) \S{1,100}"
        r"|net use [^\n]{0,100}?/user:\S{1,100}) |smbclient [^\n]{0,100}?-U ?[^\s%]{1,100}%)\\?[\"']?"
        r"(?P<value>[^\s\"'\\]{4,200})",
    ),
    _rule(
        "echo ",
        r"echo (?:-n )?\\?[\"']?(?:\w{1,32}:)?(?P<value>[^\s\"'\\]{4,200})\\?[\"']? ?\| ?"
        r"(?:sudo -S|(?:sudo )?chpasswd|[^\n|;&]{0,100}--(?:password-stdin|with-token))",
    ),
    # A user's name and a password, as the arguments of a call or in an address for Go's MySQL driver.
    _rule(
        "auth=|auth =|auth(|login(|authenticate(|credential(|credentials(",
        r"(?:auth ?= ?|[aA]uth|[lL]ogin|[aA]uthenticate|Credentials?)\( ?\\?[\"'][^\"'\n]{1,100}[\"'], ?\\?[\"']"
        r"(?P<value>[^\"'\\\n]{4,200})",
    ),
    _rule(
        "mysql|getconnection|new pdo",
        r"(?:mysqli?_connect|new mysqli|getConnection|new PDO)\((?:\\?[\"'][^\"'\n]{1,200}[\"'], ?){2}\\?[\"']"
        r"(?P<value>[^\"'\\\n]{4,200})",
    ),
    # A line of `.pgpass`.
    _rule(
        ":5432:",
        r":5432:[\w*-]{1,63}:[\w*-]{1,63}:(?P<value>[^\s\"\\]{4,200})",
    ),
    _rule(
        "@tcp(",
        r":(?P<value>[^\s:@\"']{4,200})@tcp\(",
    ),
    _rule(
        "authorization|cookie: ",
        r"(?i:authorization\\?[\"']?: \\?[\"']?(?:basic|token|bearer) |cookie: (?=[\w.-]{1,60}=))"
        r"(?P<value>[^\n\"'\\]{8,4000})",
    ),
    # The body of a key whose header was cut off.
    Rule(
        lambda lower: b"x" * 64 in lower.encode(errors="replace").translate(_BASE64),
        re.compile(
            r"(?:(?<![A-Za-z0-9+/])|(?<=\\n))(?P<value>(?=\S{0,63}\d)(?=\S{0,63}[A-Z])(?=\S{0,63}[a-z])"
            r"[A-Za-z0-9+/]{64,76})(?=\r?\n|\\[rn])"
        ),
    ),
]


def _is_card(value: str) -> bool:
    digits = [int(digit) for digit in reversed(value) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _is_public_address(value: str) -> bool:
    try:
        return ipaddress.ip_address(value).is_global
    except ValueError:
        return False


def _is_email(value: str) -> bool:
    return not value.startswith("git@") and not value.endswith((".png", ".jpg", ".svg", ".service"))


DETAILS: list[tuple[str, re.Pattern[str], Callable[[str], bool]]] = [
    (mask, re.compile(rule), holds)
    for mask, rule, holds in (
        ("[name]", r"(?:Author|Committer|Signed-off-by|Co-[aA]uthored-[bB]y): {1,8}(?P<value>[^<\n]{1,80}) <", bool),
        ("[email]", _START + r"(?P<value>\w[\w.+%'-]{0,63}(?:@|%40)(?:[\w-]{1,63}\.){1,8}[A-Za-z]{2,24})\b", _is_email),
        (
            "[card]",
            _START + r"(?<![.-])(?P<value>[3-6]\d{3}(?:[ -]?\d{4}){3}|3[47]\d\d[ -]?\d{6}[ -]?\d{5})(?![\w-])",
            _is_card,
        ),
        ("[account]", _START + r"(?P<value>[A-Z]{2}\d\d(?: ?[A-Z0-9]{4})(?: ?\d{4}){2,6}(?: ?\d{1,3})?)\b", bool),
        ("[id]", _START + r"(?<!-)(?P<value>\d{3}-\d\d-\d{4})(?![\w-])", bool),
        (
            "[address]",
            _START + r"(?<![.=])(?P<value>\d{1,3}(?:\.\d{1,3}){3}|[23][0-9a-f]{3}(?::[0-9a-f]{0,4}){3,7})(?!\.?\w)",
            _is_public_address,
        ),
        (
            "[phone]",
            _START
            + r"(?<![.-])(?P<value>\+[1-9](?:[ .()-]{0,2}\d){8,14}|(?:1[ -])?(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[ .-]\d{4}"
            r"|0\d{2,4} \d{3,4} ?\d{3,4})(?![\w-])",
            bool,
        ),
        (
            "[phone]",
            r"(?i:phone|mobile|\btel\b|call me)[a-z_ ]{0,12}[\\\"': ]{1,6}(?P<value>\d(?:[ .-]?\d){6,14})\b",
            bool,
        ),
    )
]
