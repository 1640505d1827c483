"""From all the rows of a file to those of its table. Whatever is left out gets a note."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from occamkit._numerals import count
from occamkit.errors import TableError
from occamkit.tables._raw import RawTable, WholeFile
from occamkit.tables._text import quoted, tidy_name
from occamkit.tables.layout._block import Block
from occamkit.tables.layout._names import name_columns, read_header
from occamkit.tables.layout._pages import EMPTY_ABOVE, LINE, WIDTH, Pages, cell_name, is_filled
from occamkit.tables.layout._rows import COMMENT, Rows
from occamkit.tables.layout._totals import without_totals

_SAMPLE_CELLS, _FEWEST_SAMPLE_ROWS = 20_000, 30
# Another table competes if it has this many cells, or this share of those of the largest.
_RIVAL_CELLS, _RIVAL_SHARE = 100, 0.25


def find_table(
    pages: Pages, raw: RawTable, batch_rows: int | None = None
) -> tuple[Iterator[RawTable], list[str]]:
    """Return the table in batches, and its columns' positions. `raw` has all but the cells."""
    if not pages.stored:
        where = f"{raw.options.cells} of " if raw.options.cells else ""
        raise TableError(f"{where}{raw.source} is empty. It needs column names, then the data.")
    block = _find_block(pages, raw)
    (names, top), rows, line = read_header(block, raw.separator), block.rows, pl.col(LINE)
    first, last = rows.lines[block.first], rows.lines[block.last]
    for lines, where in (
        (line < rows.lines[top], "above the table"),
        ((line > rows.lines[block.top]) & (line < first), "under the names"),
        (line > last, "below the table"),
    ):
        if n_rows := (skipped := pages.where(lines)).count():
            number, _, _, *cells = skipped.end(1).row(0)
            opening = quoted(next(filter(None, map(tidy_name, cells)), ""))
            more = f" and {count(n_rows - 1, 'more row')}" * (n_rows > 1)
            raw.note(f"Skipped {opening} at {raw.place_line(number)}{more}, {where}.")
    body = _without_interruptions(pages.where(line.is_between(first, last)), block, top, raw)
    body = without_totals(body, raw)
    _check_widths(body, names, block, raw)
    positions = name_columns(body, names, block, raw)
    return _tables(body, positions, raw, batch_rows), list(positions.values())


def _find_block(pages: Pages, raw: RawTable) -> Block:
    """Apply the rule to the first and last rows, and to more if the data begins between them."""
    n_rows, options = max(_SAMPLE_CELLS // len(pages.columns), _FEWEST_SAMPLE_ROWS), raw.options
    if given := options.header_line:
        pages = pages.where(pl.col(LINE) >= given)
        if not pages.where(pl.col(LINE) == given).count():
            raise TableError(
                f"--header-line is {given}, but {raw.source} has no names there. "
                "Count lines from 1, blank ones included."
            )
    while True:
        head = pages.end(n_rows)
        tail = pages.where(pl.col(LINE) > head[LINE][-1]).end(n_rows // 2, last=True)
        rows = Rows(pl.concat([head, tail]) if tail.height else head)
        block = Block(rows, 0, len(rows.lines))
        if not tail.height or block.first < n_rows:
            break
        n_rows *= 4
    if options.cells or (given and block.top):
        block.last, block.stop = len(rows.lines) - 1, len(rows.lines)
    if given or (options.cells and block.top > 1):
        block.take_names(0)
    if block.last < block.first:
        raise _no_rows(raw)
    if not options.cells:
        _check_is_settled(block, raw)
    return block


def _check_is_settled(block: Block, raw: RawTable) -> None:
    rows = block.rows
    if block.names is None:
        line = rows.lines[block.first]
        error = TableError(
            f"{raw.source} seems to have no column names: {raw.place_line(line)} looks like data. "
            f"If it is data, give --cells {_cell_range(block)} to call the columns column_1, "
            f"column_2 and so on. If it really holds the names, give --header-line {line}."
        ).offering("cells", {_cell_range(block): "It is data: number the columns"})
        raise error.offering("header_line", {str(line): "Those are the names"})
    for start, stop in ((0, block.names), (block.last + 1, len(rows.lines))):
        if stop - start < 3 or not (other := Block(rows, start, stop)).has_values:
            continue
        is_settings = rows.is_setting[other.agreeing].all()
        least = block.size if is_settings else min(_RIVAL_CELLS, _RIVAL_SHARE * block.size)
        if other.names is not None and other.last > other.first and other.size >= least:
            raise TableError(
                f"{raw.source} holds more than one table. Choose with --cells "
                f"{_cell_range(block)} or --cells {_cell_range(other)}."
            ).offering("cells", {x: f"The one in {x}" for x in map(_cell_range, (block, other))})


def _cell_range(block: Block) -> str:
    rows, top, last = block.rows, block.top, block.last
    used = np.array(rows.columns, dtype=int)[rows.filled[top : last + 1].any(axis=0)] + 1
    return f"{cell_name(rows.lines[top], used[0])}:{cell_name(rows.lines[last], used[-1])}"


def _without_interruptions(body: Pages, block: Block, top: int, raw: RawTable) -> Pages:
    """Drop comments, and the header where it recurs, as it does in files joined end to end."""
    rows = block.rows
    heads = [tuple(rows.text[row]) for row in range(top, block.first) if rows.counts[row] > 1]
    key = rows.columns[int(block.columns.argmax())]
    openings = [head[rows.columns.index(key)] for head in heads]
    comments, suspects = [], []
    for page in body.read([WIDTH, key]):
        is_comment = page[key].str.contains(COMMENT) & (page[WIDTH] != block.width)
        if raw.separator == " ":
            is_comment |= page[key] == "#"
        comments += page[LINE].filter(is_comment).to_list()
        is_opening = page[key].fill_null("").str.strip_chars(" \t\ufeff").is_in(openings)
        suspects += page[LINE].filter(is_opening).to_list()
    pages = body.where(pl.col(LINE).is_in(suspects)).read(rows.columns) if suspects else ()
    repeats = [
        row[0] for page in pages for row in page.rows() if tuple(map(tidy_name, row[1:])) in heads
    ]
    for lines, what in ((comments, "comment"), (repeats, "repeated names")):
        if lines:
            more = f" and {len(lines) - 1:,} more" * (len(lines) > 1)
            raw.note(f"Skipped the {what} at {raw.place_line(lines[0])}{more}.")
    return body.without(comments + repeats)


def _check_widths(body: Pages, names: dict[str, str], block: Block, raw: RawTable) -> None:
    """Require a field for each name in each row, and beyond the header only empty fields."""
    n_names = max((int(at) + 1 for at, name in names.items() if name), default=block.width)
    beyond, last = [at for at in body.columns if at not in names], str(n_names - 1)
    # A last cell that can be empty would hide a row that an unquoted separator has shifted.
    can_hide = cache(lambda: not all(is_filled(page[last]).all() for page in body.read([last])))
    for page in body.read([WIDTH, *beyond]) if raw.separator else ():
        widths = page[WIDTH].to_numpy()
        is_long = widths > max(block.width, len(names))
        wrong = (widths < n_names) | (is_long & (is_long.any() and can_hide()))
        wrong = np.logical_or.reduce([wrong, *(is_filled(page[at]) for at in beyond)])
        for row in np.flatnonzero(wrong)[:1].tolist():
            remedy = "Keep a separator for each empty cell"
            if widths[row] > n_names:
                remedy = f"Put quotes around cells that contain {raw.separator!r}"
            raise TableError(
                f"The header of {raw.source} has {count(n_names, 'name')}, but line "
                f"{page[LINE][row]} has {count(widths[row], 'field')}. {remedy}, or give "
                "--separator, --header-line or --cells if the table was misread."
            )


def _tables(
    body: Pages, positions: dict[str, str], raw: RawTable, batch_rows: int | None
) -> Iterator[RawTable]:
    def tables(*names: str) -> Iterator[RawTable]:
        n_empty = None
        for page in body.read([EMPTY_ABOVE, *(positions[name] for name in names)]):
            for batch in page.iter_slices(batch_rows or page.height):
                cells = pl.DataFrame({name: batch[positions[name]] for name in names})
                counts = batch[EMPTY_ABOVE].to_numpy()
                gaps = np.diff(counts, prepend=counts[0] if n_empty is None else n_empty)
                n_empty, lines = counts[-1], batch[LINE].to_numpy()
                yield replace(raw, cells=cells, lines=lines, gaps=gaps, whole=whole)

    ends = [(page.height, *page[EMPTY_ABOVE][[0, -1]]) for page in body.read([EMPTY_ABOVE])]
    if not (ends and positions):
        raise _no_rows(raw)
    if n_empty := ends[-1][2] - ends[0][1]:
        raw.note(f"Skipped {count(n_empty, 'empty row')} among the data.")
    is_split = len(ends) > 1 or ends[0][0] > (batch_rows or np.inf)
    whole = WholeFile(dict.fromkeys(positions, pl.String()), tables) if is_split else None
    return tables(*positions)


def _no_rows(raw: RawTable) -> TableError:
    return TableError(f"{raw.source} has column names but no rows under them. Add the data.")
