"""Calls one `python` assertion as promptfoo would. It is copied into the sandbox's shell, and imports no budwood."""

import dataclasses
import inspect
import json
import math
import os
import runpy
import shutil
import sys
from pathlib import Path
from typing import Any

_CRASHED = 70


def _stop(reason: str, status: int = 1) -> None:
    """End in a way that the code cannot catch, and so turn into a fail."""
    print(reason, file=sys.stderr, flush=True)
    os._exit(status)


def _watch_programs(event: str, details: tuple[Any, ...]) -> None:
    if event == "subprocess.Popen" and os.sep not in (name := os.fsdecode(details[0])) and not shutil.which(name):
        _stop(f"It needs a missing program: {name}")


class Watched(dict[str, Any]):
    """Ends the program when it is asked for something that promptfoo would have, and we have not."""

    def __init__(self, fields: dict[str, Any], absent: list[str]) -> None:
        super().__init__(fields)
        self.absent = absent

    def __contains__(self, key: object) -> bool:
        if key in self.absent:
            _stop(f"It needs `{key}` from its context, which budwood does not have.")
        return super().__contains__(key)

    def __missing__(self, key: str) -> Any:
        self.__contains__(key)
        raise KeyError(key)

    def get(self, key: str, default: Any = None) -> Any:
        return super().get(key) if key in self else default


def _function(job: dict[str, Any]) -> Any:
    if job["file"]:
        path = Path(job["file"]).resolve()
        sys.path.insert(0, str(path.parent))
        first, *rest = (job["function"] or "get_assert").split(".")
        found = runpy.run_path(str(path))[first]
        for name in rest:
            found = getattr(found, name)
        return found
    lines = job["code"].split("\n") if "\n" in job["code"] else [f"return {job['code']}"]
    scope: dict[str, Any] = {"json": json, "math": math}
    exec("def main(output, context):\n" + "".join(f"    {line}\n" for line in lines), scope)
    return scope["main"]


def _plain(value: Any) -> Any:
    return dataclasses.asdict(value) if dataclasses.is_dataclass(value) and not isinstance(value, type) else vars(value)


def main(folder: Path) -> None:
    job = json.loads((folder / "job.json").read_text(encoding="utf-8"))
    context, absent = job["context"], job["absent"]
    context |= {key: Watched(context[key], absent[key]) for key in ("vars", "providerResponse")}
    sys.addaudithook(_watch_programs)
    check = _function(job)
    try:
        result = check(job["output"], Watched(context, absent["context"]))
        if inspect.iscoroutine(result):
            import asyncio  # It is slow to import, and few checks need it.

            result = asyncio.run(result)
        text = json.dumps(result, default=_plain)
    except (ImportError, OSError, MemoryError):  # The sandbox lacks something, which is no fault of the reply.
        raise
    except Exception as error:
        _stop(f"{type(error).__name__}: {error}", _CRASHED)
    (folder / "result.json").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
