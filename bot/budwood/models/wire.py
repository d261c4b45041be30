"""The connection to a provider: DSPy's engines, and what their requests lack."""

import importlib.util
import json
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dspy import lm15
from dspy.clients.engines import LiteLLMEngine, LM15Engine

from budwood.base.errors import ProviderError
from budwood.base.markdown import code
from budwood.models.calls import Message
from budwood.models.dspy_messages import CHAT
from budwood.models.route import Route

_FEWEST_THINKING_TOKENS = 1024


class Wire:
    def __init__(self, route: Route, base_url: str | None, key: str | None, timeout_seconds: float) -> None:
        self._sending = threading.local()
        if route.is_native:
            self.model = f"{route.provider}:{route.model}"
            self._transport = _http_transport(timeout_seconds)
            config = lm15.RouterConfig(
                api_keys={route.provider: key} if key else None,
                base_urls={route.provider: base_url} if base_url else None,
                transport=self,
            )
            self._engine = LM15Engine(config, model_type="auto")
        else:
            self.model = f"{route.provider}/{route.model}".rstrip("/")
            _require_litellm(self.model)
            options = {"api_key": key, "api_base": base_url, "timeout": timeout_seconds}
            self._engine = LiteLLMEngine(**{name: value for name, value in options.items() if value})

    def complete(self, request: Any, messages: Sequence[Message], says_max_tokens: bool) -> Any:
        """`says_max_tokens` is for a server that knows the reply's limit only by that older name."""
        self._sending.messages, self._sending.says_max_tokens = messages, says_max_tokens
        return self._engine.complete(request)

    def stream(self, request: Any) -> Any:
        """Send one HTTP request. DSPy calls this, in the thread that called `complete`."""
        is_signed = any(name.lower() == "x-amz-date" for name, _ in request.headers)
        if request.body.startswith(b"{") and not is_signed:
            body = json.loads(request.body)
            _loosen_tools(body)
            _think_within_limit(body)
            _return_signatures(body, self._sending.messages)
            if self._sending.says_max_tokens and "max_completion_tokens" in body:
                body["max_tokens"] = body.pop("max_completion_tokens")
            request = replace(request, body=json.dumps(body).encode())
        return self._transport.stream(request)


def _http_transport(timeout_seconds: float) -> Any:
    """DSPy hands out its HTTP client only as part of a model. Any model will do, and Ollama's needs no key."""
    config = lm15.RouterConfig(env={}, timeouts=lm15.Timeouts(read=timeout_seconds, write=timeout_seconds))
    return lm15.LMRouter(config).lm("ollama:any").transport


def _require_litellm(name: str) -> None:
    if "/" not in name:
        raise ProviderError(
            f"The name {code(name)} does not say whose model it is.",
            "Put its provider first, as in `anthropic/claude-haiku-4-5`, or set `BUDWOOD_API_BASE`.",
        )
    if importlib.util.find_spec("litellm") is None:
        raise ProviderError(
            f"{code(name)} needs budwood's `providers` extra.",
            "Run `pip install '.[providers]'` in budwood's source folder, or build the image with "
            "`--build-arg EXTRAS=providers`.",
        )


def _loosen_tools(body: dict[str, Any]) -> None:
    """Unless told otherwise, the Responses API makes a tool strict, and so makes its optional fields required."""
    if "input" in body:
        for tool in body.get("tools", ()):
            tool["strict"] = False


def _think_within_limit(body: dict[str, Any]) -> None:
    """DSPy adds Claude's thinking budget to the reply's limit, but that limit is all that the run can afford."""
    if budget := body.get("thinking", {}).get("budget_tokens"):
        body["max_tokens"] -= budget
        body["thinking"]["budget_tokens"] = min(budget, max(_FEWEST_THINKING_TOKENS, body["max_tokens"] * 3 // 4))
        if body["max_tokens"] <= _FEWEST_THINKING_TOKENS:
            del body["thinking"]


def _return_signatures(body: dict[str, Any], messages: Sequence[Message]) -> None:
    """Give back the fields in which Chat Completions gateways carry signed thoughts."""
    sent = [message for message in body.get("messages", ()) if message.get("tool_calls")]
    for row, message in zip(sent, (message for message in messages if message.tool_calls), strict=False):
        for call_row, call in zip(row["tool_calls"], message.tool_calls, strict=True):
            for state in call.state:
                if state.provider == CHAT:
                    (row if state.kind == "message" else call_row).update(state.data)
