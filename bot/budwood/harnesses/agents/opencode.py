"""OpenCode, which speaks Chat Completions."""

import json

from budwood.harnesses.agents.cli import BIN, Cli, Launch, Session, events

# With a title given, it asks the model for none.
_COMMAND = f"{BIN}/opencode run --pure --format json --auto --title case"
_TURNED_OFF = ("AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "MODELS_FETCH", "SHARE")


def _launch(session: Session) -> Launch:
    milliseconds = session.seconds * 1000
    options = {"timeout": milliseconds, "headerTimeout": milliseconds, "chunkTimeout": milliseconds}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{session.url}/v1", **options},
        "models": {session.model: {}},
    }
    config = {
        "provider": {"budwood": provider},
        "model": f"budwood/{session.model}",
        "permission": {"webfetch": "deny", "websearch": "deny"},
        "snapshot": False,
    }
    variables = {f"OPENCODE_DISABLE_{name}": "1" for name in _TURNED_OFF}
    variables["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    return Launch(f"{_COMMAND} --continue" if session.is_resumed else _COMMAND, variables)


def _reply(output: str) -> str:
    parts: list[str] = []
    for event in events(output):
        match event:
            case {"type": "step_start"}:
                parts = []
            case {"type": "text", "part": {"text": str(said)}}:
                parts.append(said)
    return "\n".join(parts)


CLI = Cli(
    name="opencode",
    title="OpenCode",
    registry="npm",
    package="opencode-ai",
    version="1.19.5",
    skills_folder=".agents/skills",
    instructions_file="AGENTS.md",
    signs=(".opencode", "opencode.json", "opencode.jsonc"),
    tools=("apply_patch", "bash", "edit", "glob", "grep", "read", "skill", "task", "todowrite", "write"),
    prompt_tokens=8_000,
    launch=_launch,
    reply=_reply,
)
