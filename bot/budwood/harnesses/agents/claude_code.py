"""Claude Code, which speaks Anthropic's Messages."""

from budwood.harnesses.agents.cli import BIN, Cli, Launch, Session, events

_COMMAND = (
    f"{BIN}/claude --print --output-format json --permission-mode bypassPermissions "
    "--disallowed-tools WebFetch,WebSearch"
)


def _launch(session: Session) -> Launch:
    milliseconds = str(session.seconds * 1000)
    variables = {
        "ANTHROPIC_BASE_URL": session.url,
        "ANTHROPIC_AUTH_TOKEN": "budwood",
        "ANTHROPIC_MODEL": session.model,
        "API_TIMEOUT_MS": milliseconds,
        "API_FORCE_IDLE_TIMEOUT": "0",
        "CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS": milliseconds,
        "CLAUDE_STREAM_IDLE_TIMEOUT_MS": milliseconds,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS": "1",
        # That line opens the system prompt and differs for each conversation, so no cache could be shared.
        "CLAUDE_CODE_ATTRIBUTION_HEADER": "0",
    }
    return Launch(f"{_COMMAND} --continue" if session.is_resumed else _COMMAND, variables)


def _reply(output: str) -> str:
    results = [event.get("result") for event in events(output) if event.get("type") == "result"]
    return str(results[-1] or "") if results else ""


CLI = Cli(
    name="claude-code",
    title="Claude Code",
    registry="npm",
    package="@anthropic-ai/claude-code",
    version="2.1.358",
    skills_folder=".claude/skills",
    instructions_file="CLAUDE.md",
    signs=(".claude", ".claude-plugin", "CLAUDE.md"),
    tools=(
        *("Agent", "Bash", "Edit", "Monitor", "NotebookEdit", "Read", "Skill", "Write"),
        *("TaskCreate", "TaskGet", "TaskList", "TaskStop", "TaskUpdate"),
    ),
    prompt_tokens=28_000,
    launch=_launch,
    reply=_reply,
)
