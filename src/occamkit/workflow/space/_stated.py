"""Factors and fixed values as the user states them, in text or in Python."""

import csv
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from occamkit._caller import warn
from occamkit._types import Array
from occamkit.errors import DataWarning, InputError, InputTypeError, TableError
from occamkit.tables import Column, RawTable, ReadOptions, as_raw_table, find_column, parse_column
from occamkit.tables._text import listed, quoted, tidy_name
from occamkit.workflow.space._factor import Factor

# The parts of a cell's error that make sense only for a file.
_OF_FILES = re.compile(r"( at row \d+)? of stated|(?<=\.) [^.]*--(missing|ignore).*")
# Without a step, a range is rounded to a power of ten that splits it into at least this many.
_STEPS, _MOST_STEPS = 100, 1e12
# An input that the table has in whole numbers stays so, in a range of at least this many.
_WHOLE_STEPS = 5
# A range or a list that is written another way: 20-80, 20 to 80, 20;40;60, 20 40 60.
_MISWRITTEN = re.compile(r"-?[\d.]+(\s*([-–~]|\.\.+|to)\s*-?[\d.]+|([;\s]+-?[\d.]+)+)")
_FORMS = "heat=20:180, heat=20:180:5, dose=0.01:10:log or cure=air,oven"


def read_factors(
    stated: Any, known: Sequence[Factor] | None = None, unused: Collection[str] = ()
) -> list[Factor]:
    """Return the `known` factors with the stated ones in their place, and then any others.

    known : a model's inputs. If given, other names must be among its `unused` columns.
    """
    factors = {factor.name: factor for factor in known or ()}
    names, seen = [*factors, *unused], set()
    for name, given in _pairs(stated, names, "factor", _FORMS):
        name = tidy_name(name) if known is None else _find(name, names, "be a factor")
        if name.casefold() in seen or not name:
            problem = f"{name!r} is given twice" if name else "one has none"
            raise InputError(f"Each factor needs a name of its own, but {problem}.")
        seen.add(name.casefold())
        try:
            factors[name] = replace(_factor(name, given, factors.get(name)), stated=True)
        except InputError as error:
            raise InputError(f"Cannot use the factor {name}. {error}") from None
    return list(factors.values())


def with_fixed(factors: Sequence[Factor], fix: Any, reading: ReadOptions | None) -> list[Factor]:
    """Pin the inputs that `fix` names: a mapping, a table of one row, or texts COL=VALUE."""
    if isinstance(fix, RawTable):
        fix, reading = {cells.name: cells[0] for cells in fix.cells}, fix.options
    if not isinstance(fix, Mapping | list | tuple | None):
        raise InputTypeError("fix must map columns to values, as in {'age_days': 28}.")
    factors, names, pinned = list(factors), [factor.name for factor in factors], set()
    for name, given in _pairs(fix, names, "fix", "age_days=28"):
        place = names.index(_find(name, names, "be fixed"))
        factor, name = factors[place], names[place]
        if place in pinned:
            raise InputError(f"{name} is fixed twice. Give it one value.")
        pinned.add(place)
        try:
            value = _pinned_value(factor, given, reading)
        except InputError as error:
            raise InputError(f"Cannot fix {name} at {quoted(given)}. {error}") from None
        factors[place] = replace(factor.only([value]), stated=True)
    return factors


def find_places(wanted: Any, factors: Sequence[Factor]) -> tuple[int, ...]:
    """Return the places of the inputs that a whole batch shares."""
    names = [factor.name for factor in factors]
    wanted = [wanted] if isinstance(wanted, str) else () if wanted is None else wanted
    if not isinstance(wanted, Iterable):
        raise InputTypeError("same must be the name of an input, or a list of names.")
    wanted = [x for one in map(str, wanted) for x in ([one] if one in names else one.split(","))]
    return tuple(sorted({names.index(_find(x, names, "be kept the same")) for x in wanted}))


def _find(name: str, names: Sequence[str], wish: str) -> str:
    source = f"the model's inputs, so it cannot {wish}"
    return find_column(RawTable(pl.DataFrame(schema=list(dict.fromkeys(names))), source), name)


def _pairs(stated: Any, names: Sequence[str], option: str, example: str) -> list[tuple[str, Any]]:
    if isinstance(stated, Mapping):
        return [(str(name), given) for name, given in stated.items()]
    texts = [stated] if isinstance(stated, str) else () if stated is None else stated
    if not isinstance(texts, list | tuple) or not all(isinstance(x, str) for x in texts):
        raise InputTypeError(
            "factors must map names to ranges or lists, as in "
            "{'heat': (20, 180), 'cure': ['air', 'oven']}."
        )
    pairs = []
    for text in texts:
        if "=" not in text:
            raise InputError(f"--{option} takes a name and a value, as in {example}, not {text!r}.")
        # A column's name may itself hold an equals sign.
        whole = [name for name in names if text.startswith(f"{name}=")]
        name = max(whole, key=len, default=text.partition("=")[0])
        pairs.append((name, text[len(name) + 1 :].strip()))
    return pairs


def _pinned_value(factor: Factor, given: Any, reading: ReadOptions | None) -> float:
    value = factor.values(_cells(factor.column, [given], reading))[0]
    if factor.levels is not None and value not in factor.settings:
        allowed = factor.cells(np.array(factor.settings)).drop_nulls().sort()
        raise InputError(
            f"The model knows only {listed(allowed)}. To try a new level, give it with --factor."
        )
    if np.isnan(value):
        raise InputError("Give it a value.")
    low, high = factor.ends
    if factor.stated and not (
        value in factor.settings if factor.settings else low <= value <= high
    ):
        raise InputError(
            f"As a factor, {factor.in_words(steps=bool(factor.settings))}. Change one of the two."
        )
    return float(value)


def _cells(column: Column, given: Sequence[Any], reading: ReadOptions | None = None) -> pl.Series:
    """Read values as cells of the column."""
    if len({type(x) for x in given}) > 1:
        given = [float(x) if all(map(_is_number, given)) else str(x) for x in given]
    raw = replace(as_raw_table({column.name: list(given)}), source="stated")
    try:
        return parse_column(replace(raw, options=reading or raw.options), column)
    except TableError as error:
        raise InputError(_OF_FILES.sub("", str(error))) from None


def _factor(name: str, given: Any, known: Factor | None) -> Factor:
    is_category = known is not None and known.levels is not None
    if is_text := isinstance(given, str):
        given = _split(given, is_category)
    elif isinstance(given, Mapping):
        raise InputError("Give a range as a tuple, such as (20, 180), or its values as a list.")
    elif not isinstance(given, Iterable):
        given = [given]
    is_range = isinstance(given, tuple) and len(given) in (2, 3) and not is_category
    if is_range and (known or is_text or any(map(_is_number, given[:2]))):
        return _range(known.column if known else Column(name, "number"), given, known)
    given = [x.item() if isinstance(x, np.generic) else x for x in given]
    if not given or any(x is None or x == "" for x in given):
        raise InputError(f"A value is empty. Write it as in {_FORMS}.")
    if known is None and all(isinstance(x, bool) for x in given):
        known = Factor.of_levels(Column(name, "boolean", ("false", "true")), ("false", "true"))
    elif known is None and not all(map(_is_number, given)):
        labels = tuple(dict.fromkeys(map(str, given)))
        if len(words := [x for x in labels if not _is_number(x)]) < len(labels) / 2:
            warn(f"{name} is taken as a category, since {words[0]!r} is not a number.", DataWarning)
        return Factor.of_levels(Column(name, "category", labels), labels)
    column = known.column if known else Column(name, "number")
    if known and known.levels is not None:
        cells = _cells(column, given)
        known = known.with_labels(cells.cast(pl.String))
        return known.only(_finite(known.values(cells)))
    values = _numbers(column, given)
    low, high = float(values.min()), float(values.max())
    # Values such as 1, 10 and 100 are evenly spread only on a log scale.
    log = low > 0 and high > 20 * low and np.median(values) < (low + high) / 5
    return Factor(column, low, high, log=bool(log)).only(values)


def _split(text: str, is_category: bool) -> list[str] | tuple[str, ...]:
    """Return the parts of a range as a tuple, and other values as a list."""
    values = [x.strip() for x in next(csv.reader([text.replace("\n", " ")], skipinitialspace=True))]
    with_colon = [":" in value for value in values]
    if not is_category and _MISWRITTEN.fullmatch(text):
        raise InputError("Write a range with a colon, as in 20:80, and a list with commas.")
    if is_category or not any(with_colon):
        return values
    if len(values) > 1:
        if any(re.search(r"=\s*-?[\d.]+:", value) for value in values):
            raise InputError("Give each factor its own --factor option.")
        if not all(with_colon) and re.fullmatch(r"[-\d\s,:]+(log)?", text):
            raise InputError("Write a range with decimal points and no commas, as in 0.5:2.5.")
        return values
    if len(parts := tuple(x.strip() for x in text.split(":"))) > 3:
        raise InputError(f"Write it as in {_FORMS}.")
    return parts


def _range(column: Column, given: tuple[Any, ...], known: Factor | None) -> Factor:
    low, high = _numbers(column, given[:2]).tolist()
    third = given[2] if len(given) == 3 else None
    log = isinstance(third, str) and third.lower() == "log"
    if low > high:
        raise InputError(f"Give the lower end first, not {given[0]} and then {given[1]}.")
    if log and low <= 0:
        raise InputError("A log scale needs a range above zero.")
    # A wider range does not change the scale on which the table has an input.
    log |= third is None and low > 0 and known is not None and known.log
    if low == high:
        return Factor(column, low, high).only([low])
    if third is None or log:
        power = math.log10(min(low * 10, high - low) if log else high - low) - math.log10(_STEPS)
        step = float(f"1e{math.floor(power + 1e-9) - log}")
        if known and not known.log and not log:
            whole = known.step >= 1 and high - low >= _WHOLE_STEPS and not (low % 1 or high % 1)
            step = max(step, 1.0) if whole else min(step, known.step)
        step = max(step, 1.0) if column.kind == "date" and high - low >= 1 else step
        return Factor(column, low, high, step, log=log)
    if not (
        _is_number(third) and (high - low) / _MOST_STEPS < float(third) <= (high - low) * 1.001
    ):
        raise InputError(
            "The third part of a range must be the word log, or a positive step no larger than the "
            f"range, not {quoted(third)}. In Python, give separate values as a list, not a tuple."
        )
    return Factor(column, low, high, float(third), origin=low, step_stated=True)


def _numbers(column: Column, given: Sequence[Any]) -> Array:
    if column.kind == "number" and all(map(_is_number, given)):
        return _finite(np.array([float(x) for x in given]))
    if column == Column(column.name, "number"):
        raise InputError(f"Its ends must be plain numbers, as in {_FORMS}. Put a unit in the name.")
    return _finite(Factor(column, 0, 1).values(_cells(column, given)))


def _finite(values: Array) -> Array:
    if not np.all(np.abs(values) < 1e100):
        raise InputError("One of its values is missing or infinite.")
    return values


def _is_number(value: Any) -> bool:
    if isinstance(value, str):
        # Codes such as 007 are labels.
        return bool(re.fullmatch(r"[-+]?(?!0\d)(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", value))
    return isinstance(value, Real) and not isinstance(value, bool)
