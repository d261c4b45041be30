"""A Word document's pages, paragraphs and tables, with their styles."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import docx
from docx.table import Table

from budwood.harnesses.documents.rows import row_of


def read(file: BinaryIO) -> Iterator[str]:
    document: Any = docx.Document(file)
    body = document.element.body
    counts = {"pictures or drawings": "drawing", "tracked insertions": "ins", "tracked deletions": "del"}
    found = ", ".join(f"{len(body.xpath(f'.//w:{tag}'))} {name}" for name, tag in counts.items())
    yield f"A Word document titled {document.core_properties.title!r}, with {found}."
    for number, section in enumerate(document.sections, 1):
        size = _inches(section.page_width, section.page_height)
        margins = _inches(section.top_margin, section.right_margin, section.bottom_margin, section.left_margin)
        yield f"Section {number}: pages of {size} inches, margins of {margins}."
        for name, part in (("header", section.header), ("footer", section.footer)):
            if not part.is_linked_to_previous:
                yield f"Its {name}: {' / '.join(map(_paragraph, part.paragraphs))}"
    for comment in document.comments:
        yield f"A comment by {comment.author!r}: {comment.text!r}"
    for block in document.iter_inner_content():
        if isinstance(block, Table):
            yield f"[Table, {block.style.name if block.style else 'no style'}]"
            yield from ("  " + row_of(cell.text for cell in row.cells) for row in block.rows)
        else:
            yield _paragraph(block)
    yield "[Not shown: how it looks, where its pages end, footnotes, text boxes and what its pictures show.]"


def _inches(*lengths: Any) -> str:
    return " x ".join("?" if length is None else f"{length.inches:.2f}" for length in lengths)


def _paragraph(paragraph: Any) -> str:
    element = paragraph._p  # python-docx has no other way to fields, lists and tracked changes.
    facts = [paragraph.style.name if paragraph.style else ""]
    facts.append("list item" if element.xpath("./w:pPr/w:numPr") else "")
    facts.append("page break" if element.xpath(".//w:br[@w:type='page'] | ./w:pPr/w:pageBreakBefore") else "")
    facts.append(f"aligned {paragraph.alignment.name.lower()}" if paragraph.alignment is not None else "")
    facts += dict.fromkeys(run.font.name for run in paragraph.runs)
    facts += dict.fromkeys(f"{run.font.size.pt:g} pt" for run in paragraph.runs if run.font.size)
    for name in ("bold", "italic", "underline"):
        facts += [f"{name} {run.text!r}" for run in paragraph.runs if getattr(run, name) and run.text.strip()]
    facts += [f"field {field.strip()}" for field in element.xpath(".//w:instrText/text() | .//w:fldSimple/@w:instr")]
    facts += [f"inserted {str(text)!r}" for text in element.xpath(".//w:ins//w:t/text()")]
    facts += [f"deleted {str(text)!r}" for text in element.xpath(".//w:delText/text()")]
    return f"[{', '.join(filter(None, facts))}] {paragraph.text}"
