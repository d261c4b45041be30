"""The MCP server: skills and memory as tools for any agent. Each call reads git afresh."""

import contextlib
import json
import posixpath
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, TextContent, ToolAnnotations

from budwood.artifacts.skill import is_skill_file
from budwood.base.errors import BudwoodError, InputError
from budwood.base.markdown import code, listed, plain
from budwood.catalog.catalog import Catalog
from budwood.catalog.memory_files import MemoryFile, Target, open_memory, target_of
from budwood.catalog.places import category_of
from budwood.config.settings import read_settings
from budwood.features.writes.agent import Agent
from budwood.features.writes.archive import find_skill
from budwood.features.writes.memory import MemoryFullError
from budwood.features.writes.operations import read_operations
from budwood.features.writes.run import artifact_of
from budwood.features.writes.waiting import Write, staged_writes
from budwood.ledger.store import Ledger
from budwood.repository.git import Repository
from budwood.repository.listing import folders_above, inside
from budwood.repository.tree import Tree

Reply = dict[str, Any]
_INSTRUCTIONS = (
    "Skills are procedures, and memory contains small lasting facts. Read memory and list the skills when a session "
    "begins. Save a procedure once a check or the user has confirmed it, and patch a skill rather than rewrite it."
)


def build_server(folder: Path) -> MCPServer:
    server = MCPServer("budwood", instructions=_INSTRUCTIONS, version=version("budwood"), log_level="WARNING")
    reads = ToolAnnotations(read_only_hint=True)
    agent = Agent()  # A server has one agent.

    @server.tool(annotations=reads)
    def skills_list(category: str | None = None) -> CallToolResult:
        """List each skill's name and description."""
        return _answer(folder, lambda repository: _list(repository, agent, category))

    @server.tool(annotations=reads)
    def skill_view(name: str, file_path: str | None = None) -> CallToolResult:
        """Read a skill's SKILL.md and the names of its other files, or one of those by `file_path`."""
        return _answer(folder, lambda repository: _view(repository, agent, name, file_path))

    @server.tool()
    def skill_manage(
        action: Literal["create", "patch", "edit", "delete", "write_file", "remove_file"] | None = None,
        name: str | None = None,
        content: str | None = None,
        category: str | None = None,
        old_string: str | None = None,
        new_string: str | None = None,
        replace_all: bool = False,
        file_path: str | None = None,
        file_content: str | None = None,
        absorbed_into: str | None = None,
        operations: list[dict[str, Any]] | None = None,
    ) -> CallToolResult:
        """Change a skill. The change may wait for a person's approval; you can read it and build on it meanwhile.

        create, edit: `content` is a whole SKILL.md, with `name` and `description` in its front matter.
        patch: replace `old_string` by `new_string`, in SKILL.md or in `file_path`.
        write_file, remove_file: `file_path` is any file of the skill's. New ones usually go in references/ or scripts/.
        delete: archive the skill. `absorbed_into` names the skill that has taken over its content.
        `operations` is a list of up to 20 such changes, of which all or none are made.
        """
        payload = {"action": action, "name": name, "content": content, "category": category, "operations": operations}
        payload |= {"old_string": old_string, "new_string": new_string, "file_path": file_path}
        payload |= {"file_content": file_content, "absorbed_into": absorbed_into}
        return _answer(folder, lambda repo: _write(repo, agent, "skills", {**payload, "replace_all": replace_all}))

    @server.tool()
    def memory(
        action: Literal["read", "add", "replace", "remove"] | None = None,
        target: Target = "memory",
        content: str | None = None,
        old_text: str | None = None,
        operations: list[dict[str, Any]] | None = None,
    ) -> CallToolResult:
        """Read or change lasting facts: `memory` is about the work, and `user` about the user. Each has a cap.

        add: `content` is the new entry. replace, remove: `old_text` is a part of one entry, and `content` replaces all
        of it. `operations` is a list of such changes, of which all or none are made.
        """
        if action == "read":
            return _answer(folder, lambda repository: _memory(repository, agent, target))
        payload = {
            "action": action,
            "target": target,
            "content": content,
            "old_text": old_text,
            "operations": operations,
        }
        return _answer(
            folder,
            lambda repo: _write(repo, agent, "memory", payload) | {"usage": _memory(repo, agent, target)["usage"]},
        )

    return server


def _answer(folder: Path, work: Callable[[Repository], Reply]) -> CallToolResult:
    """Calls run on threads of their own, so each opens the repository for itself."""
    try:
        with contextlib.closing(Repository(folder)) as repository:
            reply = {"success": True, **work(repository)}
            if paths := _uncommitted(repository):
                reply["note"] = f"Calls read the last commit. Uncommitted changes are left out: {listed(paths, 5)}."
    except BudwoodError as error:
        reply = {"success": False, "error": str(error)} | (
            _entries(error.file) if isinstance(error, MemoryFullError) else {}
        )
    text = TextContent(type="text", text=json.dumps(reply, ensure_ascii=False))
    return CallToolResult(content=[text], structured_content=reply, is_error=not reply["success"])


def _uncommitted(repository: Repository) -> list[str]:
    """List the uncommitted changes to skills and memory. The agent's other work is no news to it."""
    if not (paths := repository.uncommitted()):
        return []
    skills = {posixpath.dirname(path) for path in repository.tree("HEAD").paths if is_skill_file(path)}
    return [
        path
        for path in paths
        if target_of(path)
        or is_skill_file(path)
        or {"skills", "memories"}.intersection(path.split("/"))
        or skills.intersection(folders_above(path))
    ]


def _list(repository: Repository, agent: Agent, category: str | None) -> Reply:
    def rows(tree: Tree, own: list[Write]) -> list[Reply]:
        return [
            {"name": entry.artifact.name, "description": entry.description, "category": category_of(entry)}
            | _awaiting(repository, own, entry.artifact.path)
            for entry in Catalog(tree).entries
            if not category or category_of(entry) == category
        ]

    reply: Reply = {"skills": agent.read(repository, "", rows)}
    if waiting := staged_writes(repository, Ledger(repository)):
        reply["waiting"] = [{"id": write.id, "summary": plain(write.summary, 100)} for write in waiting]
    return reply


def _view(repository: Repository, agent: Agent, name: str, file_path: str | None) -> Reply:
    """Its cases are not among its files, so an agent never sees what it will be measured on."""

    def view(tree: Tree, own: list[Write]) -> Reply:
        entry = find_skill(Catalog(tree), name)
        found = entry.version or entry.usable_version()
        texts = {inside(entry.folder, path): text for path, text in (found.files | found.assets).items()}
        main = inside(entry.folder, found.main)
        if (wanted := (file_path or main).removeprefix("./")) not in texts:
            raise InputError(f"{code(name)} has no text file {code(wanted)}.", f"It has {listed(texts, 50)}.")
        if (path := posixpath.join(entry.folder, wanted)) in tree.paths:
            agent.viewed[path] = tree.read(path)
        reply = {"name": entry.artifact.name, "content": texts[wanted], "linked_files": sorted(texts.keys() - {main})}
        return reply | _awaiting(repository, own, entry.artifact.path)

    return agent.read(repository, name, view)


def _awaiting(repository: Repository, writes: list[Write], path: str) -> Reply:
    """Name the writes that the agent is shown in an artifact, and that no person has approved yet."""
    ids = [write.id for write in writes if artifact_of(repository, write).path == path]
    return {"awaiting_approval": ids} if ids else {}


def _write(repository: Repository, agent: Agent, subsystem: Literal["skills", "memory"], payload: Reply) -> Reply:
    write = agent.write(repository, read_operations(subsystem, payload))
    if write is None:
        return {"staged": False, "message": "It is already so, and nothing was changed."}
    if write.branch is None:
        return {"staged": False, "id": write.id, "commit": write.head, "message": f"Committed: {write.summary}."}
    message = f"Staged: {write.summary}. It takes effect once a person runs `budwood skills approve {write.id}`."
    return {"staged": True, "id": write.id, "message": message}


def _memory(repository: Repository, agent: Agent, target: Target) -> Reply:
    def read(tree: Tree, own: list[Write]) -> Reply:
        file = open_memory(tree, read_settings(tree), target)
        return _entries(file) | _awaiting(repository, own, file.path)

    return agent.read(repository, "", read)


def _entries(file: MemoryFile) -> Reply:
    return {"current_entries": file.memory.texts, "usage": file.usage}
