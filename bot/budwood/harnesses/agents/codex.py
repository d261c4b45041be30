"""Codex, which speaks OpenAI's Responses."""

import json

from budwood.harnesses.agents.cli import BIN, Cli, Launch, Session, events

_OPTIONS = "--json --skip-git-repo-check --dangerously-bypass-approvals-and-sandbox"
_CONFIG = """\
model = {model}
model_provider = "budwood"
web_search = "disabled"
check_for_update_on_startup = false

[analytics]
enabled = false

[features]
apps = false
plugins = false

[model_providers.budwood]
name = "budwood"
base_url = "{url}/v1"
wire_api = "responses"
stream_idle_timeout_ms = {seconds}000
"""


def _launch(session: Session) -> Launch:
    config = _CONFIG.format(model=json.dumps(session.model), url=session.url, seconds=session.seconds)
    verb = "exec resume --last" if session.is_resumed else "exec"
    return Launch(f"{BIN}/codex {verb} {_OPTIONS} -", files={".codex/config.toml": config})


def _reply(output: str) -> str:
    text = ""
    for event in events(output):
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(said)}}:
                text = said
    return text


CLI = Cli(
    name="codex",
    title="Codex",
    registry="npm",
    package="@openai/codex",
    version="0.177.3",
    skills_folder=".agents/skills",
    instructions_file="AGENTS.md",
    signs=(".codex", ".codex-plugin", ".agents"),
    tools=("apply_patch", "exec", "exec_command", "view_image", "wait", "write_stdin"),
    prompt_tokens=10_000,
    launch=_launch,
    reply=_reply,
)
