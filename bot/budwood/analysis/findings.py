"""What an analysis finds. Its first five counts are the promised fields of `budwood analyze --json`."""

from typing import Literal

from budwood.base.values import Value

Action = Literal["patch", "evolve", "person", "gap"]
WeaknessKind = Literal["skill", "setup", "tool", "corrections", "habit", "gap", "description", "code", "prompt"]


class KnownSkill(Value):
    """A skill of the repository. One that is bundled, vendored or pinned is not `changeable`."""

    name: str
    description: str = ""
    changeable: bool = True
    since: float | None = None
    """When budwood last changed it. Earlier sessions met another text, so they show no weakness of this one."""


class Finding(Value):
    """Something seen `count` times in `sessions` sessions. `cited` has the first few ids; `example` is redacted."""

    count: int
    sessions: int
    cited: tuple[str, ...]
    example: str = ""


class ToolUse(Finding):
    """Calls to one tool. Sessions in which it failed are the ones cited, if there are any."""

    tool: str
    succeeded: int
    failed: int
    rejected: int
    success: float | None


class SkillOutcome(Finding):
    """Sessions that loaded one skill. One that met only setup problems is `blocked`, and is left out of `success`.

    In an `unseen` one, the user replied in words that the rules cannot judge and no model has read. If there is any,
    `success` is not known.
    """

    skill: str
    known: bool
    succeeded: int
    failed: int
    blocked: int
    unseen: int
    corrections: int
    success: float | None


class ErrorGroup(Finding):
    tool: str
    cause: str
    setup: bool


class RetryLoop(Finding):
    tool: str
    longest: int


class CorrectionGroup(Finding):
    kind: str


class Grouped(Finding):
    """Where a model has grouped the episodes, their `group`'s key and the model's words, which come from traces."""

    group: str = ""
    summary: str = ""
    advice: str = ""


class MissingSkill(Grouped):
    key: str


class Weakness(Grouped):
    """Something to act on. `key` names it from one analysis to the next, and contains no text from a trace.

    `subject` is the artifact or tool, and `cause` is the commonest error cause or kind of correction.
    """

    key: str
    kind: WeaknessKind
    action: Action
    subject: str = ""
    cause: str = ""
    since: float | None = None
    """When the skill was last changed, if only later sessions count."""


class Analysis(Value):
    """`success` is None when no call has an outcome. `source_ids` has the agent's own id for each hashed one."""

    sessions: int
    tool_calls: int
    failed_tool_calls: int
    rejected_tool_calls: int
    corrections: int
    setup_faults: int
    success: float | None
    days: float | None
    undated_sessions: int
    skills_known: bool
    refined_turns: int
    refined_gaps: int
    read_sessions: int
    unread_sessions: int
    """Those worth a model's reading that it has not read to their end."""
    weaknesses: tuple[Weakness, ...]
    tools: tuple[ToolUse, ...]
    skills: tuple[SkillOutcome, ...]
    errors: tuple[ErrorGroup, ...]
    retry_loops: tuple[RetryLoop, ...]
    correction_kinds: tuple[CorrectionGroup, ...]
    gaps: tuple[MissingSkill, ...]
    unused_skills: tuple[str, ...]
    source_ids: dict[str, str]
