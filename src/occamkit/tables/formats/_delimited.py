"""Delimited text to pages of cells. pyarrow splits it, and each row keeps its line and width."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv

from occamkit._types import Indices
from occamkit.errors import TableError
from occamkit.tables._limits import MAX_CELL_BYTES, check_cell_lengths, check_size, check_width
from occamkit.tables.columns._notation import VALUE
from occamkit.tables.layout._pages import LINE, QUOTED, WIDTH

# In aligned text any run of spaces separates, or only a run of two if the cells hold spaces.
_ALIGNED = {" ": " ", "  ": "\t"}


def split_blocks(
    blocks: Iterable[str], separator: str, width: int, source: str, *, strict: bool = True
) -> Iterator[pl.DataFrame]:
    """Yield a page for each block of whole lines.

    width : the usual number of fields. Rows of another width are read more slowly.
    strict : refuse stray quotation marks and cells that are too long.
    """
    first_line, unclosed = 1, b""
    mark = _ALIGNED.get(separator, separator)
    for block in blocks:
        data = unclosed + _as_standard(block, separator, mark).encode()
        octets = np.frombuffer(data, np.uint8)
        starts = np.append(0, np.flatnonzero(octets == ord("\n")) + 1)
        cells, widths = _split(data, mark, width, source)
        spans = np.ones(cells.height, dtype=np.intp)
        if cells.height < len(starts) - 1 or data.count(b'"', starts[-2]) % 2:
            breaks = pl.all().str.count_matches("\n", literal=True)
            spans += cells.select(pl.sum_horizontal(breaks)).to_series().to_numpy()
        lines = np.cumsum(spans) - spans
        # A quoted cell that holds the block's last line end goes on in the next block.
        n_rows = cells.height - int(spans.sum() >= len(starts))
        unclosed = data[starts[spans[:n_rows].sum()] :]
        if strict and np.diff(starts[lines], append=len(data))[:n_rows].max(initial=0) > 1 << 16:
            check_cell_lengths(cells.head(n_rows), source)
        for row in np.flatnonzero(spans[:n_rows] > 1) if strict else ():
            text = data[starts[lines[row]] : starts[lines[row] + spans[row]]].decode()
            if _joins_rows(text, cells.row(int(row)), mark):
                raise _stray_quote(first_line + lines[row], source)
        opening = octets[starts[lines]]
        places = {LINE: first_line + lines, WIDTH: np.where(opening == ord("\n"), 0, widths)}
        yield pl.DataFrame(places | {QUOTED: opening == ord('"')}).hstack(cells).head(n_rows)
        first_line += int(spans[:n_rows].sum())
        if len(unclosed) > MAX_CELL_BYTES:
            break
    if unclosed and strict:
        raise _stray_quote(first_line, source)


def _as_standard(text: str, separator: str, mark: str) -> str:
    """Take out the spaces that only align the cells or precede a quoted one."""
    if separator in _ALIGNED:
        text = re.sub(r"(?m)^[ \t]+|(?<![ \t])[ \t]++$", "", text)
        return re.sub(r"[ \t]{2,}|\t", mark, text)
    # Within a quoted cell, every quotation mark is followed by another, or ends the cell.
    mark = re.escape(mark)
    return re.sub(rf'({mark}) ++"(?!["\n]|{mark})', r'\1"', text) if '"' in text else text


def _split(data: bytes, mark: str, width: int, source: str) -> tuple[pl.DataFrame, Indices]:
    """Return the cells, padded with null, and the number of fields in each row."""
    check_width(width, source)
    names, others = [str(position) for position in range(width)], []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        others.append(row)
        return "skip"

    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
        pyarrow.csv.ParseOptions(
            delimiter=mark,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            check_utf8=False,
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    cells, widths = pl.DataFrame(table), np.full(len(table) + len(others), width)
    if not others:
        return cells, widths
    rows = [row.number - 1 for row in others]
    widths[rows] = [row.actual_columns for row in others]
    parts, places = [cells], [np.flatnonzero(widths == width)]
    for other in set(widths[rows].tolist()):
        text = "".join(f"{row.text}\n" for row in others if row.actual_columns == other)
        parts.append(_split(text.encode(), mark, other, source)[0])
        places.append(np.flatnonzero(widths == other))
    check_size(16 * len(widths) * int(widths.max()), source)
    return pl.concat(parts, how="diagonal")[np.argsort(np.concatenate(places))], widths


def _joins_rows(text: str, cells: tuple[str | None, ...], mark: str) -> bool:
    """Tell whether two stray marks, such as ditto marks or inches, made one row of several."""
    long = (cell.replace('"', '""') for cell in cells if cell and "\n" in cell)
    if not all(f'"{cell}"' in text for cell in long):
        return True
    lines = text.replace('"', "").removesuffix("\n").split("\n")
    first, *rest = ([bool(re.match(VALUE, one)) for one in line.split(mark)] for line in lines)
    return text.count('"') == 2 and any(first) and all(kinds == first for kinds in rest)


def _stray_quote(line: int, source: str) -> TableError:
    return TableError(
        f"A quotation mark at line {line} of {source} opens a cell that does not close at the end "
        f"of a field, or within {MAX_CELL_BYTES:,} bytes. Remove the mark, or add the closing one."
    )
