"""What a tool call did, as a step of a procedure, and whether it was a check."""

import contextlib
import json
import posixpath
import re
import shlex
from dataclasses import dataclass

from budwood.traces.session import Call

_SHELL = re.compile(r"(?:\w+_)?(?:terminal|bash|shell|exec|command)(?:_\w+)?", re.I)
_LOOKING_TOOL = re.compile(r"read|view|search|glob|grep|list|^ls$|todo|plan|skill|memory|snapshot|think", re.I)
_LOOKING = re.compile(
    r"(?:ls|cat|cd|pwd|echo|printf|find|grep|rg|head|tail|less|which|wc|tree|sleep|whoami|env|true|sed -n"
    r"|git (?:status|diff|log|show))(?![\w-])[^>&;]*|.* (?:--help|-h|--version)"
)
_CHECKER = r"(?:py\.?test|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|mypy|tsc|eslint|shellcheck|cmp|test)"
_LAUNCHER = r"(?:(?:python3?(?: -m)?|uv run|poetry run|npx|bundle exec|bash|sh|node) )*"
_PURPOSE = r"(?:tests?|check|verify|validate|lint|smoke|health\w*)"
_CHECK = re.compile(
    rf"(?:\w+=\S* )*{_LAUNCHER}(?:(?:\S*/)?{_CHECKER}|\S*(?<![a-z]){_PURPOSE}[\w-]*\.(?:sh|py|js)"
    rf"|(?!(?:mkdir|rm|cp|mv|touch|cd|ls|cat|echo|git|chmod) )\S+ (?:run )?(?:--)?{_PURPOSE}(?::\w+)?"
    r"|systemctl is-active|kubectl rollout status|curl(?: \S+)* (?:-[a-zA-Z]*f[a-zA-Z]*|--fail))(?: .*)?"
)
_HIDES_FAILURE = re.compile(r"\||;|&$|--collect-only|--dry-run|--help|--version")
_LONGEST = 300


@dataclass(frozen=True)
class Action:
    call: Call
    text: str
    """A command line, or a tool's name and what it was used on."""
    is_command: bool

    @property
    def head(self) -> str:
        """The program and its subcommand, which stay the same from one use to the next."""
        first, *rest = self.text.rpartition("&&")[2].split() or [""]
        named = (
            rest[:1] if self.is_command and rest and re.fullmatch(r"[a-z][a-z-]*|\S+\.(?:py|sh|js)", rest[0]) else []
        )
        return " ".join([posixpath.basename(first), *named])

    @property
    def is_check(self) -> bool:
        """Its exit status must be the check's own, which it is not after a pipe or `|| true`."""
        last = self.text.rpartition("&&")[2].strip()
        return self.is_command and bool(_CHECK.fullmatch(last)) and not _HIDES_FAILURE.search(self.text)


def action_of(call: Call) -> Action | None:
    """Give None for a call that only looks around, or is too long to be a step."""
    arguments: object = call.arguments
    with contextlib.suppress(ValueError, RecursionError):
        arguments = json.loads(call.arguments)
    fields = arguments if isinstance(arguments, dict) else {}
    if _SHELL.fullmatch(call.tool):
        command = _command(fields.get("command") or fields.get("cmd") or arguments)
        is_step = command and "\n" not in command and len(command) <= _LONGEST and not _LOOKING.fullmatch(command)
        return Action(call, command, True) if is_step else None
    if _LOOKING_TOOL.search(call.tool):
        return None
    target = next((fields[key] for key in ("path", "file_path", "url") if isinstance(fields.get(key), str)), "")
    return Action(call, f"{call.tool} {target}".strip()[:_LONGEST], False)


def _command(given: object) -> str:
    if isinstance(given, list):
        words = list(map(str, given))
        return words[2].strip() if words[1:2] in (["-c"], ["-lc"]) and len(words) == 3 else shlex.join(words)
    return given.strip() if isinstance(given, str) else ""
