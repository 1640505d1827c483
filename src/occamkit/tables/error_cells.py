"""Cells such as #DIV/0! in an xlsx sheet, which fastexcel reads as empty without a word."""

import io
import re
import zipfile
from xml.etree import ElementTree

_ERROR_CELL = re.compile(rb'<(?:\w+:)?c ([^>]*\bt="e"[^>]*)>.*?<(?:\w+:)?v>([^<]*)<', re.DOTALL)


def note_error_cells(data: bytes, sheet: str, notes: list[str]) -> None:
    """Name the first error cell, and count the others."""
    xml = _sheet_xml(data, sheet)
    errors = _ERROR_CELL.findall(xml) if b't="e"' in xml else []
    if errors:
        attributes, value = (part.decode() for part in errors[0])
        cell = re.search(r'\br="(\w+)"', attributes)
        place = f" in cell {cell[1]}" if cell else ""
        more = f" and {len(errors) - 1:,} more" if len(errors) > 1 else ""
        notes.append(f"Read the error {value}{place}{more} as missing.")


def _sheet_xml(data: bytes, sheet: str) -> bytes:
    """Return nothing for the other kinds of workbook."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            book, links = (
                ElementTree.fromstring(archive.read(f"xl/{part}"))
                for part in ("workbook.xml", "_rels/workbook.xml.rels")
            )
            entries = {entry.get("name"): entry.attrib for entry in book.iterfind(".//{*}sheet")}
            link = {key.rpartition("}")[2]: value for key, value in entries[sheet].items()}["id"]
            target = {one.get("Id"): one.attrib["Target"] for one in links}[link]
            return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    except (KeyError, zipfile.BadZipFile, ElementTree.ParseError):
        return b""
