"""Build a workbook in the house style, with a sheet for each CSV file."""

import argparse
import csv
import re
from datetime import date
from pathlib import Path

from openpyxl import Workbook
from openpyxl.styles import Font, PatternFill

FORMATS = {"money": "#,##0.00", "count": "#,##0", "percent": "0.0%", "date": "yyyy-mm-dd"}


def typed(field):
    """Numbers with a leading zero, such as postcodes, stay text."""
    if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", field):
        return float(field) if "." in field else int(field)
    if re.fullmatch(r"\d{4}-\d\d-\d\d", field):
        return date.fromisoformat(field)
    return field or None


def add_sheet(book, source, formats, totals):
    with source.open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.reader(file))
    if not rows:
        raise SystemExit(f"{source} is empty.")
    sheet = book.create_sheet(source.stem[:31])
    sheet.append(rows[0])
    for row in rows[1:]:
        sheet.append([typed(field) for field in row])
    for heading in sheet[1]:
        heading.font = Font(bold=True, color="FFFFFF")
        heading.fill = PatternFill("solid", fgColor="1F3864")
        finish_column(sheet, heading, len(rows), formats.get(heading.value), heading.value in totals)


def finish_column(sheet, heading, last_row, format_name, has_total):
    letter = heading.column_letter
    if has_total:
        sheet.cell(last_row + 1, 1, "Total").font = Font(bold=True)
        sheet.cell(last_row + 1, heading.column, f"=SUM({letter}2:{letter}{last_row})").font = Font(bold=True)
    if format_name:
        for cell in sheet[letter][1:]:
            cell.number_format = FORMATS[format_name]
    longest = max(len(str(cell.value or "")) for cell in sheet[letter][:last_row])
    sheet.column_dimensions[letter].width = min(50, longest + 4)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workbook", type=Path)
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--format", action="append", default=[], metavar="HEADING=FORMAT")
    parser.add_argument("--total", action="append", default=[], metavar="HEADING")
    given = parser.parse_args()
    formats = dict(each.rsplit("=", 1) for each in given.format)
    if unknown := set(formats.values()) - set(FORMATS):
        parser.error(f"unknown format {sorted(unknown)}; choose from {sorted(FORMATS)}")
    book = Workbook()
    book.remove(book.active)
    for source in given.tables:
        add_sheet(book, source, formats, given.total)
    book.save(given.workbook)
    print(f"Wrote {given.workbook}, with the sheets {book.sheetnames}.")


if __name__ == "__main__":
    main()
