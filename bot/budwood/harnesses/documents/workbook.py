"""A workbook's sheets: how each is set up, its values and formulas, and its formats."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, BinaryIO

import openpyxl
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.formula import ArrayFormula

from budwood.harnesses.documents.rows import masked_beside

_FIRST_ROWS, _LAST_ROWS = 40, 5
_MOST_COLUMNS = 40


def read(file: BinaryIO) -> Iterator[str]:
    """Every sheet's setup comes before any cell, so that a long sheet hides no other's."""
    book, results = openpyxl.load_workbook(file), openpyxl.load_workbook(file, data_only=True)
    yield f"A workbook with the sheets {book.sheetnames}."
    for name, definition in book.defined_names.items():
        yield f"The name {name} stands for {definition.attr_text}."
    for sheet in book.worksheets:
        yield f"\nSheet {sheet.title!r}, {sheet.sheet_state}, with cells in {sheet.dimensions}:"
        yield from _setup(sheet)
    for sheet in book.worksheets:
        yield f"\nCells of {sheet.title!r}:"
        yield from _cells(sheet, results[sheet.title])
    yield "\n[Not shown: how it looks, and the result of any formula that was saved without one.]"


def _setup(sheet: Any) -> Iterator[str]:
    columns, rows = sheet.column_dimensions.items(), sheet.row_dimensions.items()
    facts = {
        "Frozen panes": _frozen(sheet.sheet_view.pane),
        "Filter": sheet.auto_filter.ref,
        "Column widths": ", ".join(f"{_span(name, column)} {column.width:g}" for name, column in columns),
        "Hidden rows and columns": ", ".join(str(name) for name, each in (*columns, *rows) if each.hidden),
        "Merged cells": str(sheet.merged_cells),
        "Tables": ", ".join(f"{name} in {cells}" for name, cells in sheet.tables.items()),
        "Conditional formats": ", ".join(
            f"{each.sqref} {rule.type} {rule.operator or ''} {list(rule.formula)}"
            for each in sheet.conditional_formatting
            for rule in each.rules
        ),
        "Validation": ", ".join(f"{v.sqref} {v.type} {v.formula1}" for v in sheet.data_validations.dataValidation),
        # openpyxl gives a sheet's charts and pictures by no other names.
        "Charts": "; ".join(map(_chart, sheet._charts)),
        "Pictures": len(sheet._images),
        "Rows repeated in print": sheet.print_title_rows,
        "Print orientation": sheet.page_setup.orientation,
        "Protection": "on" if sheet.protection.sheet else "",
    }
    yield from (f"- {name}: {fact}" for name, fact in facts.items() if fact)
    yield f"- It has none of these: {', '.join(name.lower() for name, fact in facts.items() if not fact)}"


def _frozen(pane: Any) -> str:
    """The pane's top left cell says only where it was scrolled to."""
    if pane is None or pane.state not in ("frozen", "frozenSplit"):
        return ""
    return f"the top {int(pane.ySplit or 0)} row(s) and the first {int(pane.xSplit or 0)} column(s)"


def _span(name: str, column: Any) -> str:
    return f"{name}:{get_column_letter(column.max)}" if column.max and column.max != column.min else name


def _chart(chart: Any) -> str:
    rich = chart.title.tx.rich if chart.title and chart.title.tx else None
    title = "".join(run.t for paragraph in rich.p for run in paragraph.r or ()) if rich else ""
    sources = [each.val or each.yVal for each in chart.series]
    ranges = [source.numRef.f for source in sources if source and source.numRef]
    return f"{type(chart).__name__} titled {title!r} of {ranges}"


def _cells(sheet: Any, results: Any) -> Iterator[str]:
    last, width = sheet.max_row, min(sheet.max_column, _MOST_COLUMNS)
    if sheet.max_column > width:
        yield f"[Not shown: the columns after {get_column_letter(width)}.]"
    end = max(_FIRST_ROWS, last - _LAST_ROWS) + 1
    above: list[str] = []
    for number in [*range(1, min(last, _FIRST_ROWS) + 1), *range(end, last + 1)]:
        if number == end > _FIRST_ROWS + 1:
            yield f"[Not shown: rows {_FIRST_ROWS + 1} to {end - 1}.]"
        row = [sheet.cell(number, column) for column in range(1, width + 1)]
        if values := [_value(cell, results[cell.coordinate].value) for cell in row if cell.value is not None]:
            formats = list(_formats(row))
            yield " | ".join(values)
            yield f"    formats: {'as above' if formats == above and formats else '; '.join(formats) or 'none'}"
            above = formats


def _value(cell: Any, result: object) -> str:
    note = f" (comment: {cell.comment.text!r})" if cell.comment else ""
    if cell.data_type == "f":
        formula = cell.value.text if isinstance(cell.value, ArrayFormula) else cell.value
        return f"{cell.coordinate} formula {formula}{'' if result is None else f' -> {result}'}{note}"
    if not isinstance(cell.value, str):
        return f"{cell.coordinate} {cell.value}{note}"
    label = cell.offset(column=-1).value if cell.column > 1 else None
    return f"{cell.coordinate} {masked_beside(label, cell.value)!r}{note}"


def _formats(row: list[Any]) -> Iterator[str]:
    for style, run in groupby(row, key=_style):
        letters = [get_column_letter(cell.column) for cell in run]
        if style:
            yield f"{':'.join(dict.fromkeys([letters[0], letters[-1]]))} {style}"


def _style(cell: Any) -> str:
    if not cell.has_style:
        return ""
    font, sides = cell.font, [getattr(cell.border, side) for side in ("left", "right", "top", "bottom")]
    facts = [
        f"{font.name or 'default font'} {font.sz or ''}".strip(),
        "bold" if font.b else "",
        "italic" if font.i else "",
        "underlined" if font.u else "",
        f"text {_colour(font.color)}" if font.color else "",
        f"fill {_colour(cell.fill.fgColor)}" if getattr(cell.fill, "patternType", None) else "",
        f"number format {cell.number_format}" if cell.number_format != "General" else "",
        f"aligned {cell.alignment.horizontal}" if cell.alignment.horizontal else "",
        "wrapped" if cell.alignment.wrap_text else "",
        "bordered" if any(side and side.style for side in sides) else "",
    ]
    return ", ".join(filter(None, facts))


def _colour(colour: Any) -> str:
    return f"#{colour.rgb[-6:]}" if colour.type == "rgb" else f"{colour.type} {colour.value}"
