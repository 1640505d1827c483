"""Text to numbers: decimal marks, thousands separators, signs and units."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from occamkit.errors import TableError
from occamkit.tables._raw import RawTable
from occamkit.tables._text import (
    MISSING_SPELLINGS,
    any_match,
    blank_out,
    first_true,
    quoted,
    tidy,
    unnamed,
    without,
)
from occamkit.tables.columns import _notation as notation
from occamkit.tables.columns import _units as units

Span = tuple[float, float]

_UNCERTAINTY = r" ?(?:±|\+/?-) ?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?"
# As in 4.3×10^-3, and in Fortran's 0.43D-02.
_POWER = r"(?:([0-9]) ?[×x*·] ?10\^|(\.[0-9]+)D)([-+−]?[0-9]{1,3})\b"
_LEADING_ZERO = r"^0[0-9]+$"
_SIGNED = {mark: f"^[-+]?{notation.digits_pattern(mark)}$" for mark in ".,"}


@dataclass(frozen=True)
class Quantities:
    """A column of text, taken apart as far as it can be without knowing the decimal mark.

    cells : the tidy text, null where missing.
    digits : the digits with their marks and a plain sign, null where the cell is no quantity.
    units : the unit of each cell, or None when no cell has one.
    plain : the values, when every cell is written as a program would write it.
    """

    cells: pl.Series
    digits: pl.Series
    units: pl.Series | None = None
    plain: pl.Series | None = None


def split_quantities(cells: pl.Series, missing: tuple[str, ...] = ()) -> Quantities:
    """Separate the sign and digits of each cell from its unit."""
    plain = _as_plain(cells)
    if plain is None:
        cells = without(tidy(cells), MISSING_SPELLINGS + missing)
        cells = cells.str.replace(rf"([0-9%]){_UNCERTAINTY}", "$1").str.replace("%%$", "%")
        cells = cells.str.replace(_POWER, "${1}${2}e${3}")
        plain = _as_plain(cells)
    if plain is not None:
        return plain
    is_bare = cells.str.contains(r"^-?[0-9]+(?:[.,][0-9]+)*$")
    needs_parts = cells.str.contains(notation.QUANTITY) & ~is_bare
    digits = blank_out(cells, ~is_bare)
    if not needs_parts.any():
        return Quantities(cells, digits)
    # Capturing groups is slow, so each distinct cell is taken apart once.
    distinct = cells.filter(needs_parts).unique()
    parts = distinct.str.extract_groups(notation.QUANTITY_PARTS).struct.unnest()
    negative = pl.col("before").str.contains("[-−–(]") | pl.col("minus").is_not_null()
    currency = pl.col("before").str.extract(f"({notation.CURRENCY})")
    parts = parts.select(
        digits=pl.when(negative).then(pl.lit("-")).otherwise(pl.lit(""))
        + pl.col("digits").str.replace("−", "-"),
        unit=pl.concat_str(currency, "unit", separator=" ", ignore_nulls=True).replace("", None),
    )
    signed, unit = (cells.replace_strict(distinct, part, default=None) for part in parts)
    return Quantities(cells, digits.fill_null(signed), unit if unit.count() else None)


def _as_plain(cells: pl.Series) -> Quantities | None:
    """Take the short way if every cell is missing, or a number as a program would write it."""
    values = cells.cast(pl.Float64, strict=False)
    gaps = np.flatnonzero(~np.isfinite(values.to_numpy()))
    if gaps.size > cells.null_count():
        # The first few tell a column of words, which spares a pass over the rest.
        for rows in filter(len, (gaps[:20], gaps[20:])):
            if any(
                cell and cell.lower() not in MISSING_SPELLINGS for cell in cells[rows].to_list()
            ):
                return None
        cells, values = cells.clone().scatter(gaps, None), values.scatter(gaps, None)
    return Quantities(cells, cells, plain=values)


def is_number_column(quantities: Quantities) -> bool:
    """Tell numbers, perhaps with stray cells among them, from labels that contain digits."""
    cells = quantities.cells
    if are_padded_codes([cells]):
        return False
    if quantities.plain is not None:
        return True
    is_number = (_is_valid(quantities.digits, ".") | _is_valid(quantities.digits, ",")) & ~(
        _has_label_suffix(quantities)
    )
    numbers, others = cells.filter(is_number), cells.filter(~is_number).drop_nulls()
    if numbers.is_empty() or others.is_empty():
        return others.is_empty()
    others = others.filter(~others.str.contains(notation.PLACEHOLDER))
    if len(numbers) >= 9 * len(others):
        return True
    others = others.filter(~others.str.contains(r"^[<>≤≥~≈]=? ?[-+]?[.,]?[0-9]"))
    is_measured = numbers.n_unique() > 10 or numbers.str.contains("[0-9][.,][0-9]").any()
    few_words = others.n_unique() <= min(10, numbers.n_unique())
    return others.is_empty() or (is_measured and few_words and len(numbers) > len(others))


def are_padded_codes(parts: Iterable[pl.Series]) -> bool:
    """Tell whether a column has leading zeros, as 01234 has, and no fraction."""
    padded = False
    for cells in parts:
        if any_match(cells, "[.,]"):
            return False
        padded = padded or any_match(cells, _LEADING_ZERO)
    return padded


def _is_valid(digits: pl.Series, mark: str) -> pl.Series:
    return digits.str.contains(_SIGNED[mark]).fill_null(False)


def _has_label_suffix(quantities: Quantities) -> pl.Series:
    """Flag cells such as "2nd" and "4WD", whose letters are not the column's unit."""
    if quantities.units is None:
        return quantities.cells.is_null()
    suffixes = quantities.units.drop_nulls().unique().to_list()
    shared = len({units.unit_key(suffix) for suffix in suffixes}) == 1
    cells = quantities.cells.drop_nulls()
    if shared and 2 * quantities.units.count() > len(cells):
        # A rare unit is believed beside measurements, but not in labels such as 3p and 3L tank.
        varies = cells.n_unique() > 10 or (any_match(cells, "[.,][0-9]") and " " not in suffixes[0])
        is_code = cells.str.contains("^[0-9]([A-Z]+|st|nd|rd|th)$|[0-9]th$").all()
        labels = [] if not is_code and (varies or units.is_common_unit(suffixes[0])) else suffixes
    elif all(len(suffix) == 1 and suffix.isupper() for suffix in suffixes):
        labels = suffixes
    else:
        labels = [suffix for suffix in suffixes if not units.is_common_unit(suffix)]
    return quantities.units.is_in(pl.Series(labels, dtype=pl.String).implode()).fill_null(False)


def to_numbers(
    raw: RawTable, name: str, quantities: Quantities, missing: tuple[str, ...], span: Span | None
) -> tuple[pl.Series, str | None]:
    """Return the values of a column of text, and their unit.

    span : the least and greatest size that the column had in training, which can settle 3,504.
    """

    def parts() -> Iterable[Quantities]:
        if raw.whole is None:
            return [quantities]
        columns = (unnamed(part.cells[name]).cast(pl.String) for part in raw.parts(name))
        return (split_quantities(cells, missing) for cells in columns)

    mark = raw.options.decimal or raw.settle(
        ("mark", name, missing, span), lambda: _decimal_mark(raw, parts(), span)
    )
    if mark is None:
        _refuse_two_readings(raw, name, quantities.digits)
    values = _values(raw, name, quantities, mark or ".")
    counts = raw.settle(("units", name, missing), lambda: _count_units(parts()))
    return values, _shared_unit(raw, name, quantities, values, counts)


def _values(raw: RawTable, name: str, quantities: Quantities, mark: str) -> pl.Series:
    if mark == "." and quantities.plain is not None:
        return quantities.plain
    values = read_digits(quantities.digits, mark)
    stray = first_true(quantities.cells.is_not_null() & ~values.is_finite().fill_null(False))
    if stray is not None:
        other_mark = "," if mark == "." else "."
        if values[stray] is None and _is_valid(quantities.digits, other_mark)[stray]:
            raise raw.cell_error(
                name,
                stray,
                f"but its decimal mark is taken to be {mark!r}. "
                "Use one mark throughout, or give --decimal.",
            )
        raise stray_error(raw, name, stray, "a number")
    return values


def read_digits(digits: pl.Series, mark: str) -> pl.Series:
    """Return the values under one decimal mark, with null for digits that it cannot explain."""
    digits = blank_out(digits, ~_is_valid(digits, mark))
    grouping = "[,'’ ]" if mark == "." else "[.'’ ]"
    if digits.str.contains(grouping).any():
        digits = digits.str.replace_all(grouping, "")
    return digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def stray_error(raw: RawTable, name: str, row: int, expected: str) -> TableError:
    """Return the error for a cell that is not of its column's kind."""
    value = str(raw.cells[name][row]).strip()
    problem = f"not {expected}. Correct it, or give --missing {quoted(value)} if it means no value"
    # Such cells are the smallest or the largest, so to call them missing would bias a model.
    if re.search(notation.LIMIT, value):
        problem = (
            "a limit (a censored value), and only a target can have limits. Leave the column out "
            "with --ignore, or write the limit as a plain number and flag those rows in another "
            "column"
        )
        return raw.cell_error(name, row, f"which is {problem}.")
    error = raw.cell_error(name, row, f"which is {problem}.")
    return error.offering("missing", {value: f"{quoted(value)} means no value"})


def _decimal_mark(raw: RawTable, parts: Iterable[Quantities], span: Span | None) -> str | None:
    """Settle the mark by the column, the other columns, then the training sizes, if they can."""
    low, high = (span[0] / 3, span[1] * 3) if span else (0, np.inf)
    plausible, in_doubt, only_points = [".", ","], False, True
    for digits in (part.digits for part in parts):
        if not any_match(digits, "[.,]"):
            continue
        # Most columns tell in their first cells, which spares passes over the rest.
        opening = [cell for cell in digits[:20].to_list() if cell]
        fitting = [m for m in ".," if all(re.match(_SIGNED[m], cell) for cell in opening)]
        if len(fitting) == 1:
            return fitting[0]
        is_doubtful = digits.str.contains(notation.TWO_READINGS)
        telling = digits.filter(digits.str.contains("[.,]") & ~is_doubtful).head(5_000)
        points, commas = (_is_valid(telling, mark).sum() for mark in ".,")
        if points or commas:
            return "," if commas > points else "."
        doubtful = digits.filter(is_doubtful)
        in_doubt |= len(doubtful) > 0
        only_points &= not doubtful.str.contains(",", literal=True).any()
        plausible = [
            m for m in plausible if read_digits(doubtful, m).abs().is_between(low, high).all()
        ]
    if not in_doubt:
        return "."
    if raw.decimal:
        return raw.decimal
    if only_points and raw.separator == ",":
        return "."
    if len(plausible) == 1:
        return plausible[0]
    return "." if only_points and raw.separator != ";" else None


def _refuse_two_readings(raw: RawTable, name: str, digits: pl.Series) -> None:
    row = first_true(digits.str.contains(notation.TWO_READINGS))
    if row is None:
        return
    point, comma = (read_digits(digits[row : row + 1], mark)[0] for mark in ".,")
    raise raw.cell_error(
        name,
        row,
        f"which could be {point:g} or {comma:g}. "
        "Give --decimal . for the first, or --decimal , for the second.",
    ).offering("decimal", {".": f"It is {point:g}", ",": f"It is {comma:g}"})


def _count_units(parts: Iterable[Quantities]) -> Counter[str | None]:
    """Count the cells in each unit and, under None, the bare numbers other than zero."""
    counts: Counter[str | None] = Counter()
    for part in parts:
        if part.plain is not None:
            counts[None] += int(np.count_nonzero(np.abs(part.plain.to_numpy()) > 0))
            continue
        is_bare = part.digits.str.contains("^[^eE]*[1-9]")
        if part.units is not None:
            is_bare &= part.units.is_null()
            counts.update(dict(part.units.drop_nulls().alias("unit").value_counts().rows()))
        counts[None] += int(is_bare.sum())
    return counts


def _shared_unit(
    raw: RawTable, name: str, quantities: Quantities, values: pl.Series, counts: Counter[str | None]
) -> str | None:
    spellings = [one for one in counts if one]
    if not spellings:
        return None
    unit = min(spellings, key=lambda one: (-counts[one], one))
    stated = quantities.cells.clear(len(values)) if quantities.units is None else quantities.units
    mostly_bare = 2 * counts[None] > counts.total()
    if mostly_bare and (not units.is_named_in(unit, name) or units.changes_scale(unit)):
        if (row := first_true(stated.is_not_null())) is not None:
            raise stray_error(raw, name, row, "a plain number like the others")
        return unit
    # Zero is zero in any unit.
    is_bare = stated.is_null() & (values != 0)
    others = [one for one in spellings if units.unit_key(one) != units.unit_key(unit)]
    differs = stated.is_in(others) if others else is_bare & False
    row = first_true(differs | is_bare if units.changes_scale(unit) else differs)
    if row is not None:
        raise raw.cell_error(
            name, row, f"but other cells are in {quoted(unit)}. Convert the column to one unit."
        )
    return unit
