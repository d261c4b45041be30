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
_SETTINGS = re.compile(r"^(?:(?:sudo|time|env|exec|nohup) |\w+=\S* )+")
_REDIRECTS = re.compile(r"&?[<>]+&?")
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
        first, *rest = self.words(self._last) or [""]
        named = (
            rest[:1] if self.is_command and rest and re.fullmatch(r"[a-z][a-z-]*|\S+\.(?:py|sh|js)", rest[0]) else []
        )
        return " ".join([posixpath.basename(first), *named])

    @property
    def _last(self) -> str:
        """The last of the commands that `&&` joins, without the brackets of a subshell or any settings before it."""
        return _SETTINGS.sub("", self.text.rpartition("&&")[2].strip().removesuffix("; }").strip("({}) "))

    def words(self, part: str | None = None) -> list[str]:
        """Split it as a shell would, and leave out the shell's own marks, which a right answer need not share."""
        lexer = shlex.shlex(self.text if part is None else part, posix=True, punctuation_chars=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        found: list[str] = []
        with contextlib.suppress(ValueError):  # What comes before an unclosed quote still counts.
            for word in lexer:
                found.append(word)
        redirected = {index + 1 for index, word in enumerate(found) if _REDIRECTS.fullmatch(word)}
        return [word for index, word in enumerate(found) if index not in redirected and word.strip("();<>|&{}")]

    @property
    def is_check(self) -> bool:
        """Its exit status must be the check's own, which it is not after a pipe or `|| true`."""
        return self.is_command and bool(_CHECK.fullmatch(self._last)) and not _HIDES_FAILURE.search(self.text)


def action_of(call: Call) -> Action | None:
    """Give None for a call that only looks around, or is too long to be a step."""
    action = as_action(call)
    if not action.is_command:
        return None if _LOOKING_TOOL.search(call.tool) else action
    is_step = action.text and "\n" not in action.text and len(action.text) <= _LONGEST
    return action if is_step and not _LOOKING.fullmatch(action.text) else None


def as_action(call: Call) -> Action:
    arguments: object = call.arguments
    with contextlib.suppress(ValueError, RecursionError):
        arguments = json.loads(call.arguments)
    fields = arguments if isinstance(arguments, dict) else {}
    if _SHELL.fullmatch(call.tool):
        return Action(call, _command(fields.get("command") or fields.get("cmd") or arguments), True)
    target = next((fields[key] for key in ("path", "file_path", "url") if isinstance(fields.get(key), str)), "")
    return Action(call, f"{call.tool} {target}".strip()[:_LONGEST], False)


def _command(given: object) -> str:
    if isinstance(given, list):
        words = list(map(str, given))
        return words[2].strip() if words[1:2] in (["-c"], ["-lc"]) and len(words) == 3 else shlex.join(words)
    return given.strip() if isinstance(given, str) else ""
