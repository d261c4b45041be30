"""The gates for code, on a skill's scripts."""

import ast

from budwood.artifacts.changes import changed_files
from budwood.artifacts.model import Version
from budwood.base.markdown import code
from budwood.gates.finding import Finding, finding_of
from budwood.gates.text import SizeLimits
from budwood.harnesses.rules import rules_of
from budwood.kinds.python_source import last_name, parse


def is_script(path: str) -> bool:
    """The gates for code read only Python."""
    return path.endswith(".py")


def prose_of(version: Version) -> Version:
    return version.model_copy(update={"files": {p: text for p, text in version.files.items() if not is_script(p)}})


def check_scripts(before: Version, after: Version, limits: SizeLimits) -> list[Finding]:
    """Run the gates for code on each changed script among the `files`."""
    findings = []
    for path, old, new in changed_files(before, after):
        if not is_script(path):
            continue
        had, has = (Version(kind="code", main=path, files={path: text}) for text in (old, new))
        for found in rules_of("code").check(had, has, limits):
            if found.gate == "interface" and (lost := sorted(_options(old) - _options(new))):
                found = finding_of("interface", [f"The argument {code(name)} is removed." for name in lost], "")
            if found.outcome == "fail" or found.gate in ("interface", "safety checks"):
                findings.append(found.model_copy(update={"reason": f"{code(path)}: {found.reason}"}))
    return findings


def _options(text: str) -> set[str]:
    """Give the names of the arguments on its command line, which is how an agent calls a script."""
    calls = [node for node in ast.walk(parse(text)) if isinstance(node, ast.Call)]
    declared = [call for call in calls if last_name(call) in ("add_argument", "add_parser", "option", "argument")]
    return {str(name.value) for call in declared for name in call.args if isinstance(name, ast.Constant)}
