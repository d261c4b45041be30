"""What a write asks for. The names are those of Hermes's tools, so its pending files read as they are."""

from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from budwood.base.errors import InputError, describe_invalid
from budwood.base.values import Value
from budwood.catalog.memory_files import Target

MOST_OPERATIONS = 20


class SkillOperation(Value):
    action: Literal["create", "patch", "edit", "delete", "write_file", "remove_file"]
    name: str
    content: str | None = None
    category: str | None = None
    old_string: str | None = None
    new_string: str | None = None
    replace_all: bool = False
    file_path: str | None = None
    file_content: str | None = None
    absorbed_into: str | None = None


class MemoryOperation(Value):
    action: Literal["add", "replace", "remove"]
    target: Target = "memory"
    content: str | None = None
    old_text: str | None = None


class Shelving(Value):
    """What only a person can ask for."""

    action: Literal["archive", "restore", "pin", "unpin"]
    name: str


Operation = SkillOperation | MemoryOperation | Shelving


def read_operations(subsystem: Literal["skills", "memory"], payload: dict[str, Any]) -> list[Operation]:
    """Read one operation, or a batch whose members take what they leave out, such as `name`, from around them."""
    given = {key: value for key, value in payload.items() if value is not None}
    batch = given.get("operations") or [given]
    if not isinstance(batch, list) or len(batch) > MOST_OPERATIONS or not all(isinstance(o, dict) for o in batch):
        raise InputError(f"`operations` must be a list of at most {MOST_OPERATIONS} objects.")
    shared = {key: given[key] for key in ("name", "target") if key in given}
    rows = [shared | {key: value for key, value in row.items() if value is not None} for row in batch]
    adapter: TypeAdapter[Operation] = TypeAdapter(SkillOperation if subsystem == "skills" else MemoryOperation)
    try:
        operations = [adapter.validate_python(row) for row in rows]
    except ValidationError as error:
        raise InputError(f"The write is not valid: {describe_invalid(error)}.") from None
    if len(operations) > 1 and any(operation.action == "delete" for operation in operations):
        raise InputError("`delete` must stand alone.")
    return operations


def subject_of(operation: Operation) -> str:
    return operation.target if isinstance(operation, MemoryOperation) else operation.name


def required(operation: Operation, field: str) -> str:
    value: str | None = getattr(operation, field)
    if value is None:
        raise InputError(f"`{operation.action}` needs `{field}`.")
    return value
