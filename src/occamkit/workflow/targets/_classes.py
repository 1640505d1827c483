"""A target that is one of several classes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from occamkit import metrics
from occamkit._caller import spell_option
from occamkit._types import Array
from occamkit.distributions import Categorical, Warp
from occamkit.errors import InputError
from occamkit.tables import RawTable, find_column, parse_column
from occamkit.tables._text import unnamed
from occamkit.workflow._notes import Note
from occamkit.workflow.encoding._encoder import Design
from occamkit.workflow.ensemble._classes import ClassMember, ClassStack, Repeats
from occamkit.workflow.ensemble._stack import HeldOutRows, Member, Stack, View
from occamkit.workflow.targets._target import Lessons, Target

_FEW_OF_A_CLASS = 5


@dataclass(frozen=True, eq=False)
class ClassTarget(Target):
    classes: NDArray[Any] = field()
    task = "classification"
    measure = "probability"

    def values(self, raw: RawTable) -> Array:
        cells = unnamed(parse_column(raw, self.column))
        if cells.dtype != pl.String:
            return cells.cast(pl.Float64).to_numpy()
        codes = {level: float(code) for code, level in enumerate(self.column.levels)}
        indices = cells.replace_strict(codes, default=None, return_dtype=pl.Float64)
        unseen = (cells.is_not_null() & indices.is_null()).arg_true()
        if len(unseen):
            raise raw.cell_error(
                find_column(raw, self.column.name),
                unseen[0],
                "a class that the model was not fitted on. Correct or remove that row.",
            )
        return indices.to_numpy()

    def strata(self, y: Array) -> Array:
        return y

    def member(self, name: str, model: Any, view: View, n_rows: int, warp: Warp | None) -> Member:
        return ClassMember(name, model, view, n_rows, self.n_classes)

    def fit_stack(
        self, members: Sequence[Member], rows: HeldOutRows, *, exact: bool
    ) -> tuple[Stack, Array]:
        return ClassStack.fit(members, rows, exact=exact)

    def finish(self, stack: ClassStack, lessons: Lessons) -> tuple[Stack, list[Note]]:
        if lessons.repeated is not None:
            repeats = Repeats.fit(
                lessons.design, lessons.y, lessons.weights, lessons.repeated.probs
            )
            stack = replace(stack, repeats=repeats)
        counts = np.bincount(lessons.y.astype(int), lessons.weights, minlength=self.n_classes)
        rare = ", ".join(self.column.levels[i] for i in np.flatnonzero(counts < _FEW_OF_A_CLASS))
        text = f"Too few rows to learn or check these classes well: {rare}."
        return stack, [Note("rare-classes", text, quotes_data=True)] if rare else []

    def scores(
        self, dist: Categorical, y: Array, means: Array | None, *, rough: bool
    ) -> dict[str, float]:
        return {"accuracy": metrics.accuracy(dist, y), "brier": metrics.brier(dist, y)}

    def row_scores(self, predictions: Array, usual: Array, y: Array, design: Design) -> Array:
        return predictions[..., np.arange(len(y)), y.astype(int)]

    def held_out_columns(
        self, dist: Categorical, y: Array, rng: np.random.Generator
    ) -> dict[str, Array]:
        return {"probs": dist.probs}

    def labelled(self, dist: Categorical) -> Categorical:
        return Categorical(dist.probs, self.classes)

    def point(self, dist: Categorical) -> NDArray[Any]:
        return dist.mode()

    def columns(
        self, dist: Any, warnings: pl.Series, level: float, above: float | None, below: float | None
    ) -> dict[str, Any]:
        if above is not None or below is not None:
            raise InputError(
                f"--{'below' if above is None else 'above'} applies to a number, but "
                f"{self.column.name} holds classes. Leave it out, or fit with "
                f"{spell_option('task', 'regression')}."
            )
        labels = self.column.levels
        chances = {f"p_{label}": p for label, p in zip(labels, dist.probs.T, strict=True)}
        return {
            "predicted": [labels[i] for i in dist.probs.argmax(axis=1)],
            **chances,
            "warning": warnings,
        }
