"""Markdown tables. Untrusted text goes through `markdown.cell` first."""

from collections.abc import Iterable, Sequence


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A heading that ends in a colon is over numbers, which align right."""
    lines: list[Sequence[object]] = [[heading.rstrip(":") for heading in headings]]
    lines += [["---:" if heading.endswith(":") else "---" for heading in headings], *rows]
    return "\n".join(
        "| " + " | ".join(f"{x:,}" if isinstance(x, int) else str(x) for x in line) + " |" for line in lines
    )
