"""A PDF's pages and their text, with its bookmarks and the values of its form."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import pypdf


def read(file: BinaryIO) -> Iterator[str]:
    pdf = pypdf.PdfReader(file)
    if pdf.is_encrypted:
        yield "The PDF is encrypted."
        if not pdf.decrypt(""):
            yield "[Not shown: its pages, which need a password.]"
            return
    yield f"A PDF of {len(pdf.pages)} page(s), titled {(pdf.metadata and pdf.metadata.title) or ''!r}."
    yield from _bookmarks(pdf.outline, "")
    for name, field in (pdf.get_fields() or {}).items():
        yield f"The form's field {name!r} has the value {field.value!r}."
    for number, page in enumerate(pdf.pages, 1):
        size = f"{page.mediabox.width:.0f} x {page.mediabox.height:.0f} points"
        yield f"\nPage {number}, {size}, turned by {page.rotation} degrees, with {len(page.images)} picture(s):"
        yield page.extract_text().strip() or "[It has no text that can be extracted.]"
    yield "\n[Not shown: how it looks, and what its pictures show.]"


def _bookmarks(outline: list[Any], indent: str) -> Iterator[str]:
    for item in outline:
        if isinstance(item, list):
            yield from _bookmarks(item, f"{indent}  ")
        else:
            yield f"{indent}Bookmark: {item.title!r}"
