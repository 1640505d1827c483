"""Rows of totals and averages under a table, told from data by their label and arithmetic."""

import re

import numpy as np
import polars as pl

from occamkit._types import Array
from occamkit.tables.grid import Grid
from occamkit.tables.notation import decimal_mark_shown
from occamkit.tables.numbers import read_digits, split_quantities
from occamkit.tables.text import MISSING_SPELLINGS, quoted, tidy_name

_TOTAL = r"(grand |sub-? ?)?total(s|e|es|t)?|sum|summe|gesamt(summe)?|somme|suma|totaal|合計|合计"
_STATISTIC = (
    r"mean|average|avg|median|min(imum)?|max(imum)?|count|sd|st(d|andard)?\.? ?(dev(iation)?)?"
    r"|mittelwert|moyenne"
)
_LABEL = re.compile(rf"(?i)(?:(?P<total>{_TOTAL})|{_STATISTIC})\.?( ?\(.*\))? ?:?")


def without_totals(body: Grid, notes: list[str]) -> Grid:
    """Drop subtotals, and the last rows if they summarise those above."""
    body = _without_subtotals(body, notes)
    start = len(body)
    while start > max(1, len(body) - 8) and _label(body, start - 1):
        start -= 1
    data = body.cells[:start]
    keep = np.ones(len(body), dtype=bool)
    for row in range(start, len(body)):
        label = _label(body, row)
        assert label is not None
        if _summarises(body.cells[row], data, *label):
            keep[row] = False
            notes.append(f"Skipped the {quoted(label[1][0])} row at {body.place(row)}.")
        elif label[1][0] not in data[:, label[0]]:
            notes.append(f"Kept the {quoted(label[1][0])} row at {body.place(row)} as data.")
    if start == len(body) and _is_unlabelled_total(body.cells):
        keep[-1] = False
        notes.append(f"Skipped {body.place(-1)}, which holds the sums of the rows above.")
    return body if keep.all() else body.keep(keep)


def _without_subtotals(body: Grid, notes: list[str]) -> Grid:
    """Drop labelled rows among the data if each holds the sums of the rows since the last one."""
    is_labelled = np.zeros(len(body), dtype=bool)
    for cells in body.cells[:, :2]:
        is_labelled |= cells.str.contains(rf"(?i)\b({_TOTAL})\b").fill_null(False).to_numpy()
    rows = np.flatnonzero(is_labelled)
    starts = np.append(0, rows + 1)[:-1]
    rows, starts = rows[rows > starts], starts[rows > starts]
    # One row under each "total" is a table with that level, whose values may well be equal.
    if rows.size < 2 or (rows - starts).max() < 2:
        return body
    for start, row in zip(starts, rows, strict=True):
        pairs = _values_and_those_above(body.cells[int(row)], body.cells[start:row])
        if not _most([_shows(value, [above.sum()]) for value, above in pairs]):
            return body
    notes.append(f"Skipped {rows.size} rows of subtotals, the first at {body.place(rows[0])}.")
    return body.keep(~np.isin(np.arange(len(body)), rows))


def _label(body: Grid, row: int) -> tuple[int, re.Match[str]] | None:
    """Return the position and the word of the row's summary label, if it has one."""
    cells = [tidy_name(cell) for cell in body.cells.row(row)]
    words = [
        position
        for position, cell in enumerate(cells)
        if cell.lower() not in MISSING_SPELLINGS and not re.match(r"\W*\d", cell)
    ]
    match = _LABEL.fullmatch(cells[words[0]]) if words else None
    return (words[0], match) if match and (len(words) == 1 or match["total"]) else None


def _summarises(row: pl.DataFrame, data: pl.DataFrame, position: int, label: re.Match[str]) -> bool:
    labels = data[:, position].str.strip_chars().str.to_lowercase()
    if label[0].lower() in labels:
        return False
    if 2 * _values(labels).size > labels.count():
        return True
    pairs = _values_and_those_above(row, data)
    if not pairs:
        is_alone = sum(bool(tidy_name(cell)) for cell in row.row(0)) == 1
        return bool(label["total"]) and is_alone and data.width > 1
    if label["total"] and len(data) > 1:
        return _most([_shows(v, [above.sum()]) or _towers(v, above) for v, above in pairs]) or all(
            _shows(value, [above.sum(), above.mean()]) for value, above in pairs
        )
    word = label[0].lower()
    return len(data) > 2 and _most([_shows(v, _statistics(above, word)) for v, above in pairs])


def _most(flags: list[bool]) -> bool:
    return 2 * sum(flags) > len(flags)


def _values_and_those_above(row: pl.DataFrame, data: pl.DataFrame) -> list[tuple[float, Array]]:
    return [
        (values[-1], values[:-1])
        for above, cell in zip(data, row, strict=True)
        if _values(cell).size
        if (values := _values(pl.concat([above, cell]))).size > 1
    ]


def _values(cells: pl.Series) -> Array:
    digits = split_quantities(cells).digits
    values = read_digits(digits, decimal_mark_shown(digits) or ".")
    # Beyond this size, sums of squares overflow.
    return values.filter(values.abs() < 1e150).to_numpy()


def _towers(value: float, above: Array) -> bool:
    """Tell whether a value is on the scale of a total, though rows were since added or removed."""
    return bool(abs(value) > max(2 * np.abs(above).max(), abs(above.sum()) / 2))


def _statistics(above: Array, word: str) -> list[float]:
    if word.startswith(("min", "max")):
        return [above.min() if word.startswith("min") else above.max()]
    if word.startswith(("sd", "st")):
        return [above.std(), above.std(ddof=min(1, above.size - 1))]
    if word.startswith("count"):
        return [above.size]
    return [float(np.median(above)) if word.startswith("median") else above.mean()]


def _shows(value: float, candidates: list[float]) -> bool:
    """Tell whether a value is one of the candidates, perhaps rounded for display."""
    decimals = len(np.format_float_positional(value).partition(".")[2])
    rounding = 0.5 * 10.0**-decimals if decimals else min(0.5, 0.05 * abs(value))
    return bool(np.isclose(value, candidates, rtol=1e-6, atol=rounding).any())


def _is_unlabelled_total(cells: pl.DataFrame) -> bool:
    """Tell whether the last row has nothing but two or more exact sums."""
    if cells.height < 6:
        return False
    sums = 0
    for column in cells:
        if not tidy_name(column[-1]):
            continue
        for part in (pl.concat([column[:-1].head(100), column[-1:]]), column):
            values = _values(part)
            if values.size < 6 or not _values(column[-1:]).size:
                return False
            if abs(values[-1]) <= np.abs(values[:-1]).max():
                return False
        if not np.isclose(values[-1], values[:-1].sum(), rtol=1e-6, atol=0):
            return False
        sums += 1
    return sums > 1
