"""A slide deck's slides, with each shape's place and text, and the speaker's notes."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import pptx
from pptx.shapes.group import GroupShape

from budwood.harnesses.documents.rows import row_of


def read(file: BinaryIO) -> Iterator[str]:
    deck: Any = pptx.Presentation(file)
    yield f"A deck of {len(deck.slides)} slide(s), each {_inches(deck.slide_width, deck.slide_height)} inches."
    for number, slide in enumerate(deck.slides, 1):
        yield f"\nSlide {number}, with the layout {slide.slide_layout.name!r}:"
        for shape in slide.shapes:
            yield from _shape(shape)
        if slide.has_notes_slide and slide.notes_slide.notes_text_frame is not None:
            yield f"- Speaker's notes: {slide.notes_slide.notes_text_frame.text!r}"
    yield "\n[Not shown: how it looks, and what its pictures show.]"


def _inches(*lengths: int | None) -> str:
    return " x ".join("?" if length is None else f"{length / 914_400:.1f}" for length in lengths)


def _shape(shape: Any) -> Iterator[str]:
    sort = shape.placeholder_format.type.name.lower() if shape.is_placeholder else type(shape).__name__.lower()
    yield f"- {sort} {shape.name!r} at {_inches(shape.left, shape.top)}, of size {_inches(shape.width, shape.height)}"
    if isinstance(shape, GroupShape):
        yield from (f"  {line}" for member in shape.shapes for line in _shape(member))
    elif shape.has_text_frame:
        yield from (_paragraph(each) for each in shape.text_frame.paragraphs if each.text.strip())
    elif getattr(shape, "has_table", False):
        yield from ("    " + row_of(cell.text for cell in row.cells) for row in shape.table.rows)
    elif getattr(shape, "has_chart", False):
        title = shape.chart.chart_title.text_frame.text if shape.chart.has_title else ""
        for plot in shape.chart.plots:
            series = {each.name: list(each.values) for each in plot.series}
            yield f"    {type(plot).__name__} titled {title!r}, over {list(plot.categories)}: {series}"


def _paragraph(paragraph: Any) -> str:
    fonts = [paragraph.font, *(run.font for run in paragraph.runs)]
    facts = [fact for f in fonts for fact in (f.name, f.size and f"{f.size.pt:g} pt", f.bold and "bold") if fact]
    style = f" ({', '.join(dict.fromkeys(facts))})" if facts else ""
    return f"{'  ' * (paragraph.level + 2)}{paragraph.text!r}{style}"
