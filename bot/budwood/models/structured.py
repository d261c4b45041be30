"""Having a model fill in a record, through a DSPy signature."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, ValidationError, WithJsonSchema
from pydantic_core import to_jsonable_python

from budwood.base.values import Value
from budwood.models.calls import Ask, Role

V = TypeVar("V", bound=Value)

_WORDS = {"yes": True, "true": True, "no": False, "false": False}
YesNo = Annotated[
    bool,
    BeforeValidator(lambda word: _WORDS.get(str(word).strip(" .").lower())),
    WithJsonSchema({"type": "string", "enum": ["yes", "no"]}),
]
"""Asked for as a word, which small models choose better than a JSON boolean."""


@dataclass(frozen=True)
class Unfilled:
    failure: str
    """`malformed`, or as in a `Reply`: `cut_off`, `overflow` or `unavailable`."""
    cause: str = ""


def without_empty(inputs: Mapping[str, str]) -> dict[str, str]:
    """Leave out optional inputs. `fill` keeps them all, since an empty answer is something for a judge to see."""
    return {name: text for name, text in inputs.items() if text}


def fill(
    form: type[V],
    instructions: str,
    inputs: Mapping[str, str],
    ask: Ask,
    role: Role,
    *,
    rollout: str = "",
    context: str = "",
    examples: Sequence[Mapping[str, Any]] = (),
    shared: Collection[str] = (),
) -> V | Unfilled:
    """Ask once. Each field of the form has a description; the inputs are untrusted text, shown in their order.

    A field may be a list of smaller forms. The instructions are the system message, unless `context` is given, which
    then takes their place there. A provider that can is held to the form's schema. `shared` names the inputs that many
    calls have in common. They follow the instructions, and are cached with them.
    """
    from budwood.models import dspy_adapter  # It imports DSPy, which takes seconds.

    signature = dspy_adapter.signature_of(form, instructions, [*inputs, *chain.from_iterable(examples)])
    schema = {"name": form.__name__.strip("_"), "schema": _strict_schema(form), "strict": True}
    try:
        model = dspy_adapter.language_model(ask, role, rollout, shares_system=bool(shared))
        filled = dspy_adapter.TaggedAdapter(context, shared).ask_once(model, signature, schema, examples, inputs)
        return form.model_validate_json(json.dumps(filled, default=to_jsonable_python))
    except dspy_adapter.NoReplyError as error:
        return Unfilled(error.failure, error.cause)
    except (ValidationError, RecursionError):
        return Unfilled("malformed")


def _strict_schema(form: type[Value]) -> dict[str, Any]:
    """Providers want every object closed and every field required, and not all of them follow references."""
    schema = form.model_json_schema()

    def closed(part: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in part:
            return closed(schema["$defs"][part["$ref"].rpartition("/")[2]])
        if "properties" in part:
            fields = {name: closed(field) for name, field in part["properties"].items()}
            return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
        plain = {key: value for key, value in part.items() if key not in ("title", "default")}
        return plain | {"items": closed(part["items"])} if "items" in part else plain

    return closed(schema)
