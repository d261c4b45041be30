"""One model: what is asked of it, and what is done when a call fails. `model.connect` makes one."""

import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from dspy import lm15

from budwood.base.errors import ProviderError
from budwood.base.markdown import code
from budwood.base.secrets.scan import MASK, mask_secrets
from budwood.base.values import digest
from budwood.config.operator import Operator
from budwood.models import answers, dspy_messages, failures, menu, schemas
from budwood.models.caching import cache_request
from budwood.models.calls import CHARACTERS_A_TOKEN, Call, Reply
from budwood.models.local import json_tools, server
from budwood.models.pace import LONGEST_WAIT_SECONDS, Pace, Patience
from budwood.models.prices import listing, price_of
from budwood.models.route import Route, base_url_of, endpoint_key, is_local, key_for, route_of
from budwood.models.token_limits import TokenLimits
from budwood.models.wire import Wire

_LEAST_REPLY_TOKENS = 256


@dataclass
class _Attempt:
    """How one call is to be sent next."""

    max_tokens: int
    patience: Patience
    left_out: set[str] = field(default_factory=set)
    retries: int = 0
    is_longest_reply: bool = False
    """The provider has refused more tokens, whatever the prompt."""


class Provider:
    def __init__(self, name: str, operator: Operator, say: Callable[[str], None]) -> None:
        self.label = name
        self.concurrency = operator.concurrency
        self.room = TokenLimits.of(name, operator)
        self.price = price_of(name, operator)
        self._temperature = operator.temperature
        self._effort = operator.reasoning_effort
        self._retries = operator.model_retries
        self._refused: set[str] = set()
        self._refused_schemas: set[str] = set()
        self._longest_reply: int | None = None
        self._pace = Pace()
        self._is_local = is_local(name)
        self._is_hosted = not self._is_local and not operator.api_base
        self._calls_tools = not self._is_local
        base_url: str | None
        self._key: str | None
        if self._is_local:
            served = server.serve(name, operator.models, say)
            route, base_url, self._key = Route("openai-chat", "local"), served.api_base, served.api_key
            self.label, self.concurrency = served.label, 1
            self._temperature, self._effort = operator.temperature or 0, None
        elif operator.api_base:
            route, base_url = Route("openai-chat", name.removeprefix("openai/")), operator.api_base
            self._key = endpoint_key(operator)
        else:
            route, base_url, self._key = route_of(name), base_url_of(name), key_for(name, operator)
        self._is_claude = "claude" in route.model.lower()
        self._marks_history = route.provider == "anthropic"  # On other wires, a tool's result cannot carry the mark.
        # The other providers cache by themselves, for nothing.
        self._asks_for_caching = route.is_native and (
            route.provider == "anthropic"
            or (route.provider == "openrouter" and self._is_claude)
            or bool(listing(name, operator).get("supports_prompt_cache_breakpoint"))
        )
        self._wire = Wire(route, base_url, self._key, operator.model_timeout_seconds)

    def complete(self, call: Call, max_tokens: int, stop: threading.Event) -> Reply:
        if call.choosing:
            return self._choose(call, max_tokens, stop)
        if call.tools and self._is_local:  # Its server takes `tools` and ignores them.
            return json_tools.with_tool_calls(self._complete(json_tools.without_tools(call), max_tokens, stop), call)
        return self._complete(call, max_tokens, stop)

    def _choose(self, call: Call, max_tokens: int, stop: threading.Event) -> Reply:
        if call.choosing == "auto" and self._calls_tools:
            reply = self._complete(call, max_tokens, stop)
            if reply.failure != "unavailable" or not menu.refuses_tools(reply.text):
                return reply
            self._calls_tools = False
        return menu.with_choice(self._complete(menu.as_menu(call), max_tokens, stop), call)

    def _complete(self, call: Call, max_tokens: int, stop: threading.Event) -> Reply:
        attempt = _Attempt(min(max_tokens, self._longest_reply or max_tokens), Patience(self._pace), set(self._refused))
        if digest(call.json_schema) in self._refused_schemas:
            attempt.left_out.add("response_format")
        while True:
            try:
                request = self._request(call, attempt)
            except (TypeError, ValueError, RecursionError) as error:
                return Reply(failure="unavailable", text=f"the request is not valid: {self._cause(error)}")
            try:
                reply = self._send(request, call, attempt)
            except Exception as error:  # A garbled body can raise anything in the code that reads it.
                failure = failures.sort(error)
                if call.choosing and failure != "throttled" and menu.refuses_tools(self._cause(error)):
                    return Reply(failure="unavailable", text=self._cause(error))
                if failure in ("refused", "overflow") and self._amend(call, attempt, error, failure):
                    continue
                if failure == "overflow":
                    return Reply(failure="overflow")
                wait = self._wait_seconds(attempt, error, failure)
                if wait is None or stop.wait(wait):
                    return Reply(failure="unavailable", text=self._cause(error))
            else:
                self._remember(call, attempt)
                return reply

    def _amend(self, call: Call, attempt: _Attempt, error: Exception, failure: failures.Failure) -> bool:
        """Take out of a bad request what the provider objects to, and tell whether there was any such thing."""
        if failures.wants_shorter_reply(error):
            attempt.max_tokens //= 2
            attempt.is_longest_reply = failure == "refused"
            return attempt.max_tokens >= _LEAST_REPLY_TOKENS
        sent = {"max_completion_tokens", *self._options(call, attempt)} - attempt.left_out
        blamed = failures.blamed_option(error, sent) if failure == "refused" else None
        if blamed:
            attempt.left_out.add(blamed)
        return bool(blamed)

    def _remember(self, call: Call, attempt: _Attempt) -> None:
        """Only an answer shows that the right thing was left out. A schema's refusal says nothing of other schemas."""
        attempt.patience.answered()
        self._refused |= attempt.left_out - {"response_format"}
        if "response_format" in attempt.left_out:
            self._refused_schemas.add(digest(call.json_schema))
        if attempt.is_longest_reply:
            self._longest_reply = attempt.max_tokens

    def _wait_seconds(self, attempt: _Attempt, error: Exception, failure: failures.Failure) -> float | None:
        """Say how long to wait before the next attempt, or None to give this call up."""
        asked = getattr(error, "retry_after", None)
        if failure == "throttled":
            return attempt.patience.refused(asked)
        # When the key and the model have worked before, a gateway's hiccup is the likelier cause.
        may_pass = failure == "passing" or (failure == "fatal" and self._pace.answers)
        if may_pass and attempt.retries < self._retries:
            attempt.retries += 1
            return float(min(2.0 ** (attempt.retries - 1) if asked is None else asked, LONGEST_WAIT_SECONDS))
        if failure == "fatal":
            raise ProviderError(
                f"The provider of {code(self.label)} cannot be used: {code(self._cause(error), 300)}.",
                "Check `BUDWOOD_MODEL`, `BUDWOOD_API_BASE` and the key.",
            ) from None
        return None

    def _options(self, call: Call, attempt: _Attempt) -> dict[str, Any]:
        wanted: dict[str, Any] = {"max_tokens": attempt.max_tokens}
        if self._temperature is not None:
            wanted["temperature"] = self._temperature
        if effort := self._effort or (None if self._is_local else call.effort):
            wanted["reasoning"] = lm15.Reasoning(effort=effort)
        if schema := call.json_schema:
            if self._is_hosted or self._is_claude:
                schema = schemas.for_reply(schema, self._is_claude)
            wanted["response_format"] = {"type": "json_schema", "schema": schema, "strict": schemas.is_strict(schema)}
        if self._asks_for_caching:
            wanted["cache"] = lm15.CacheConfig(**cache_request(call, self._marks_history))
        return {name: value for name, value in wanted.items() if name not in attempt.left_out}

    def _request(self, call: Call, attempt: _Attempt) -> Any:
        return lm15.Request(
            model=self._wire.model,
            system=call.system or None,
            messages=tuple(dspy_messages.to_messages(call.messages)),
            tools=tuple(map(dspy_messages.to_tool, call.tools)),
            config=lm15.Config(**self._options(call, attempt)),
        )

    def _send(self, request: Any, call: Call, attempt: _Attempt) -> Reply:
        started = time.monotonic()
        response = self._wire.complete(request, call.messages, "max_completion_tokens" in attempt.left_out)
        written = json.dumps(answers.read(response, call), ensure_ascii=False)
        # An endpoint that reports no usage must not make the budget endless.
        input_tokens = (
            response.usage.input_tokens or len(call.model_dump_json(exclude_defaults=True)) // CHARACTERS_A_TOKEN
        )
        output_tokens = (
            response.usage.output_tokens or max(len(written), len(response.text or "")) // CHARACTERS_A_TOKEN
        )
        cached, stored = response.usage.cache_read_tokens or 0, response.usage.cache_write_tokens or 0
        return Reply(
            **json.loads(self._without_key(written).encode(errors="replace")),
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cached_tokens=cached,
            cache_write_tokens=stored,
            usd=self.price.of(input_tokens, output_tokens, cached, stored) if self.price else None,
            seconds=time.monotonic() - started,
            served_by=self.label if self._is_local else (response.model or "").rpartition("/")[2],
        )

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, MASK) if self._key and len(self._key) >= 8 else text

    def _cause(self, error: Exception) -> str:
        status = getattr(error, "status", None)
        first_line = str(getattr(error, "message", "") or error).strip().partition("\n")[0]
        return mask_secrets(self._without_key(f"HTTP {status}: {first_line}" if status else first_line))[:300]
