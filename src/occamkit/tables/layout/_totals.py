"""Rows of totals and averages, told from data by their label and their arithmetic."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from occamkit._types import Array
from occamkit.tables._raw import RawTable
from occamkit.tables._text import quoted
from occamkit.tables.columns._notation import decimal_mark_shown
from occamkit.tables.columns._numbers import read_digits, split_quantities
from occamkit.tables.layout._pages import LINE, Pages
from occamkit.tables.layout._rows import GAP, WORD, Rows

_TOTAL = r"(grand |sub-? ?)?total(s|e|es|t)?|sum|summe|gesamt(summe)?|somme|suma|totaal|合計|合计"
_STATISTICS: dict[str, Callable[[Array], list[float]]] = {
    _TOTAL: lambda x: [x.sum(), x.mean()],
    "mean|average|avg|mittelwert|moyenne": lambda x: [x.mean()],
    "median": lambda x: [np.median(x)],
    "min(imum)?": lambda x: [x.min()],
    "max(imum)?": lambda x: [x.max()],
    "count": lambda x: [x.size],
    r"sd|st(d|andard)?\.? ?(dev(iation)?)?": lambda x: [x.std(), x.std(ddof=min(x.size - 1, 1))],
}
_END_ROWS = 12


def without_totals(body: Pages, raw: RawTable) -> Pages:
    """Drop subtotals, and the rows at either end that summarise the others."""
    body = _without_subtotals(body, raw)
    if (last := body.end(_END_ROWS, last=True)).height < 2:
        return body
    rows = Rows(last)
    start = _first_summary(rows, body)
    data, lines = body.where(pl.col(LINE) <= rows.lines[start - 1]), []
    for row in range(start, last.height):
        # Under a statistic, a row's numbers tell what it is, whatever its label.
        column, statistic = _label(rows, row) or (int((rows.kinds[row] == WORD).argmax()), None)
        label, place = rows.text[row, column], raw.place_line(rows.lines[row])
        at = rows.columns[column]
        if any(label.lower() in page[at].str.to_lowercase() for page in data.read([at])):
            continue
        is_stray = rows.kinds[row, column] == WORD and (rows.kinds[:start, column] > WORD).all()
        if is_stray or _summarises(rows, row, body, data, statistic, _most if statistic else all):
            lines.append(rows.lines[row])
        fate = "Skipped" if rows.lines[row] in lines else "Kept"
        raw.note(f"{fate} the {quoted(label)} row at {place}.")
    body = body.without(lines)
    ends = [(rows, -1)] * (start == last.height) + [(Rows(body.end(_END_ROWS)), 0)]
    for end, row in ends:
        if _holds_sums(end, row, body):
            place = raw.place_line(end.lines[row])
            raw.note(f"Skipped {place}, which holds the sums of the other rows.")
            return body.without([end.lines[row]])
    return body


def _first_summary(rows: Rows, body: Pages) -> int:
    """Return the first row that is the statistic it names, or that only such labels follow."""
    start = len(rows.lines)
    while start > 1 and _label(rows, start - 1):
        start -= 1
    for row in range(1, start):
        if (label := _label(rows, row)) and (rows.kinds[row] > WORD).any():
            above = body.where(pl.col(LINE) < rows.lines[row])
            # A few rows fit by chance, and a design's corner is the least or greatest of them all.
            is_telling = above.count() > 4 and not label[1].startswith(("min", "max"))
            if is_telling and _summarises(rows, row, body, above, label[1], all):
                return row
    return start


def _any_statistic(x: Array) -> list[float]:
    spread, mean = x.std(ddof=min(x.size - 1, 1)), x.mean() or np.inf
    others = [spread**2, spread / x.size**0.5, spread / mean, 100 * spread / mean, np.ptp(x)]
    return others + [value for statistic in _STATISTICS.values() for value in statistic(x)]


def _label(rows: Rows, row: int) -> tuple[int, str] | None:
    """Return the column of a row's label, and the statistic that it names, if it does."""
    words = np.flatnonzero(rows.kinds[row] == WORD)
    for name in _STATISTICS if words.size else ():
        is_named = re.fullmatch(rf"(?i)({name})\.?( ?\(.*\))? ?:?", rows.text[row, words[0]])
        if is_named and (words.size == 1 or name == _TOTAL):
            return int(words[0]), name
    return None


def _numbers(pages: Pages, at: str) -> Array:
    """Return a column's numbers, with NaN for its other cells."""
    mark = decimal_mark_shown(page[at] for page in pages.read([at])) or "."
    parts = (split_quantities(page[at]) for page in pages.read([at]))
    values = np.concatenate([read_digits(part.digits, mark).to_numpy() for part in parts])
    # Beyond this size, sums of squares overflow.
    return np.where(np.abs(values) < 1e150, values, np.nan)


def _summarises(
    rows: Rows,
    row: int,
    body: Pages,
    data: Pages,
    statistic: str | None,
    enough: Callable[[list[bool]], bool],
) -> bool:
    n_rows, verdicts = data.count(), []
    candidates = _any_statistic if statistic is None else _STATISTICS[statistic]
    for column in np.flatnonzero(rows.kinds[row] > WORD):
        values = _numbers(body, rows.columns[column])
        value, above = values[row - len(rows.lines)], values[:n_rows][~np.isnan(values[:n_rows])]
        if above.size and not np.isnan(value):
            # A total stays one when rows are changed after it was typed.
            towers = statistic == _TOTAL and abs(value) > max(
                2 * np.abs(above).max(), abs(above.sum()) / 2
            )
            verdicts.append(towers or _shows(value, candidates(above)))
    if not verdicts:
        return len(rows.columns) > 1 and (statistic == _TOTAL or GAP in rows.kinds[row])
    return n_rows > (1 if statistic == _TOTAL else 2) and enough(verdicts)


def _without_subtotals(body: Pages, raw: RawTable) -> Pages:
    """Drop labelled rows among the data if each holds the sums of the rows since the last one."""
    labels = pl.any_horizontal(pl.col(body.columns[:2]).str.contains(rf"(?i)\b({_TOTAL})\b"))
    rows: list[int] = []
    lines: list[int] = []
    n_rows = 0
    for page in body.read(body.columns[:2]):
        flagged = page.select(labels).to_series().arg_true()
        rows += (flagged + n_rows).to_list()
        lines += page[LINE][flagged].to_list()
        n_rows += page.height
    starts = np.add([-1, *rows], 1)[:-1]
    groups = [
        (start, row, line)
        for start, row, line in zip(starts, rows, lines, strict=True)
        if row > start
    ]
    # One row under each "total" is a table with that level, whose values may well be equal.
    if len(groups) < 2 or max(row - start for start, row, _ in groups) < 2:
        return body
    votes = np.zeros(len(groups))
    for values in (_numbers(body, at) for at in body.columns):
        for group, (start, row, _) in enumerate(groups):
            if not (np.isnan(values[row]) or np.isnan(values[start:row]).all()):
                votes[group] += 1 if _shows(values[row], [np.nansum(values[start:row])]) else -1
    if votes.min() <= 0:
        return body
    raw.note(
        f"Skipped {len(groups)} rows of subtotals, the first at {raw.place_line(groups[0][2])}."
    )
    return body.without([line for *_, line in groups])


def _holds_sums(rows: Rows, row: int, body: Pages) -> bool:
    """Tell whether most numbers of the first or last row, and at least two, are exact sums."""
    filled = np.array(rows.columns)[rows.kinds[row] > WORD].tolist()
    least = max(len(filled) // 2 + 1, 2)
    # A series of dilutions opens with the sum of the rest too, but has no label.
    if len(rows.lines) < 6 or len(filled) < least or (row == 0 and WORD not in rows.kinds[0]):
        return False
    # The neighbouring rows nearly always tell, which spares a pass over the rest.
    cells = pl.Series(rows.text[:, rows.kinds[row] > WORD].ravel().tolist(), dtype=pl.String)
    digits = read_digits(split_quantities(cells).digits, decimal_mark_shown([cells]) or ".")
    nearby = np.abs(digits.to_numpy().reshape(len(rows.lines), -1))
    if np.sum((nearby >= nearby[row]).sum(axis=0) == 1) < least:
        return False
    columns = ((x[row], np.delete(x, row)) for x in (_numbers(body, at) for at in filled))
    n_sums = sum(
        np.sum(np.abs(others) > 0) > 2 and np.isclose(total, np.nansum(others), rtol=1e-6, atol=0)
        for total, others in columns
    )
    return bool(n_sums >= least)


def _most(flags: Iterable[bool]) -> bool:
    return sum(1 if flag else -1 for flag in flags) > 0


def _shows(value: float, candidates: list[float]) -> bool:
    """Tell whether a value is one of the candidates, perhaps rounded for display."""
    decimals = len(np.format_float_positional(value).partition(".")[2])
    rounding = 0.5 * 10.0**-decimals if decimals else min(0.5, 0.05 * abs(value))
    return bool(np.isclose(value, candidates, rtol=1e-6, atol=rounding).any())
