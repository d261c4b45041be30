"""Where the calls to a model go, and with which key."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from budwood.base.errors import ProviderError
from budwood.base.markdown import code
from budwood.config.operator import Operator

# Unless told otherwise, DSPy and LiteLLM download lists on first use.
os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "true")
os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "true")

_KEY_PREFIXES = {
    "sk-ant-": "anthropic",
    "sk-or-": "openrouter",
    "sk-proj-": "openai",
    "sk-svcacct-": "openai",
    "AIza": "gemini",
    "gsk_": "groq",
    "xai-": "xai",
}


@dataclass(frozen=True)
class Route:
    provider: str
    model: str
    is_native: bool = True
    """DSPy speaks this provider's API itself. The others are reached through LiteLLM."""
    key_variable: str = ""
    needs_key: bool = False

    @property
    def company(self) -> str:
        return self.provider.removesuffix("-chat")

    @property
    def own_key(self) -> str | None:
        """A provider may have several variables for its key. DSPy names the one that is set."""
        variable = (
            _resolved(f"{self.provider}:{self.model}", os.environ).env_key if self.is_native else self.key_variable
        )
        return os.environ.get(variable or "") or None


def is_local(name: str) -> bool:
    return name.partition("/")[0] == "local"


@cache
def route_of(name: str) -> Route:
    """Read a model's name as DSPy does, so that `claude-haiku-4-5` and `anthropic/claude-haiku-4-5` are one model."""
    found = _resolved(name, {})
    if found is None:
        provider, _, model = name.partition("/")
        return Route(provider, model, is_native=False, key_variable=f"{provider.upper()}_API_KEY")
    # A cloud has a chain of other ways to sign in.
    needs_key = bool(found.env_key) and not found.credential_policy.endswith("-chain")
    return Route(found.provider, found.model, True, found.env_key or "", needs_key)


def _resolved(name: str, environment: Mapping[str, str]) -> Any:
    """Give None for a name that DSPy does not serve itself."""
    import dspy.clients.engines  # It takes seconds.

    engine = dspy.clients.engines.LM15Engine(dspy.lm15.RouterConfig(env=environment), model_type="auto")
    try:
        return engine.resolve(name)
    except dspy.lm15.LM15Error:
        return None


def base_url_of(name: str) -> str | None:
    """Give the address that the provider's own variables name, if they do."""
    route = route_of(name)
    prefixes = (name.partition("/")[0].upper(), route.company.upper())
    variables = [f"{prefix}_{ending}" for prefix in prefixes for ending in ("API_BASE", "BASE_URL")]
    return next(filter(None, map(os.environ.get, variables)), None)


def endpoint_key(operator: Operator) -> str:
    """Give the key for `BUDWOOD_API_BASE`. Speaking OpenAI's protocol does not entitle a server to OpenAI's key."""
    if operator.api_key:
        return operator.api_key.get_secret_value()
    address, openais = ((url or "").rstrip("/") for url in (operator.api_base, base_url_of("openai/any")))
    if urlsplit(address).hostname == "api.openai.com" or address == openais:
        return os.environ.get("OPENAI_API_KEY") or "none"
    return "none"


def key_for(name: str, operator: Operator) -> str | None:
    """Give `BUDWOOD_API_KEY` if it is this provider's, and otherwise the key in the provider's own variable."""
    route = route_of(name)
    if operator.api_key and _owner_of_key(operator) == route.company:
        return operator.api_key.get_secret_value()
    if route.needs_key and not route.own_key:
        withheld = " `BUDWOOD_API_KEY` is not sent to it, since that may be another's." if operator.api_key else ""
        raise ProviderError(
            f"There is no key for the provider of {code(name)}.{withheld}", f"Set `{route.key_variable}`."
        )
    return route.own_key


def _owner_of_key(operator: Operator) -> str | None:
    """A key's prefix may say whose it is. If not, it goes with the first model that needs one, or to nobody."""
    key = operator.api_key.get_secret_value() if operator.api_key else ""
    for prefix, company in _KEY_PREFIXES.items():
        if key.startswith(prefix):
            return company
    named = [operator.model, operator.reflection_model, operator.judge_model, *operator.allowed_models.split(",")]
    routes = [route_of(name.strip()) for name in named if name and name.strip() and not is_local(name.strip())]
    if len({route.company for route in routes}) == 1:
        return routes[0].company
    has_hosted_agent = operator.model and not is_local(operator.model)
    if has_hosted_agent and not routes[0].own_key:
        return routes[0].company
    keyless = {route.company for route in routes if not route.own_key}
    return keyless.pop() if not has_hosted_agent and len(keyless) == 1 else None
