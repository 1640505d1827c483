"""Rows of totals and averages under a table, told from data by their label and arithmetic."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from occamkit._types import Array, Mask
from occamkit.tables.grid import Grid, Pages
from occamkit.tables.notation import decimal_mark_shown
from occamkit.tables.numbers import read_digits, split_quantities
from occamkit.tables.text import MISSING_SPELLINGS, quoted, tidy_name

_TOTAL = r"(grand |sub-? ?)?total(s|e|es|t)?|sum|summe|gesamt(summe)?|somme|suma|totaal|合計|合计"
_STATISTIC = (
    r"mean|average|avg|median|min(imum)?|max(imum)?|count|sd|st(d|andard)?\.? ?(dev(iation)?)?"
    r"|mittelwert|moyenne"
)
_LABEL = re.compile(rf"(?i)(?:(?P<total>{_TOTAL})|{_STATISTIC})\.?( ?\(.*\))? ?:?")


# Gives the numbers in cells of the column at a position, with NaN for other cells.
Reader = Callable[[int, pl.Series], Array]


@dataclass
class _Tally:
    """A row's value, and running sums of the numbers above it, less the first of them."""

    value: float
    size: int = 0
    first: float = 0.0
    offsets: float = 0.0
    squares: float = 0.0
    least: float = np.inf
    greatest: float = -np.inf
    smaller: int = 0
    larger: int = 0

    def add(self, numbers: Array) -> None:
        numbers = numbers[~np.isnan(numbers)]
        if numbers.size == 0:
            return
        self.first = self.first if self.size else numbers[0]
        self.size += numbers.size
        self.offsets += (numbers - self.first).sum()
        self.squares += ((numbers - self.first) ** 2).sum()
        self.least = min(self.least, numbers.min())
        self.greatest = max(self.greatest, numbers.max())
        self.smaller += int((numbers < self.value - _rounding(self.value)).sum())
        self.larger += int((numbers > self.value + _rounding(self.value)).sum())

    @property
    def total(self) -> float:
        return self.offsets + self.size * self.first

    @property
    def reach(self) -> float:
        return max(-self.least, self.greatest)

    def towers(self) -> bool:
        """Tell whether the value is on the scale of a total, though rows were since changed."""
        return abs(self.value) > max(2 * self.reach, abs(self.total) / 2)

    def is_statistic(self, word: str) -> bool:
        if word.startswith("median"):
            return 2 * max(self.smaller, self.larger) <= self.size
        if word.startswith(("min", "max")):
            return _shows(self.value, [self.least if word.startswith("min") else self.greatest])
        if word.startswith(("sd", "st")):
            scatter = max(self.squares - self.offsets * (self.offsets / self.size), 0)
            return _shows(self.value, [(scatter / max(self.size - d, 1)) ** 0.5 for d in (0, 1)])
        return _shows(self.value, [self.size if "count" in word else self.total / self.size])


def without_totals(body: Pages, notes: list[str]) -> Pages:
    """Drop subtotals, and the last rows if they summarise those above."""
    read = _reader(body)
    body = _without_subtotals(body, read, notes)
    tail = body.tail(9)
    start = len(tail)
    while start > 1 and _label(tail, start - 1):
        start -= 1
    data, lines = body.between(0, tail.lines[start - 1]), []
    for row in range(start, len(tail)):
        label = _label(tail, row)
        assert label is not None
        if _summarises(tail.cells[row], data, read, *label):
            lines.append(tail.lines[row])
            notes.append(f"Skipped the {quoted(label[1][0])} row at {tail.place(row)}.")
        elif not any(label[1][0] in cells for cells in data.column(label[0])):
            notes.append(f"Kept the {quoted(label[1][0])} row at {tail.place(row)} as data.")
    if start == len(tail) and _is_unlabelled_total(tail, body, read):
        lines.append(tail.lines[-1])
        notes.append(f"Skipped {tail.place(-1)}, which holds the sums of the rows above.")
    return body.without(lambda page: np.isin(page.lines, lines), ())[0]


def _reader(body: Pages) -> Reader:
    @cache
    def mark(position: int) -> str:
        return decimal_mark_shown(body.column(position)) or "."

    def read(position: int, cells: pl.Series) -> Array:
        quantities = split_quantities(cells)
        is_plain = quantities.plain is not None and mark(position) == "."
        numbers = quantities.plain if is_plain else read_digits(quantities.digits, mark(position))
        assert numbers is not None
        # Beyond this size, sums of squares overflow.
        return np.where(np.abs(numbers.to_numpy()) < 1e150, numbers.to_numpy(), np.nan)

    return read


def _mentions_total(page: Grid) -> Mask:
    pattern = rf"(?i)\b({_TOTAL})\b"
    flags = [cells.str.contains(pattern).fill_null(False) for cells in page.cells[:, :2]]
    return np.logical_or.reduce([flag.to_numpy() for flag in flags])


def _without_subtotals(body: Pages, read: Reader, notes: list[str]) -> Pages:
    """Drop labelled rows among the data if each holds the sums of the rows since the last one."""
    if sum(_mentions_total(page).sum() for page in body.read(range(min(2, body.width)))) < 2:
        return body
    sums, counts = np.zeros((2, body.width))
    lines, since, longest = [], 0, 0
    for page in body.read():
        values = np.column_stack([read(i, cells) for i, cells in enumerate(page.cells)])
        start = 0
        for row in [*np.flatnonzero(_mentions_total(page)), len(page)]:
            sums += np.nansum(values[start:row], axis=0)
            counts += np.isfinite(values[start:row]).sum(axis=0)
            since, start = since + row - start, row + 1
            if row == len(page) or not since:
                continue
            summed = np.flatnonzero((counts > 0) & np.isfinite(values[row]))
            if not _most(_shows(values[row, i], [sums[i]]) for i in summed):
                return body
            lines.append(page.lines[row])
            sums[:], counts[:], since, longest = 0, 0, 0, max(longest, since)
    # One row under each "total" is a table with that level, whose values may well be equal.
    if len(lines) < 2 or longest < 2:
        return body
    body, first = body.without(lambda page: np.isin(page.lines, lines), ())
    notes.append(f"Skipped {len(lines)} rows of subtotals, the first at {first}.")
    return body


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


def _summarises(
    row: pl.DataFrame, data: Pages, read: Reader, position: int, label: re.Match[str]
) -> bool:
    word, excess_numbers = label[0].lower(), 0
    for cells in data.column(position):
        if word in cells.str.strip_chars().str.to_lowercase():
            return False
        excess_numbers += 2 * int(np.isfinite(read(position, cells)).sum()) - cells.count()
    if excess_numbers > 0:
        return True
    tallies = [_tally(read(i, cell)[0], data, read, i) for i, cell in enumerate(row)]
    tallies = [tally for tally in tallies if tally.size]
    if not tallies:
        is_alone = sum(bool(tidy_name(cell)) for cell in row.row(0)) == 1
        return bool(label["total"]) and is_alone and data.width > 1
    if label["total"] and len(data) > 1:
        return _most(_shows(t.value, [t.total]) or t.towers() for t in tallies) or all(
            _shows(t.value, [t.total, t.total / t.size]) for t in tallies
        )
    return len(data) > 2 and _most(tally.is_statistic(word) for tally in tallies)


def _most(flags: Iterable[bool]) -> bool:
    return sum(1 if flag else -1 for flag in flags) > 0


def _tally(value: float, data: Pages, read: Reader, position: int) -> _Tally:
    tally = _Tally(value)
    for cells in () if np.isnan(value) else data.column(position):
        tally.add(read(position, cells))
    return tally


def _rounding(value: float) -> float:
    decimals = len(np.format_float_positional(value).partition(".")[2])
    return 0.5 * 10.0**-decimals if decimals else min(0.5, 0.05 * abs(value))


def _shows(value: float, candidates: list[float]) -> bool:
    """Tell whether a value is one of the candidates, perhaps rounded for display."""
    return bool(np.isclose(value, candidates, rtol=1e-6, atol=_rounding(value)).any())


def _is_unlabelled_total(tail: Grid, body: Pages, read: Reader) -> bool:
    """Tell whether the last row has nothing but two or more exact sums."""
    if len(body) < 6:
        return False
    data, sums = body.between(0, tail.lines[-2]), 0
    for position, cells in enumerate(tail.cells):
        if not tidy_name(cells[-1]):
            continue
        values = read(position, cells)
        # The rows just above nearly always tell, which spares a pass over the rest.
        if (np.abs(values[:-1]) >= abs(values[-1])).any():
            return False
        tally = _tally(values[-1], data, read, position)
        if tally.size < 5 or abs(tally.value) <= tally.reach:
            return False
        if not np.isclose(tally.value, tally.total, rtol=1e-6, atol=0):
            return False
        sums += 1
    return sums > 1
