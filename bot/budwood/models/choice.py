"""Which model plays which role."""

from budwood.base.errors import InputError
from budwood.base.markdown import code, listed
from budwood.config.operator import Operator
from budwood.config.settings import Settings
from budwood.models.calls import Role


def choose_models(operator: Operator, settings: Settings) -> dict[Role, str]:
    """Let a repository choose among the operator's models."""
    if not operator.model:
        raise InputError(
            "No model is set.",
            "Set `BUDWOOD_MODEL` to the model that your agent uses (`openai/...`, `anthropic/...`), or to `local`.",
        )
    offered = [operator.model, operator.reflection_model, operator.judge_model, *operator.allowed_models.split(",")]
    allowed = list(dict.fromkeys(name.strip() for name in offered if name and name.strip()))
    for wish in (settings.model, settings.reflection_model, settings.judge_model):
        if wish and wish not in allowed:
            raise InputError(
                f"`.github/budwood.yml` asks for the model {code(wish)}, which is not offered here.",
                f"Choose from {listed(allowed)}, or have it added to `BUDWOOD_ALLOWED_MODELS`.",
            )
    task = settings.model or operator.model
    return {
        "task": task,
        "reflection": settings.reflection_model or operator.reflection_model or task,
        "judge": settings.judge_model or operator.judge_model or task,
    }
