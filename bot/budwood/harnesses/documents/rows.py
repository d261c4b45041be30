"""A table's row, in which a secret's label may stand in the cell before it."""

from collections.abc import Iterable

from budwood.base.secrets.scan import mask_secrets


def masked_beside(label: object, text: str) -> str:
    """Mask a cell's text as it would be masked if it followed the cell before it on one line."""
    if not isinstance(label, str):
        return text
    start = f"{label.rstrip(' :=')}: "
    masked = mask_secrets(start + text)
    return masked.removeprefix(start) if masked.startswith(start) else text


def row_of(cells: Iterable[str]) -> str:
    texts = list(cells)
    return " | ".join(repr(masked_beside(label, text)) for label, text in zip([None, *texts], texts, strict=False))
