"""DSPy inside the sandbox, where the only way to a model is to ask the host. Import this module late: DSPy is slow."""

import json
import logging
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any, get_args

import dspy
from dspy import lm15
from dspy.adapters.base import Prompt
from pydantic import BaseModel

from budwood.models.calls import Ask, Call, Message, Role

logging.getLogger("dspy").setLevel(logging.ERROR)


class NoReplyError(dspy.LMError):  # type: ignore[misc]
    """There is no whole reply. `failure` is `malformed`, or one that a `Reply` can have."""

    def __init__(self, failure: str, cause: str = "") -> None:
        super().__init__(cause or failure)
        self.failure, self.cause = failure, cause


class _Engine:
    def __init__(self, ask: Ask, role: Role, rollout: str, shares_system: bool) -> None:
        self._ask, self._role, self._rollout, self._shares_system = ask, role, rollout, shares_system

    def complete(self, request: Any) -> Any:
        call = Call(
            role=self._role,
            system=request.system or "",
            messages=tuple(Message(role=message.role, text=message.text or "") for message in request.messages),
            max_tokens=request.config.max_tokens,
            json_schema=(request.config.response_format or {}).get("schema"),
            rollout=self._rollout,
            shares_system=self._shares_system,
        )
        reply = self._ask(call)
        if reply.failure:
            raise NoReplyError(reply.failure, reply.text if reply.failure == "unavailable" else "")
        usage = lm15.Usage(input_tokens=reply.input_tokens, output_tokens=reply.output_tokens)
        message = lm15.Message.assistant(reply.text)
        return lm15.Response(id=None, model=request.model, message=message, finish_reason="stop", usage=usage)


def language_model(ask: Ask, role: Role, rollout: str = "", shares_system: bool = False) -> Any:
    """Give a `dspy.LM` that never caches or retries. It raises `NoReplyError`, and lets `OutOfBudget` through."""
    return dspy.LM(f"broker/{role}", engine=_Engine(ask, role, rollout, shares_system), cache=False, num_retries=0)


def signature_of(form: type[BaseModel], instructions: str, inputs: Iterable[str]) -> Any:
    fields: dict[str, Any] = {name: (str, dspy.InputField()) for name in inputs if name not in form.model_fields}
    for name, field in form.model_fields.items():
        fields[name] = (str if field.annotation is bool else field.annotation, dspy.OutputField(desc=field.description))
    return dspy.Signature(fields, instructions)


class TaggedAdapter(dspy.JSONAdapter):  # type: ignore[misc]
    """Shows each input between tags that its text cannot forge, and asks for one JSON object.

    `context` is the whole system message, so that calls which share a long text also share the provider's cache.
    """

    def __init__(self, context: str, shared: Collection[str] = ()) -> None:
        super().__init__()
        self._context, self._shared = context, shared

    def ask_once(
        self,
        model: Any,
        signature: Any,
        schema: dict[str, Any],
        examples: Iterable[Mapping[str, Any]],
        inputs: Mapping[str, str],
    ) -> Any:
        options = {"response_format": {"type": "json_schema", "json_schema": schema}}
        try:
            with dspy.context(disable_history=True):
                [filled] = self(model, options, signature, list(examples), dict(inputs))
        except dspy.utils.exceptions.AdapterParseError as error:
            raise NoReplyError("malformed") from error
        return filled

    def format(self, signature: Any, demos: list[dict[str, Any]], inputs: dict[str, Any]) -> Any:
        fields = signature.output_fields
        form = json.dumps({name: _blank(f.annotation, f.json_schema_extra["desc"]) for name, f in fields.items()})
        instructions = f"{signature.instructions}\n\nReply with one JSON object: {form}"
        own = {name: text for name, text in inputs.items() if name not in self._shared}
        if common := _tagged(signature, {name: text for name, text in inputs.items() if name not in own}):
            instructions = f"{instructions}\n\n{common}"
        questions = [_tagged(signature, values) for values in [*demos, own]]
        if self._context:
            questions[0] = f"{instructions}\n\n{questions[0]}".rstrip()
        messages = [lm15.Message.user(questions[0])]
        for demo, following in zip(demos, questions[1:], strict=True):
            filled = json.dumps({name: demo[name] for name in fields})
            messages += [lm15.Message.assistant(filled), lm15.Message.user(following)]
        return Prompt(system=self._context or instructions, messages=tuple(messages))


def _blank(annotation: Any, description: str | None) -> object:
    """Show what goes in a field. For a list of smaller forms, that is one of them."""
    item = next(iter(get_args(annotation)), None)
    if isinstance(item, type) and issubclass(item, BaseModel):
        return [{name: _blank(field.annotation, field.description) for name, field in item.model_fields.items()}]
    return f"<{description}>"


def _tagged(signature: Any, values: dict[str, Any]) -> str:
    names = list(signature.input_fields)
    # Besides our own tags: the marks with which chat templates, and DSPy, open and close a turn or a field.
    markers = re.compile(
        rf"<(?=\s*/?\s*(?:{'|'.join(names)})\s*>|[|｜]|/?s>|(?:start|end)_of_turn>)|\[(?=/?INST\]|\[ ##)", re.I
    )
    safe = {name: markers.sub(lambda mark: f"&#{ord(mark[0])};", values[name]) for name in names if name in values}
    return "\n".join(f"<{name}>\n{text}\n</{name}>" for name, text in safe.items())
