"""A grade: one of several classes that have an order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from occamkit._caller import spell_option
from occamkit._types import Array
from occamkit.distributions import Categorical, Ordinal
from occamkit.errors import InputError
from occamkit.inference.families import Family, Grades
from occamkit.tables import Column, RawTable, parse_column
from occamkit.tables._text import listed, quoted
from occamkit.workflow._notes import Note
from occamkit.workflow.targets._cells import refuse_cells
from occamkit.workflow.targets._classes import ClassTarget
from occamkit.workflow.targets._latent import LatentTarget


@dataclass(frozen=True, eq=False)
class GradeTarget(LatentTarget, ClassTarget):
    """`classes` and the column's levels run from the lowest grade to the highest."""

    task = "ordinal"

    @classmethod
    def of(cls, raw: RawTable, unordered: ClassTarget, order: Sequence[Any] | None) -> Self:
        column, classes = unordered.column, unordered.classes
        if column.kind == "boolean":
            column = replace(column, kind="category")
        if order is None:
            places = _numeric_order(column, classes)
            levels, classes = [column.levels[i] for i in places], classes[places]
        else:
            levels = _as_levels(column, order)
            if len(set(levels)) < len(levels) or None in levels:
                raise InputError(f"order must name each grade once, but is {listed(order, 20)}.")
            unnamed = ~np.isin(column.levels, levels)[
                np.nan_to_num(y := unordered.values(raw)).astype(int)
            ]
            problem = f"a grade that is not in {spell_option('order', *map(str, order))}. Add it."
            refuse_cells(raw, column.name, unnamed & ~np.isnan(y), problem)
            classes = _labels(dict(zip(column.levels, classes.tolist(), strict=True)), levels)
        family = Grades((1.0,) * (len(levels) - 2))
        return cls(replace(column, levels=tuple(levels)), classes, family=family)

    def families(self, outcomes: Array, weights: Array) -> list[tuple[Family, float]]:
        return [(Grades.of(outcomes[:, 0], weights, self.n_classes), 0.0)]

    def notes(self, raw: RawTable) -> list[Note]:
        text = (
            f"The grades of {self.column.name} are in the order {' < '.join(self.column.levels)}."
        )
        return [Note("order", text)]

    def labelled(self, dist: Categorical) -> Ordinal:
        return Ordinal(dist.probs, self.classes)

    def columns(
        self, dist: Any, warnings: pl.Series, level: float, above: Any, below: Any
    ) -> dict[str, Any]:
        columns = super().columns(dist, warnings, level, None, None)
        grades = Ordinal(dist.probs, self.column.levels)
        lower, upper = grades.interval(level)
        ends = {"median": grades.icdf(0.5), "lower": lower, "upper": upper}
        columns = {"predicted": None} | {name: own.tolist() for name, own in ends.items()} | columns
        for name, limit, sign in (("above", above, 1), ("below", below, -1)):
            if limit is not None:
                if f"p_{name}" in columns:
                    raise InputError(f"p_{name} is taken by the grade {name!r}. Rename that grade.")
                beyond = sign * self._sides(name, limit) > 0
                columns[f"p_{name}"] = dist.probs[:, beyond].sum(axis=1).clip(0, 1)
        return columns

    def _sides(self, name: str, limit: Any) -> Array:
        """Return a number for each grade that is positive above the limit, and negative below."""
        levels = self.column.levels
        if (level := _as_levels(self.column, [limit])[0]) in levels:
            return np.arange(len(levels), dtype=float) - levels.index(level)
        if self.classes.dtype.kind in "if" and np.all(np.diff(self.classes) > 0):
            number = pl.Series([str(limit)]).cast(pl.Float64, strict=False)[0]
            if number is not None and np.isfinite(number):
                return self.classes - number
        raise InputError(
            f"{name} must be one of the grades {listed(levels, 20)}, not {quoted(limit)}."
        )


def _numeric_order(column: Column, classes: Any) -> Any:
    numbers = pl.Series(list(map(str, classes.tolist()))).cast(pl.Float64, strict=False)
    if classes.dtype.kind == "b":
        return np.arange(2)
    if numbers.has_nulls():
        raise InputError(
            f"The grades of {column.name!r} are words, so their order is not known. Give it from "
            f"lowest to highest, rearranging {spell_option('order', *column.levels[:20])}."
        )
    return numbers.arg_sort().to_numpy()


def _as_levels(column: Column, labels: Sequence[Any]) -> list[str]:
    """Return each label as the column spells it; one that the column lacks, as it is."""
    texts = pl.Series(column.name, [str(label).strip() for label in labels], dtype=pl.String)
    return parse_column(RawTable(texts.to_frame()), column).to_list()


def _labels(known: dict[str, Any], levels: list[str]) -> Any:
    """Return the grades in the type of the table's own, which may lack some of them."""
    usual = np.array(list(known.values()))
    numbers = pl.Series(levels).cast(pl.Float64, strict=False)
    if set(levels) <= set(known) and usual.dtype.kind in "bif":
        return np.array([known[level] for level in levels])
    if usual.dtype.kind in "if" and not numbers.has_nulls():
        values = numbers.to_numpy()
        return values if np.any(values % 1) else values.astype(usual.dtype)
    return np.array(levels, dtype=object)
