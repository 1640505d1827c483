"""Delimited text to a grid of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

import numpy as np
import polars as pl

from occamkit._types import Indices
from occamkit.errors import TableError
from occamkit.tables.grid import Grid, Pages, check_width
from occamkit.tables.notation import digits_pattern, looks_like_value
from occamkit.tables.options import ReadOptions

# The comma is last, so that it loses a tie: it is also a decimal mark and punctuation.
_SEPARATORS = "\t;|,"
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 2_000_000


class _IrregularError(Exception):
    """The text has quoting that only the csv module reads."""


def split_text(
    read: Callable[[], Iterator[str]], options: ReadOptions, source: str, *, on_disk: bool
) -> Pages:
    """Split text into rows and fields, keeping every cell as it was typed.

    read : starts the text afresh, in blocks of whole lines.
    """
    # Excel lets a first line such as "sep=;" name the separator.
    hint = re.match(r'"?sep=([ -~\t])"?[;,\t]*(?=\n)', next(read(), ""), re.IGNORECASE)

    def blocks() -> Iterator[str]:
        rest = read()
        return chain([next(rest)[hint.end() :]], rest) if hint else rest

    separator = options.separator or (
        hint[1] if hint else _find_separator(blocks(), options.header_line or 1)
    )
    if separator != " ":
        with suppress(_IrregularError):
            return Pages.collect(_split_regular(blocks(), separator, source), on_disk=on_disk)
    return Pages.collect(_split_irregular(blocks(), separator, source), on_disk=on_disk)


def _find_separator(blocks: Iterable[str], first_line: int) -> str:
    """Return the separator that gives the most lines the same number of fields."""
    start = min(first_line - 1, 2**31)
    all_lines = (line[0] for block in blocks for line in re.finditer(r".*\n|.+", block))
    # A few lines tell as much as many do if they are very long.
    sample = list(islice(all_lines, start, start + _SAMPLE_LINES))
    sample = sample[: max(20, _SAMPLE_CHARACTERS // max(map(len, sample), default=1))]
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


def _split_regular(blocks: Iterable[str], separator: str, source: str) -> Iterator[Grid]:
    """Split with polars, which is fast, if each line is one row and all quoting is standard."""
    first_line = 1
    for block in blocks:
        widths = _count_fields(block, separator)
        width = int(widths.max())
        check_width(width, source)
        # polars takes its width from the first line, which may be a short title.
        names = separator.join(f'"{position}"' for position in range(width))
        text = f"{names}\n{block}".encode()
        cells = pl.read_csv(text, separator=separator, infer_schema=False).rechunk()
        if cells.height != len(widths):
            raise _IrregularError
        yield Grid(cells, first_line + np.arange(len(widths)), widths, separator)
        first_line += len(widths)


def _count_fields(block: str, separator: str) -> Indices:
    lines = pl.Series(block.removesuffix("\n").split("\n"))
    if '"' in block:
        mark, quoted = rf"\x{ord(separator):02x}", '"(?:[^"]|"")*"'
        field = f'(?:{quoted}|[^"{mark}]*)'
        if not lines.str.contains(f"^{field}(?:{mark}{field})*$").all():
            raise _IrregularError
        lines = lines.str.replace_all(quoted, "")
    return lines.str.count_matches(separator, literal=True).to_numpy().astype(np.intp) + 1


def _split_irregular(blocks: Iterable[str], separator: str, source: str) -> Iterator[Grid]:
    """Split with the csv module, which allows line breaks in cells and quotes inside words."""
    taken: list[str] = []
    blocks_done = 0

    def lines() -> Iterator[str]:
        nonlocal blocks_done
        for block in blocks:
            for line in io.StringIO(block):
                taken.append(line.replace("\t", " ").strip() + "\n" if separator == " " else line)
                yield taken[-1]
            blocks_done += 1

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
    rows, starts, start = [], [], 1
    while (row := _next_row(reader, taken, separator, start, source)) is not None:
        rows.append(row)
        starts.append(start)
        start += len(taken)
        taken.clear()
        if blocks_done:
            yield _as_grid(rows, starts, separator, source)
            rows, starts, blocks_done = [], [], 0
    if rows:
        yield _as_grid(rows, starts, separator, source)


def _next_row(
    reader: Iterator[list[str]], taken: list[str], separator: str, line: int, source: str
) -> list[str] | None:
    """Return the row that starts at `line`. The reader adds the lines that it uses to `taken`."""
    try:
        row = next(reader, None)
    except csv.Error as error:
        if len(taken) > 1 or "expected after" not in str(error):
            raise _unclosed_quote(line, source) from None
        # Text after a closing quote does no harm as long as the row ends with its line.
        row = _sample_rows(taken, separator)[0]
        if row[-1].endswith("\n"):
            raise _unclosed_quote(line, source) from None
    if row and _swallows_rows(taken, len(row), separator):
        raise _unclosed_quote(line, source)
    return row


def _as_grid(rows: list[list[str]], starts: list[int], separator: str, source: str) -> Grid:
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
