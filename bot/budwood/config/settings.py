"""A repository's own settings. They can lower the operator's budget, and never name an endpoint or a key."""

import difflib
import zoneinfo
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from budwood.base.errors import InputError, describe_invalid
from budwood.base.markdown import code, listed
from budwood.base.values import Value
from budwood.repository.documents import line_in_yaml, parse_yaml
from budwood.repository.listing import resolve
from budwood.repository.tree import Tree, read_text

PATHS = (".github/budwood.yml", ".github/budwood.yaml")
_MAX_BYTES = 100_000


class _Blame(ValueError):
    """An error in a section that one of its names is to blame for."""

    def __init__(self, name: object, message: str) -> None:
        super().__init__(message)
        self.name = str(name)


class Section(Value):
    """A group of settings, in which a misspelt name is an error and an empty value means the default."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _name_the_unknown(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                near = difflib.get_close_matches(str(key).lower(), cls.model_fields, n=1)
                advice = f"did you mean {code(near[0])}" if near else f"there are {listed(cls.model_fields, 30)}"
                raise _Blame(key, f"{code(key)} is not a setting ({advice})")
        return {key: value for key, value in given.items() if value is not None}


class BudgetSettings(Section):
    rollouts: PositiveInt | None = None
    tokens: PositiveInt | None = None
    usd: PositiveFloat | None = None
    minutes: PositiveFloat | None = None
    monthly_usd: float | None = Field(None, ge=0)


class SkillSettings(Section):
    write_approval: bool = True
    pinned: tuple[str, ...] = ()


class DojoSettings(Section):
    auto: bool = True
    timezone: str = "UTC"
    days: int = Field(30, ge=1, le=3650)
    min_sessions: int = Field(3, ge=2)
    run_on_upload: bool = False
    refine: bool = True

    @field_validator("timezone")
    @classmethod
    def _spell_the_zone(cls, given: str) -> str:
        zones = {zone.casefold(): zone for zone in zoneinfo.available_timezones()}
        if given.casefold() not in zones:
            raise ValueError(f"{code(given)} is not a time zone's name, such as `Europe/Berlin`")
        return zones[given.casefold()]


class TraceSettings(Section):
    folder: str | None = None
    days: PositiveInt | None = None
    quote_publicly: bool = False

    @field_validator("folder")
    @classmethod
    def _as_git_spells_it(cls, folder: str) -> str:
        parts = [part for part in folder.replace("\\", "/").split("/") if part not in ("", ".")]
        if not parts or ".." in parts:
            raise ValueError("name a folder inside the repository, such as `traces`")
        return "/".join(parts)


def _one_or_more(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


Names = Annotated[tuple[str, ...], BeforeValidator(_one_or_more)]


class ToolSettings(Section):
    files: Names = ()
    calling: Literal["auto", "menu"] = "auto"


class PromptSettings(Section):
    files: Names = ()
    identity: Names = ()


class CodeSettings(Section):
    files: Names = ()
    attempts: int = Field(6, ge=1, le=50)


class LearnSettings(Section):
    cases: int = Field(10, ge=1, le=100)


class MemorySettings(Section):
    folder: str | None = None
    notes: str | None = None
    memory_char_limit: PositiveInt | None = None
    user_char_limit: PositiveInt | None = None
    write_approval: bool | None = None
    daily_dream: bool = True

    @field_validator("folder", "notes")
    @classmethod
    def _inside_the_repository(cls, folder: str) -> str:
        if (path := resolve("", folder)) is None:
            raise ValueError("name a folder inside the repository, such as `memories`")
        return path


class CuratorSettings(Section):
    weekly: bool = True
    archive_after_days: int = Field(30, ge=1, le=3650)


class Settings(Section):
    model: str | None = None
    reflection_model: str | None = None
    judge_model: str | None = None
    budget: BudgetSettings = BudgetSettings()
    skills: SkillSettings = SkillSettings()
    dojo: DojoSettings = DojoSettings()
    traces: TraceSettings = TraceSettings()
    tools: ToolSettings = ToolSettings()
    prompts: PromptSettings = PromptSettings()
    code: CodeSettings = CodeSettings()
    learn: LearnSettings = LearnSettings()
    memory: MemorySettings = MemorySettings()
    curator: CuratorSettings = CuratorSettings()
    revert: Literal["merge", "open"] = "merge"
    weekly_recheck: bool = True
    dashboard: bool = True
    repeats: int = Field(2, ge=1, le=10)
    no_skill_cases: int = Field(20, ge=0)
    max_neighbours: int = Field(5, ge=0)
    neighbour_cases: int = Field(40, ge=1)
    max_neighbour_slowdown: float = Field(0.25, ge=0)
    min_cases: int = Field(30, ge=0, le=500)
    test_command: str | None = None
    test_timeout_seconds: int = Field(300, ge=1, le=3600)
    benchmarks: dict[str, Annotated[str, Field(pattern=r"\S")]] = Field({}, max_length=20)
    image: str | None = None
    harness: Literal["auto", "chat", "agent", "command", "claude-code", "codex", "opencode", "hermes"] = "auto"
    max_steps: int = Field(30, ge=1, le=500)
    tool_timeout_seconds: int = Field(60, ge=1, le=3600)
    agent_command: str | None = None
    agent_files: tuple[str, ...] = ()
    agent_skills_folder: str = Field(".agents/skills", pattern=r"^\.?[\w-]+(/\.?[\w-]+)*/?$")
    agent_timeout_seconds: int = Field(600, ge=1, le=3600)

    @model_validator(mode="after")
    def _command_has_its_harness(self) -> Self:
        if (self.harness == "command") != bool(self.agent_command):
            name = "agent_command" if self.agent_command else "harness"
            raise _Blame(name, "`harness: command` and `agent_command` go together; set both or neither")
        return self


def settings_path(tree: Tree) -> str | None:
    return next((path for path in PATHS if path in tree.paths), None)


def read_settings(tree: Tree) -> Settings:
    """Read the settings, or the defaults when there is no file. A broken file is never taken for an absent one."""
    path = settings_path(tree)
    if path is None:
        return Settings()
    try:
        document = parse_yaml(text := read_text(tree, path, _MAX_BYTES))
        return Settings.model_validate({} if document is None else document)
    except InputError as error:
        raise error.in_file(path) from error
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem.get("ctx", {}).get("error")
        line = line_in_yaml(text, [*problem["loc"], cause.name] if isinstance(cause, _Blame) else problem["loc"])
        message = f"{f'Line {line}: ' if line else ''}{describe_invalid(error)}."
        raise InputError(message, "Correct the setting; docs/reference/settings.md lists them all.", line).in_file(
            path
        ) from error
