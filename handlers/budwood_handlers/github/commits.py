"""Commits that GitHub makes for budwood. It signs one, and credits the bot, if the request names no author."""

import base64
import contextlib
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

import git

from budwood.base.errors import BudwoodError
from budwood_handlers.github.api import RefusedError

_SUBMODULE = "160000"


class SignedCommits:
    def __init__(self, call: Callable[[str, str, object], Any]) -> None:
        self._call = call

    def copy(self, draft: git.Commit, parents: list[str]) -> str:
        request = {"message": str(draft.message).strip(), "tree": self._send_tree(draft), "parents": parents}
        return str(self._call("POST", "/git/commits", request)["sha"])

    def point(self, branch: str, commit: str, is_new: bool) -> str | None:
        try:
            if is_new:
                self._call("POST", "/git/refs", {"ref": f"refs/heads/{branch}", "sha": commit})
            else:
                self._call("PATCH", f"/git/refs/heads/{quote(branch)}", {"sha": commit, "force": False})
        except RefusedError as error:
            if error.status in (409, 422):
                return error.reason
            raise
        return None

    def _send_tree(self, draft: git.Commit) -> str:
        """A tree's name is the hash of all that it holds, so the same name proves that these are the bytes measured."""
        # Of a merge's parents, the last is the default branch, from which it differs least.
        base = draft.parents[-1].tree.hexsha if draft.parents else None
        if base != draft.tree.hexsha:
            request = {"tree": list(self._entries(draft, base)), **({"base_tree": base} if base else {})}
            if self._call("POST", "/git/trees", request)["sha"] != draft.tree.hexsha:
                raise BudwoodError("GitHub did not store the files as they were sent, so nothing was committed.")
        return draft.tree.hexsha

    def _entries(self, draft: git.Commit, base: str | None) -> Iterator[dict[str, str | None]]:
        sides = (base, draft.tree.hexsha) if base else ("--root", "--no-commit-id", draft.hexsha)
        fields = draft.repo.git.diff_tree("-r", "-z", "--no-renames", *sides).split("\0")[:-1]
        changes = [(*facts.lstrip(":").split(), path) for facts, path in zip(fields[::2], fields[1::2], strict=True)]
        known = {old for _, _, old, _, _, _ in changes}
        # Deletions go first, since a file may take a folder's place.
        for old_mode, mode, _, new, status, path in sorted(changes, key=lambda change: change[4] != "D"):
            if status == "D":
                yield {**_entry(path, old_mode), "sha": None}
            elif new in known or mode == _SUBMODULE:
                yield {**_entry(path, mode), "sha": new}
            else:
                yield {**_entry(path, mode), **self._content(draft.repo.odb.stream(bytes.fromhex(new)).read())}

    def _content(self, data: bytes) -> dict[str, str]:
        """Text goes in the tree's own request, since GitHub rations writes."""
        if data and b"\0" not in data:
            with contextlib.suppress(UnicodeDecodeError):
                return {"content": data.decode()}
        blob = {"content": base64.b64encode(data).decode(), "encoding": "base64"}
        return {"sha": self._call("POST", "/git/blobs", blob)["sha"]}


def _entry(path: str, mode: str) -> dict[str, str]:
    return {"path": path, "mode": mode, "type": "commit" if mode == _SUBMODULE else "blob"}
