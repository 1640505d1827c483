"""The cells of a workbook's sheets, each as the text that it shows but with all its digits.

openpyxl reads xlsx, and xlrd xls. calamine reads xlsb and ods, but gives no cell's format.
"""

import datetime
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import product
from typing import IO, Any
from xml.etree import ElementTree

from occamkit.tables._limits import MAX_SHEET_BYTES, MAX_SHEET_CELLS, check_limit, check_packing
from occamkit.tables.columns._clocks import clock_text

UNSAVED = "#UNSAVED!"
_DURATION = re.compile(r"(-?)PT(\d+)H(\d\d)M(\d\d(?:\.\d+)?)S")
_OFFICE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "table", "text")
)
NO_FORMATS = (
    "The formats of an xlsb file's cells cannot be read, so one shown as 12% was read as 0.12, and "
    "01234 as 1234. If the sheet has such cells, save it as xlsx."
)

Place = tuple[int, int]


@dataclass
class Sheet:
    """Only the cells that hold something, by row and column from 1."""

    cells: dict[Place, str] = field(default_factory=dict)
    errors: dict[Place, str] = field(default_factory=dict)
    merged: list[tuple[Place, Place]] = field(default_factory=list)


def open_workbook(
    file: IO[bytes], source: str, notes: list[str]
) -> dict[str, tuple[bool, Callable[[], Sheet]]]:
    """Return for each sheet whether it is visible, and a function that reads it."""
    file.seek(0)
    if (start := file.read(2)) != b"PK":
        return _open_xls(start + file.read())
    archive = zipfile.ZipFile(file)
    unpacked = sum(part.file_size for part in archive.filelist)
    check_packing(unpacked, file.seek(0, 2), source)
    check_limit(unpacked, MAX_SHEET_BYTES, source, "bytes unpacked", "Save the table as CSV.")
    parts = archive.namelist()
    book_xml = archive.read("xl/workbook.xml") if "xl/workbook.xml" in parts else b""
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
    ods = archive if "content.xml" in parts else None
    if "xl/workbook.bin" in parts:
        notes.append(NO_FORMATS)
    return {
        one.name: (one.visible == visible, partial(_read_other, other, one.name, ods, source))
        for one in other.sheets_metadata
    }


def _open_xls(content: bytes) -> dict[str, tuple[bool, Callable[[], Sheet]]]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=content,
        logfile=io.StringIO(),
        formatting_info=True,
        ragged_rows=True,
        ignore_workbook_corruption=True,
    )
    return {one.name: (not one.visibility, partial(_read_xls, one)) for one in book.sheets()}


def _read_xls(worksheet: Any) -> Sheet:
    import xlrd
    from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

    sheet, book = Sheet(), worksheet.book

    @cache
    def show(style: int, is_date: bool) -> Callable[[float], str]:
        found = book.format_map.get(book.xf_list[style].format_key)
        # The built-in formats of East Asian dates have no text.
        codes = (found and found.format_str) or ("yyyy" if is_date else "")
        return _as_shown(codes, MAC_EPOCH if book.datemode else WINDOWS_EPOCH)

    for row, cells in enumerate(worksheet.get_rows(), start=1):
        for column, cell in enumerate(cells, start=1):
            kind, value = cell.ctype, cell.value
            if kind == xlrd.XL_CELL_ERROR:
                sheet.errors[row, column] = xlrd.error_text_from_code.get(value, "#N/A")
            elif kind in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                sheet.cells[row, column] = show(cell.xf_index, kind == xlrd.XL_CELL_DATE)(value)
            elif value != "":
                is_truth = kind == xlrd.XL_CELL_BOOLEAN
                sheet.cells[row, column] = _text(bool(value) if is_truth else value)
    for top, bottom, left, right in worksheet.merged_cells:
        sheet.merged.append(((top + 1, left + 1), (bottom, right)))
    return sheet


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


def _read_other(book: Any, name: str, ods: zipfile.ZipFile | None, source: str) -> Sheet:
    """ods : the file, if it is an open document."""
    from python_calamine import CellError

    found, sheet = book.get_sheet_by_name(name, load_merged_cells=not ods), Sheet()
    check_limit(found.height * found.width, MAX_SHEET_CELLS, source, "cells", "Save it as xlsx.")
    top, left = found.start or (0, 0)
    for row, values in enumerate(found.to_python(preserve_errors=True), start=top + 1):
        if values.count("") == len(values):
            continue
        for column, value in enumerate(values, start=left + 1):
            if isinstance(value, CellError):
                sheet.errors[row, column] = value.value
            elif ods and (time := _DURATION.fullmatch(str(value))):
                sheet.cells[row, column] = "{}{}:{}:{}".format(*time.groups())
            elif value != "":
                sheet.cells[row, column] = _text(value)
    for (top, left), (bottom, right) in () if ods else found.merged_cell_ranges:
        sheet.merged.append(((top + 1, left + 1), (bottom + 1, right + 1)))
    if ods:
        _add_ods_formats(sheet, ods, name)
    return sheet


def _add_ods_formats(sheet: Sheet, ods: zipfile.ZipFile, name: str) -> None:
    """Add what calamine leaves out. Beside its number, a cell holds the text that it shows."""
    for rows, columns, cell in _ods_cells(ods, name):
        down, across = (
            int(cell.get(f"{_TABLE}number-{x}-spanned", 1)) for x in ("rows", "columns")
        )
        if down > 1:
            sheet.merged.append(
                ((rows[0], columns[0]), (rows[0] + down - 1, columns[0] + across - 1))
            )
        if (value := cell.get(f"{_OFFICE}value")) is None:
            continue
        shown = "".join(text for line in cell.findall(f"{_TEXT}p") for text in line.itertext())
        is_share = cell.get(f"{_OFFICE}value-type") == "percentage"
        sign = "".join(re.findall("^[<>≤≥]=?", shown))
        if not (is_share or sign or "%" in shown or re.fullmatch(r"0\d+", shown)):
            continue
        codes = "0%" if is_share else '0"%"' if "%" in shown else "0" * len(shown) * (not sign)
        text = _as_shown(sign + codes, datetime.datetime.min)(float(value))
        sheet.cells.update(
            (place, text) for place in product(rows, columns) if place in sheet.cells
        )


def _ods_cells(
    ods: zipfile.ZipFile, name: str
) -> Iterator[tuple[range, range, ElementTree.Element]]:
    """Yield each cell of a sheet, with the rows and the columns over which it is repeated."""
    rows, is_wanted = range(1), False
    with ods.open("content.xml") as xml:
        for event, element in ElementTree.iterparse(xml, ("start", "end")):
            if event == "start" and element.tag == f"{_TABLE}table":
                rows, is_wanted = range(1), element.get(f"{_TABLE}name") == name
            elif event == "end" and element.tag == f"{_TABLE}table-row":
                rows, columns = _repeated(element, "rows", rows), range(1)
                for cell in element if is_wanted else ():
                    yield rows, (columns := _repeated(cell, "columns", columns)), cell
                element.clear()


def _repeated(element: ElementTree.Element, axis: str, before: range) -> range:
    return range(before.stop, before.stop + int(element.get(f"{_TABLE}number-{axis}-repeated", 1)))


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
