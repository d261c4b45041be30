"""Hermes, which speaks Chat Completions."""

import json

from budwood.harnesses.agents.cli import BIN, Cli, Launch, Session

_COMMAND = f'{BIN}/hermes chat --quiet --yolo --query="$(cat)"'
_WAITS = ("API_TIMEOUT", "API_CALL_STALE_TIMEOUT", "STREAM_READ_TIMEOUT", "STREAM_STALE_TIMEOUT")
_CONTEXT_TOKENS = 200_000


def _launch(session: Session) -> Launch:
    model = {"provider": "custom", "default": session.model, "base_url": f"{session.url}/v1", "api_key": "budwood"}
    config = {
        "model": model | {"context_length": _CONTEXT_TOKENS},
        # Each of these would call the model after the reply, for a later session that never comes.
        "auxiliary": {"title_generation": {"enabled": False}},
        "memory": {"nudge_interval": 0},
        "skills": {"creation_nudge_interval": 0},
        "curator": {"enabled": False},
        # This look at the machine's Python has a time limit, so on a busy machine the system prompt would vary.
        "agent": {"environment_probe": False},
        # These would try to download programs.
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},
    }
    return Launch(
        f"{_COMMAND} --continue" if session.is_resumed else _COMMAND,
        {f"HERMES_{name}": str(session.seconds) for name in _WAITS},
        {".hermes/config.yaml": json.dumps(config), ".hermes/.no-bundled-skills": ""},
    )


CLI = Cli(
    name="hermes",
    title="Hermes",
    registry="pip",
    package="hermes-agent",
    version="0.19.0",
    skills_folder="../.hermes/skills",
    instructions_file="AGENTS.md",
    signs=(".hermes", ".hermes.md", "HERMES.md"),
    tools=(
        *("delegate_task", "execute_code", "memory", "patch", "process", "read_file", "search_files"),
        *("skill_manage", "skill_view", "skills_list", "terminal", "todo", "write_file"),
    ),
    prompt_tokens=12_000,
    launch=_launch,
    reply=str.strip,
)
