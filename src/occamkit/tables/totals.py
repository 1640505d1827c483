"""Rows of totals and averages under a table, told from data by their label and arithmetic."""

import re

import numpy as np
import polars as pl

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
    """Drop the last rows if they summarise those above."""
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
        elif label[1]["total"]:
            notes.append(f"Kept the {quoted(label[1][0])} row at {body.place(row)} as data.")
    if start == len(body) and _is_unlabelled_total(body.cells):
        keep[-1] = False
        notes.append(f"Skipped {body.place(-1)}, which holds the sums of the rows above.")
    return body if keep.all() else body.keep(keep)


def _label(body: Grid, row: int) -> tuple[int, re.Match[str]] | None:
    """Return the position and the word of the row's summary label, if its only text is one."""
    cells = [tidy_name(cell) for cell in body.cells.row(row)]
    words = [
        position
        for position, cell in enumerate(cells)
        if cell.lower() not in MISSING_SPELLINGS and not re.match(r"\W*\d", cell)
    ]
    match = _LABEL.fullmatch(cells[words[0]]) if len(words) == 1 else None
    return (words[0], match) if match else None


def _summarises(row: pl.DataFrame, data: pl.DataFrame, position: int, label: re.Match[str]) -> bool:
    labels = data[:, position].str.strip_chars().str.to_lowercase()
    if label[0].lower() in labels:
        return False
    if 2 * _values(labels).size > labels.count():
        return True
    pairs = [
        (values[-1], values[:-1])
        for above, cell in zip(data, row, strict=True)
        if _values(cell).size and (values := _values(pl.concat([above, cell]))).size > 2
    ]
    if not pairs:
        return bool(label["total"]) and len(data) > 2 and data.width > 1
    if label["total"] and all(_towers(value, above) for value, above in pairs):
        return True
    agree = [_is_statistic(value, above, label[0].lower()) for value, above in pairs]
    return 2 * sum(agree) >= len(agree)


def _values(cells: pl.Series) -> np.ndarray:
    digits = split_quantities(cells).digits
    return read_digits(digits, decimal_mark_shown(digits) or ".").drop_nulls().to_numpy()


def _towers(value: float, above: np.ndarray) -> bool:
    """Tell whether a value is on the scale of a total, though rows were since added or removed."""
    return bool(abs(value) > max(2 * np.abs(above).max(), abs(above.sum()) / 2))


def _is_statistic(value: float, above: np.ndarray, label: str) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        if label.startswith(("min", "max")):
            expected = [above.min() if label.startswith("min") else above.max()]
        elif label.startswith(("sd", "st")):
            expected = [above.std(), above.std(ddof=1)]
        elif label.startswith("median"):
            expected = [np.median(above)]
        else:
            expected = [above.sum(), above.mean(), above.size]
        # The summary may have been rounded for display.
        return bool(np.isclose(value, expected, rtol=5e-3, atol=0).any())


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
