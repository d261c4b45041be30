"""One assertion's code, run once in a shell of the sandbox. It is unmeasured if the sandbox lacks what it needs."""

import contextlib
import json
import re
from pathlib import Path
from typing import Any

from budwood.base.secrets.scan import mask_secrets
from budwood.cases import scripts
from budwood.cases.actions import Scene
from budwood.cases.model import Assertion, Case, Grade
from budwood.harnesses.workspace import Workspace, fresh_shell, put
from budwood.sandbox.shell import Shell, ShellEndedError

SECONDS = 30
_RESULT_CHARACTERS = 200_000
_NOT_FOUND = 127
_CRASHED = 70
"""The status with which both runners end when the code raises an error on the reply."""
_RUNNERS = {"python": ("python3 -I", "call.py"), "javascript": ("node", "call.cjs")}
_IS_MODULE = re.compile(r"^\s*(?:export\s|import\s.*\bfrom\s)", re.M)
# What promptfoo's providers can add to the context. Code that asks for one of these is not checking the reply.
_ABSENT = {
    "context": ["metadata", "trace", "provider", "logProbs"],
    "providerResponse": ["metadata", "raw", "tokenUsage", "cost", "latencyMs", "sessionId", "finishReason"],
}


def run_script(assertion: Assertion, case: Case, reply: str, scene: Scene | None) -> Grade:
    """A case that has a shell lends it, since in some sandboxes only one can be open at a time."""
    try:
        with contextlib.nullcontext(scene.shell) if isinstance(scene, Workspace) else fresh_shell() as shell:
            return _run(shell, assertion, case, reply)
    except (OSError, ShellEndedError) as error:
        return Grade(None, f"It could not be run: {error}.")


def _run(shell: Shell, assertion: Assertion, case: Case, reply: str) -> Grade:
    script, language = scripts.script_of(assertion), scripts.language_of(assertion)
    (program, runner), folder = _RUNNERS[language], f"{shell.root}/.assertion"
    context: dict[str, Any] = {
        "prompt": case.prompt,
        "vars": script.test.get("vars", {}),
        "test": script.test,
        "providerResponse": {"output": reply},
    }
    if script.config is not None:
        context["config"] = script.config
    job = script.model_dump(include={"code", "file", "function"})
    job |= {"output": reply, "context": context, "absent": _ABSENT | {"vars": script.absent_vars}}
    is_module = script.file.endswith(".js") and _IS_MODULE.search(script.files[script.file])
    files = {
        "repository/package.json": json.dumps({"type": "module" if is_module else "commonjs"}),
        **{f"repository/{path}": text for path, text in script.files.items()},
        runner: Path(__file__).with_name(runner).read_text(encoding="utf-8"),
        "job.json": json.dumps(job),
        "result.json": "",
    }
    for path, text in files.items():
        put(shell, f"{folder}/{path}", text, is_executable=False)
    status, output = shell.run(f'cd "$CHECK/repository" && {program} ../{runner} "$CHECK"', SECONDS, CHECK=folder)
    result = shell.ask("read", f"{folder}/result.json", 0, _RESULT_CHARACTERS)
    shell.run('rm -rf "$CHECK"', SECONDS, CHECK=folder)  # The agent may have another turn.
    if status is None:
        return Grade(None, f"It had not finished after {SECONDS} seconds.")
    if status == _NOT_FOUND:
        return Grade(None, f"The sandbox has no `{program.split()[0]}`. Build its image again with `budwood image`.")
    if status == 0:
        with contextlib.suppress(ValueError, RecursionError):
            return scripts.grade_of(assertion, json.loads(result))
    said = mask_secrets(output).strip()[-300:]
    if status == _CRASHED:
        return Grade(False, f"It raised an error: {said}", has_crashed=True)
    return Grade(None, f"It ended with no result: {said}")
