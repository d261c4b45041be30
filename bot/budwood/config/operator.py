"""The settings of the operator, who pays for the model, from `BUDWOOD_*` variables."""

from pathlib import Path
from typing import Literal, TypeVar

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from budwood.base.errors import InputError
from budwood.config.home import MODELS, default_home, default_models


class Environment(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="BUDWOOD_", env_ignore_empty=True, frozen=True, allow_inf_nan=False)


class Operator(Environment):
    model: str | None = None
    reflection_model: str | None = None
    judge_model: str | None = None
    allowed_models: str = ""
    api_base: str | None = None
    api_key: SecretStr | None = None
    temperature: NonNegativeFloat | None = None
    max_reply_tokens: PositiveInt | None = None
    reasoning_effort: Literal["off", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    concurrency: int = Field(8, ge=1, le=48)
    model_timeout_seconds: PositiveFloat = 600
    model_retries: int = Field(3, ge=0, le=10)
    usd_per_million_input_tokens: NonNegativeFloat | None = None
    usd_per_million_output_tokens: NonNegativeFloat | None = None
    usd_per_million_cached_tokens: NonNegativeFloat | None = None

    max_rollouts: PositiveInt = 300
    max_tokens: PositiveInt = 2_000_000
    max_unpriced_tokens: PositiveInt = Field(default_factory=lambda given: given.get("max_tokens", 1))
    max_usd: PositiveFloat = 10
    max_minutes: PositiveFloat = 60
    monthly_usd: NonNegativeFloat = 100
    monthly_tokens: PositiveInt = 20_000_000

    sandbox: Literal["container", "process"] | None = None
    sandbox_image: str = "budwood"
    allowed_images: str = ""
    sandbox_memory_mb: int = Field(1024, ge=256)

    trace_days: int = Field(90, ge=1, le=36_500)
    trace_storage_mb: PositiveInt = 200

    home: Path = Field(default_factory=default_home)

    @property
    def models(self) -> Path:
        """Where the weights of local models go. A data folder that the operator names contains them too."""
        return self.home / MODELS if "home" in self.model_fields_set else default_models()

    @model_validator(mode="after")
    def _refuse_half_a_price(self) -> "Operator":
        if (self.usd_per_million_input_tokens is None) != (self.usd_per_million_output_tokens is None):
            raise InputError(
                "Only half of the model's price is set, so no budget in dollars could be kept.",
                "Set both `BUDWOOD_USD_PER_MILLION_INPUT_TOKENS` and `BUDWOOD_USD_PER_MILLION_OUTPUT_TOKENS`, "
                "or neither.",
            )
        return self

    @property
    def trace_storage_bytes(self) -> int:
        return self.trace_storage_mb * 1_000_000


E = TypeVar("E", bound=Environment)


def read_environment(kind: type[E], file: Path | None = None) -> E:
    """A variable that is set wins over one in the file."""
    try:
        return kind(_env_file=file)
    except ValidationError as error:
        wrong = [problem for problem in error.errors() if problem["type"] != "default_factory_not_called"]
        problems = "; ".join(f"`BUDWOOD_{str(f['loc'][0]).upper()}`: {f['msg']}" for f in wrong)
        raise InputError(
            f"{problems}.", "Set it in the environment; docs/reference/settings.md lists the variables."
        ) from None
