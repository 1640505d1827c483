"""A text file as raw tables. Its separator is the one under which it holds the best table."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

import numpy as np
import polars as pl

from occamkit.errors import TableError
from occamkit.tables._limits import check_size
from occamkit.tables._options import ReadOptions
from occamkit.tables._raw import RawTable
from occamkit.tables._text import quoted, unnamed
from occamkit.tables.columns._clocks import is_clock_column
from occamkit.tables.columns._dates import is_date_column
from occamkit.tables.columns._notation import UNIT, VALUE
from occamkit.tables.columns._numbers import is_number_column, split_quantities
from occamkit.tables.formats._decoding import find_encoding, text_blocks
from occamkit.tables.formats._delimited import split_blocks
from occamkit.tables.layout._block import Block
from occamkit.tables.layout._pages import WIDTH, Pages
from occamkit.tables.layout._rows import Rows
from occamkit.tables.layout._table import find_table

# The first leaves each line whole. The comma and spaces lose a tie: they also occur within cells.
_ONE_COLUMN = "\x1f"
_SEPARATORS = (_ONE_COLUMN, "\t", ";", "|", ",", " ", "  ")
_OTHER_SIGNATURES = ("%pdf", "<?xml", "<!doctype", "<html", "<table", '{"', "[{", "{\n", "[\n")
_LOOSE_NUMBER = r"\S\s+[-+]?[\d.]+(\s|$)|^\s*[-+]?[\d.]+\s+\S"
_WITH_UNIT = rf"^[-+]?[0-9]+([.,][0-9]+)? ?{UNIT}$"
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 150, 20_000


def text_tables(
    file: IO[bytes], source: str, options: ReadOptions, batch_rows: int | None
) -> Iterator[RawTable]:
    encoding = options.encoding or find_encoding(file)
    if not batch_rows:
        # The text, 16 bytes for each of its short cells, and their values.
        check_size(5 * file.seek(0, 2), source)
    blocks = text_blocks(file, encoding, source)
    opening = list(islice(blocks, 1))
    while opening and sum(map(len, opening)) < _SAMPLE_CHARACTERS and (more := next(blocks, "")):
        opening.append(more)
    if (text := "".join(opening))[:100].lstrip().lower().startswith(_OTHER_SIGNATURES):
        raise TableError(f"{source} is JSON, HTML, XML or PDF. Save the table as CSV or xlsx.")
    separator, width = _best_separator(_sample(text, options), options.separator, source)
    pages = split_blocks(chain(opening, blocks), separator, width, source)
    shown = "," if separator == _ONE_COLUMN else separator[0]
    raw = RawTable(pl.DataFrame(), source, options, separator=shown, for_excel=encoding != "utf-8")
    if not options.encoding and not encoding.startswith(("utf", "ascii")):
        raw.note(f"Read the text as {encoding}; if letters look wrong, give --encoding.")
    tables, positions = find_table(
        Pages.collect(pages, options, on_disk=bool(batch_rows)), raw, batch_rows
    )
    first = next(tables)
    if len(positions) == 1 and not (options.separator or options.cells):
        _check_one_column(first)
    return chain([first], tables)


def _sample(text: str, options: ReadOptions) -> str:
    """Return lines from both ends of the text, or of the part that the options name."""
    top, _, bottom, _ = options.corners() if options.cells else (1, 1, 10**12, 1)
    lines = text.rstrip().split("\n")
    lines = lines[(options.header_line or top) - 1 : bottom] or lines
    n_lines = min(max(_SAMPLE_CHARACTERS // (len(lines[len(lines) // 2]) + 1), 8), _SAMPLE_LINES)
    lines = lines[:n_lines] + lines[n_lines:][-n_lines:]
    return "".join(f"{line}\n" for line in lines)


def _best_separator(sample: str, given: str | None, source: str) -> tuple[str, int]:
    """Return the separator, and the number of fields that it gives a row."""
    candidates = [given] if given else [_ONE_COLUMN, *(x for x in _SEPARATORS[1:] if x in sample)]
    scores, n_lines = {}, sample.count("\n")
    for one in sorted(candidates, key=lambda one: one == _ONE_COLUMN):
        scores[one] = _score(sample, one, source)
        # No other can beat full marks. Words with a space between them may tie as one column.
        if scores[one][0] >= n_lines and " " not in one and one != _ONE_COLUMN:
            return one, scores[one][1]
    best = max(candidates, key=lambda one: scores[one][0])
    return best, scores[best][1]


def _score(sample: str, separator: str, source: str) -> tuple[float, int]:
    """Count the rows of the table that a separator gives, and return their number of fields too.

    A row counts for less if its cells look as if they held several.
    """
    (page,) = split_blocks([f"\n{sample}"], separator, 1, source, strict=False)
    if (page := page.filter(pl.col(WIDTH) > 0)).height == 0:
        return 0.0, 1
    rows = Rows(page)
    block = Block(rows, 0, page.height)
    if (block.width == 1) != (separator == _ONE_COLUMN) or (
        separator == " " and not block.has_values
    ):
        return 0.0, block.width
    cells = rows.typed.fill_null("")
    doubts = [cells.str.contains(mark).to_numpy() for mark in ("[\t;|]", ",", _LOOSE_NUMBER)]
    is_value = cells.str.strip_chars(" ").str.contains(f"{VALUE}|{_WITH_UNIT}")
    is_one = (is_value & (cells.str.len_bytes() < 40)).to_numpy()
    credit = np.select([is_one, *doubts], [1, 0.25, 0.4, 0.4], 1).reshape(-1, page.height)
    credit = credit[: block.width].min(axis=0) * (rows.widths == block.width)
    names = 0.2 if block.names is None else credit[block.names]
    if block.names is not None and not names:
        names = 0.5 if rows.widths[block.names] > 1 else 0.2
    if separator == _ONE_COLUMN:
        # Any text is one column of words, so that is the last resort.
        names *= max(
            is_one[block.first : block.last + 1].sum() / max(block.last + 1 - block.first, 1), 0.1
        )
    return names * (1 + credit[block.first : block.last + 1].sum()), block.width


def _check_one_column(raw: RawTable) -> None:
    name, cells = raw.cells.columns[0], unnamed(raw.cells.to_series()).head(100).drop_nulls()
    marks = r"[\s,;|:~^]"
    has_number = cells.str.contains(rf"(^|{marks})[-+]?[\d.]+({marks}|$)")
    if 2 * has_number.sum() <= len(cells) or not re.search(marks, name):
        return
    if not (
        is_number_column(split_quantities(cells)) or is_date_column(cells) or is_clock_column(cells)
    ):
        raise TableError(
            f"{raw.source} reads as one column of text, {quoted(name)}. If it has several "
            "columns, give its --separator or the table's range, as in --cells A5:F40. If it "
            "really has one column, give --separator , to confirm that."
        )
