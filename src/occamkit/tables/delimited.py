"""Delimited text to a grid of cells."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice

import numpy as np
import polars as pl

from occamkit.errors import TableError
from occamkit.tables.grid import Grid, check_width
from occamkit.tables.notation import digits_pattern, looks_like_value
from occamkit.tables.options import ReadOptions

# The comma is last, so that it loses a tie: it is also a decimal mark and punctuation.
_SEPARATORS = "\t;|,"
_SAMPLE_LINES = 200


def split_text(text: bytes, options: ReadOptions, source: str) -> Grid:
    """Split UTF-8 text into rows and fields, keeping every cell as it was typed."""
    # Excel lets a first line such as "sep=;" name the separator.
    hint = re.match(rb'"?sep=([ -~\t])"?[;,\t]*(?=\n)', text, re.IGNORECASE)
    if hint:
        text = text[hint.end() :]
    separator = options.separator or (
        hint[1].decode() if hint else _find_separator(text, options.header_line or 1)
    )
    grid = None if separator == " " else _split_regular(text, separator, source)
    return _split_irregular(text.decode(), separator, source) if grid is None else grid


def _find_separator(text: bytes, first_line: int) -> str:
    """Return the separator that gives the most lines the same number of fields."""
    start = min(first_line - 1, len(text))
    sample = [line.decode() for line in islice(io.BytesIO(text), start, start + _SAMPLE_LINES)]
    lines = [line for line in sample if line.strip()]
    lines = [line for line in lines if not line.startswith("#")] or lines
    if not lines:
        return ","
    rows = {separator: _sample_rows(lines, separator) for separator in _SEPARATORS}
    best = max(_SEPARATORS, key=lambda separator: _agreement(rows[separator]))
    is_one_name = len(rows[","][0]) == 1 if rows[","] else True
    if best == "," and is_one_name and all(_is_one_number(line) for line in lines[1:]):
        return ";" if any("," in line for line in lines) else ","
    if _agreement(rows[best]) > 0.5 or any(len(row) > 1 for row in rows[best][:1]):
        return best
    spaced = _sample_rows([line.strip() for line in lines], " ")
    # "12 kg" and "New York" are single cells, so spaces only separate where two numbers meet.
    if _agreement(spaced) > 0.9 and any(sum(map(looks_like_value, row)) > 1 for row in spaced):
        return " "
    return next((one for one in ",;\t|" if all(len(row) == 1 for row in rows[one])), ",")


def _is_one_number(line: str) -> bool:
    pattern = rf"[-+]?(?:{digits_pattern(',')}|{digits_pattern('.')})|[^,]*"
    return re.fullmatch(pattern, line.strip()) is not None


def _sample_rows(lines: list[str], separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    # Broken quoting is reported, with its line, when the whole text is split.
    with suppress(csv.Error):
        rows.extend(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    return rows


def _agreement(rows: list[list[str]]) -> float:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.values()) / len(rows) if widths else 0.0


def _split_regular(text: bytes, separator: str, source: str) -> Grid | None:
    """Split with polars, which is fast, if each line is one row and all quoting is standard."""
    widths = _count_fields(text, separator)
    if widths is None:
        return None
    width = int(widths.max())
    check_width(width, source)
    # polars takes its width from the first line, which may be a short title.
    names = separator.join(f'"{position}"' for position in range(width)).encode()
    cells = pl.read_csv(names + b"\n" + text, separator=separator, infer_schema=False)
    if cells.height != len(widths):
        return None
    return Grid(cells, np.arange(1, len(widths) + 1), widths, separator)


def _count_fields(text: bytes, separator: str) -> np.ndarray | None:
    mark = rf"\x{ord(separator):02x}"
    quoted = '"(?:[^"]|"")*"'
    field = f'(?:{quoted}|[^"{mark}]*)'
    file = io.BytesIO(text)
    counts = []
    while block := file.read(1 << 24) + file.readline():
        lines = pl.Series(block.decode().removesuffix("\n").split("\n"))
        if b'"' in block:
            if not lines.str.contains(f"^{field}(?:{mark}{field})*$").all():
                return None
            lines = lines.str.replace_all(quoted, "")
        counts.append(lines.str.count_matches(separator, literal=True).to_numpy())
    return np.concatenate(counts).astype(np.intp) + 1


def _split_irregular(text: str, separator: str, source: str) -> Grid:
    """Split with the csv module, which allows line breaks in cells and quotes inside words."""
    lines = list(io.StringIO(text))
    if separator == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows, starts = [], []
    while (start := reader.line_num) < len(lines):
        try:
            rows.append(next(reader))
        except csv.Error as error:
            if reader.line_num > start + 1 or "expected after" not in str(error):
                raise _unclosed_quote(start + 1, source) from None
            # Text after a closing quote does no harm as long as the row ends with its line.
            rows.append(_sample_rows([lines[start]], separator)[0])
            if rows[-1][-1].endswith("\n"):
                raise _unclosed_quote(start + 1, source) from None
        starts.append(start + 1)
        if _swallows_rows(lines[start : reader.line_num], len(rows[-1]), separator):
            raise _unclosed_quote(start + 1, source)
    widths = np.array([len(row) for row in rows], dtype=np.intp)
    check_width(int(widths.max()), source)
    columns = {
        str(position): [row[position] or None if position < len(row) else None for row in rows]
        for position in range(max(1, widths.max()))
    }
    cells = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    return Grid(cells, np.array(starts), widths, separator)


def _swallows_rows(lines: list[str], width: int, separator: str) -> bool:
    """Tell whether two stray quotes, such as ditto marks, made one row of several whole ones."""
    return (
        len(lines) > 1 and width > 2 and all(line.count(separator) == width - 1 for line in lines)
    )


def _unclosed_quote(line: int, source: str) -> TableError:
    return TableError(
        f"A quotation mark at line {line} of {source} opens a cell that does not close where it "
        "should. Remove the mark, or add its partner."
    )
