"""The cells of a workbook's sheets, each as the text that it shows but with all its digits.

openpyxl reads xlsx. calamine reads xls, xlsb and ods, and does not tell a percentage from a number.
"""

import datetime
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import IO, Any

from occamkit.tables._limits import MAX_SHEET_BYTES, MAX_SHEET_CELLS, check_limit, check_packing
from occamkit.tables.columns._clocks import clock_text

UNSAVED = "#UNSAVED!"
_DURATION = re.compile(r"(-?)PT(\d+)H(\d\d)M(\d\d(?:\.\d+)?)S")

Place = tuple[int, int]


@dataclass
class Sheet:
    """Only the cells that hold something, by row and column from 1."""

    cells: dict[Place, str] = field(default_factory=dict)
    errors: dict[Place, str] = field(default_factory=dict)
    merged: list[tuple[Place, Place]] = field(default_factory=list)


def open_workbook(file: IO[bytes], source: str) -> dict[str, tuple[bool, Callable[[], Sheet]]]:
    """Return for each sheet whether it is visible, and a function that reads it."""
    book_xml = b""
    if zipfile.is_zipfile(file):
        archive = zipfile.ZipFile(file)
        unpacked = sum(part.file_size for part in archive.filelist)
        check_packing(unpacked, file.seek(0, 2), source)
        check_limit(unpacked, MAX_SHEET_BYTES, source, "bytes unpacked", "Save the table as CSV.")
        if "xl/workbook.xml" in archive.namelist():
            book_xml = archive.read("xl/workbook.xml")
    file.seek(0)
    if b"schemas.openxmlformats.org/spreadsheetml" in book_xml:
        import openpyxl

        book = openpyxl.load_workbook(file, read_only=True, keep_links=False)
        is_stale = re.search(rb'fullCalcOnLoad="(1|true)"', book_xml) is not None
        return {
            sheet.title: (sheet.sheet_state == "visible", partial(_read_xlsx, sheet, is_stale))
            for sheet in book.worksheets
        }
    import python_calamine

    other = python_calamine.load_workbook(file)
    visible = python_calamine.SheetVisibleEnum.Visible
    is_ods = zipfile.is_zipfile(file) and "content.xml" in archive.namelist()
    return {
        one.name: (one.visible == visible, partial(_read_other, other, one.name, is_ods, source))
        for one in other.sheets_metadata
    }


def _read_xlsx(worksheet: Any, is_stale: bool) -> Sheet:
    """is_stale : the workbook asks for its formulas to be calculated when it is opened."""
    # Only this layer of openpyxl gives merged ranges without filling in the gaps between cells.
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.utils.escape import unescape
    from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

    sheet, formulas = Sheet(), []

    @cache
    def show(style: int) -> Callable[[float], str]:
        cell = ReadOnlyCell(worksheet, 1, 1, None, style_id=style)
        return _as_shown(cell.number_format, worksheet.parent.epoch)

    class Parser(WorkSheetParser):
        def parse_cell(self, element: Any) -> None:
            cell = super().parse_cell(element)
            place, value, kind = (cell["row"], cell["column"]), cell["value"], cell["data_type"]
            if element.find(FORMULA_TAG) is not None:
                formulas.append((place, value))
                if value is None and kind != "str":
                    sheet.cells[place] = UNSAVED
            if kind == "e":
                sheet.errors[place] = value
            elif kind == "n" and value is not None:
                sheet.cells[place] = show(cell["style_id"])(value)
            elif value is not None:
                sheet.cells[place] = unescape(_text(value))

    with worksheet._get_source() as xml:
        parser = Parser(xml, worksheet._shared_strings, data_only=True)
        for _ in parser.parse():
            pass
    # A program that writes formulas, but cannot calculate them, saves 0 for each.
    if is_stale and not any(value for _, value in formulas):
        sheet.cells.update((place, UNSAVED) for place, value in formulas if value == 0)
    for span in parser.merged_cells.mergeCell if parser.merged_cells else ():
        sheet.merged.append(((span.min_row, span.min_col), (span.max_row, span.max_col)))
    return sheet


def _as_shown(number_format: str, epoch: datetime.datetime) -> Callable[[float], str]:
    from openpyxl.styles.numbers import STRIP_RE, is_date_format, is_timedelta_format
    from openpyxl.utils.datetime import from_excel

    codes = re.sub(r"\\.", "", STRIP_RE.sub("", number_format.split(";")[0])).lower()
    if is_date_format(number_format):
        has_day = re.search("[dy]|mmm", codes) is not None
        # A time's format may hide the day of a whole moment, but that of a duration does not.
        first_day = 0 if has_day else 1e8 if is_timedelta_format(number_format) else 366
        return lambda days: _text(
            days
            if not -1e6 < days < 2.9e6
            else from_excel(days, epoch, timedelta=not has_day and days < first_day)
        )
    # A laboratory keeps a limit as a number, and lets the format put a sign before it.
    if limit := re.fullmatch(r'["\\]?([<>≤≥]=?) ?"?([^<>≤≥]*)', number_format.split(";")[0]):
        number = _as_shown(limit[2], epoch)
        return lambda value: limit[1] + number(value)
    if "%" in number_format:
        return lambda value: f"{value * (100 if '%' in codes else 1):.15g}%"
    if re.fullmatch("00+", codes):
        return lambda value: _text(value).zfill(len(codes))
    return _text


def _read_other(book: Any, name: str, is_ods: bool, source: str) -> Sheet:
    from python_calamine import CellError

    found, sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods), Sheet()
    check_limit(found.height * found.width, MAX_SHEET_CELLS, source, "cells", "Save it as xlsx.")
    top, left = found.start or (0, 0)
    for row, values in enumerate(found.to_python(preserve_errors=True), start=top + 1):
        if values.count("") == len(values):
            continue
        for column, value in enumerate(values, start=left + 1):
            if isinstance(value, CellError):
                sheet.errors[row, column] = value.value
            elif is_ods and (time := _DURATION.fullmatch(str(value))):
                sheet.cells[row, column] = "{}{}:{}:{}".format(*time.groups())
            elif value != "":
                sheet.cells[row, column] = _text(value)
    for (top, left), (bottom, right) in () if is_ods else found.merged_cell_ranges:
        sheet.merged.append(((top + 1, left + 1), (bottom + 1, right + 1)))
    return sheet


def _text(value: Any) -> str:
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        # A fourth decimal keeps 3.504 from being read as thousands.
        return text + "0" if text[-4:-3] == "." and 1 <= abs(value) < 1000 else text
    if isinstance(value, datetime.timedelta):
        return clock_text(value.total_seconds())
    if isinstance(value, datetime.date):
        return str(value if isinstance(value, datetime.datetime) else f"{value} 00:00:00")
    return str(value).lower() if isinstance(value, bool) else str(value)
