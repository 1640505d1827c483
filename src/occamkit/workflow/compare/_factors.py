"""Columns as labels: the treatments, and the groups that the user named or that the table shows."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from occamkit._caller import spell_option
from occamkit._types import Indices
from occamkit.errors import InputError
from occamkit.linear.mixed._nested_covariance import combined, is_constant_within
from occamkit.tables import Column, RawTable
from occamkit.tables._text import listed, quoted, tidy_name
from occamkit.workflow.encoding._identifiers import is_identifier, names_groups, read_cells

_CONTROL = re.compile(
    r"control|cont|ctrl|ctl|placebo|untreated|vehicle|sham|baseline|before|pre|none|reference"
    r"|standard|check|wt|wild.?type",
    re.I,
)
_UNIT = re.compile(
    r"((whole|main|sub)?[\W_]*plot|block|blk|rep|replicate|pair|person|animal|mouse|rat|litter|cage"
    r"|tank|pen|pot|plant|plate|site|farm|field|cent(re|er)|clinic|school|cluster|donor|subj|sample"
    r"|worker|operator|rater|judge)([\W_]*(no|nr|num|number))?\.?",
    re.I,
)
# Fractions with more values than this are a measurement, and more labels than this name units.
_MOST_LEVELS = 20
# Fewer blocks than this are fixed effects, unless the user names them: they show no variance.
FEWEST_BLOCKS = 5


class Factor(NamedTuple):
    """codes : (n,) each row's label, from 0. A row without one has a label of its own."""

    name: str
    codes: Indices

    @classmethod
    def of(cls, name: str, cells: pl.Series) -> "Factor":
        ranks = cells.rank("dense").fill_null(0).to_numpy().astype(np.intp)
        own = np.where(ranks > 0, ranks, np.arange(-len(ranks), 0))
        return cls(name, np.unique(own, return_inverse=True)[1])

    @property
    def size(self) -> int:
        return int(self.codes.max()) + 1

    def pairs(self, treatments: Indices) -> bool:
        """Say whether the labels recur, but never with the same treatment."""
        return self.size < len(treatments) == combined(self.codes, treatments).max() + 1


def read_treatments(raw: RawTable, name: str) -> pl.Series:
    return read_cells(raw, name, "category")[1]


def order_treatments(name: str, labels: pl.Series, reference: object) -> list[str]:
    """Return the levels that occur: the reference, then the rest in their natural order."""
    levels: list[str] = labels.unique().to_list()
    numbers = dict(zip(levels, map(_as_number, levels), strict=True))
    if len(levels) < 2:
        raise InputError(
            f"{quoted(name)} has {'only ' + listed(levels) if levels else 'no value'} in the rows "
            "that can be used, so there is nothing to compare. Choose another column."
        )
    numeric = not np.isnan(values := list(numbers.values())).any()
    measured = numeric and len(levels) > _MOST_LEVELS and np.any(np.mod(values, 1))
    if measured or len(levels) > 0.75 * len(labels):
        remedy = (
            f"For the slope of an amount, use occamkit fit with {spell_option('models', 'linear')}."
            if numeric
            else "Choose the column that says which treatment each row got."
        )
        raise InputError(
            f"{quoted(name)} has {len(levels):,} values in {len(labels):,} rows, so they are not "
            f"treatments that were repeated. {remedy}"
        )
    levels.sort(key=numbers.__getitem__ if numeric else _natural_key)
    if reference is None:
        found = [level for level in levels if _CONTROL.fullmatch(level)] or levels
    else:
        wanted = tidy_name(str(reference))
        found = [level for level in levels if level == wanted] or [
            level
            for level in levels
            if level.casefold() == wanted.casefold() or numbers[level] == _as_number(wanted)
        ]
    if not found:
        raise InputError(
            f"The reference {quoted(reference)} is not among the values of {quoted(name)} in the "
            f"rows that can be used. Choose from {listed(levels)}."
        )
    return [found[0], *(level for level in levels if level != found[0])]


def numbers_the_rows(column: Column, cells: pl.Series) -> bool:
    """Say whether a column only tells the rows apart, so that it is no covariate."""
    if column.kind == "category":
        return cells.drop_nulls().n_unique() == cells.count() or is_identifier(column, cells)
    unique = cells.n_unique() == len(cells)
    counted = (_counts_up(column, cells) and cells.lt(3).any()) or _is_unit(column)
    return (unique and counted and _is_whole(column, cells)) or is_identifier(column, cells)


def looks_like_groups(column: Column, cells: pl.Series, treatments: Indices) -> bool:
    """Say whether a column's values name pairs, blocks or clusters, by its name or its layout."""
    labelled = column.kind == "category"
    if not (labelled or _is_whole(column, cells)):
        return False
    units, n = Factor.of(column.name, cells), len(cells)
    if not 1 < units.size < n or 2 * cells.null_count() > n:
        return False
    if names_groups(column, cells, ()) or _is_unit(column):
        return True
    if labelled and units.size > _MOST_LEVELS and units.size <= 0.8 * n:
        return True
    repeats = np.bincount(combined(units.codes, treatments))
    complete = len(repeats) == units.size * (treatments.max() + 1) and not np.ptp(repeats)
    if complete:
        return labelled or units.pairs(treatments)
    if not (labelled or _counts_up(column, cells)) or units.size > 0.7 * n:
        return False
    if is_constant_within(treatments, units.codes):
        return units.size > treatments.max() + 1
    return units.pairs(treatments)


def nest(groups: Sequence[Factor], other: Factor) -> list[Factor] | None:
    """Return the groups, outermost first, with one more where it fits; None if it crosses them."""
    inside = [is_constant_within(one.codes, other.codes) for one in groups]
    place = sum(inside)
    if all(inside[:place]) and all(
        is_constant_within(other.codes, g.codes) for g in groups[place:]
    ):
        is_new = not place or other.size > groups[place - 1].size
        return [*groups[:place], *[other] * is_new, *groups[place:]]
    return None


def _is_unit(column: Column) -> bool:
    return column.unit is None and bool(_UNIT.fullmatch(column.name))


def _is_whole(column: Column, cells: pl.Series) -> bool:
    return column.kind == "number" and column.unit is None and bool((cells % 1 == 0).all())


def _counts_up(column: Column, cells: pl.Series) -> bool:
    """Say whether the values are consecutive whole numbers, of which a few may have been lost."""
    if not (_is_whole(column, cells) and cells.count()):
        return False
    values = np.unique(cells.drop_nulls().to_numpy())
    return bool(values[0] >= 0 and len(values) >= 0.85 * (np.ptp(values) + 1))


def _as_number(label: str) -> float:
    try:
        return float(label.replace(",", "."))
    except ValueError:
        return np.nan


def _natural_key(label: str) -> tuple[list[str | float], str]:
    """Put "dose 5" before "dose 10"."""
    pieces = re.split(r"(\d+(?:\.\d+)?)", label.casefold())
    return [float(piece) if i % 2 else piece for i, piece in enumerate(pieces)], label
