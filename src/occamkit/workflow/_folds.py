"""Which rows are held out to check the model."""

import math
from dataclasses import dataclass

import numpy as np

from occamkit._types import Indices
from occamkit.errors import InputError
from occamkit.inference.repeats import replicate_groups
from occamkit.workflow._training_data import TrainingData

_FOLDS = 5
# With this few rows, losing a fifth of them would noticeably weaken the model being checked.
_FEW_ROWS, _FOLDS_FOR_FEW_ROWS = 100, 10
_LARGEST_FOLD = 5000
_REPLICATE_SEARCH_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class Folds:
    """Pairs of training and held-out rows.

    parts : for the held-out rows, fold after fold, a label. Each part is scored with weights
        and calibrations that were chosen on the other parts.
    """

    splits: list[tuple[Indices, Indices]]
    parts: Indices
    method: str

    @property
    def held_out(self) -> Indices:
        return np.concatenate([test for _, test in self.splits])


def plan_folds(data: TrainingData, enough_rows: int, rng: np.random.Generator) -> Folds:
    """Hold out folds until `enough_rows` rows have been, or all of them."""
    if data.times is not None:
        return _forward_folds(data.times, enough_rows)
    n = len(data.y)
    groups, method = data.groups, "whole groups of rows were held out in turn"
    if groups is None and (groups := _replicates(data)) is not None:
        method = "rows were held out in turn, together with their repeats"
    if groups is None:
        strata = np.zeros(n) if data.target.classes is None else data.y
        # Dealing out rows sorted by class gives every fold its share of each class.
        turn = np.lexsort((rng.random(n), strata)).argsort()
        method = "rows were held out in turn"
    else:
        turn = rng.permutation(groups.max() + 1)[groups]
    n_units = int(turn.max()) + 1
    if n_units < 3:
        raise InputError(f"There are only {n_units} groups, and a check needs at least 3.")

    n_folds = _FOLDS_FOR_FEW_ROWS if n <= _FEW_ROWS else max(_FOLDS, n // _LARGEST_FOLD)
    n_folds = min(n_folds, n_units)
    fold = turn % n_folds
    n_used = int(np.searchsorted(np.bincount(fold).cumsum(), enough_rows)) + 1
    if n_units < _FOLDS * n_folds:
        n_used = max(n_used, _FOLDS)  # A fold of one or two groups says little alone.
    used = range(min(n_used, n_folds))
    splits = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in used]
    held_out = np.concatenate([test for _, test in splits])
    parts = fold[held_out] if len(splits) > 1 else turn[held_out] // n_folds % _FOLDS
    return Folds(splits, parts, method)


def _forward_folds(times: Indices, enough_rows: int) -> Folds:
    """Predict the later half in blocks, each from everything before it."""
    ordered = np.sort(times)
    n = len(times)
    first = n - min(n // 2, max(enough_rows, min(n // _FOLDS, _LARGEST_FOLD)))
    cuts = np.unique(ordered[np.linspace(first, n, _FOLDS, endpoint=False).astype(int)])
    cuts = cuts[cuts > ordered[1]]
    if len(cuts) < 2:
        raise InputError("The time column has too few different values to check forward in time.")
    splits = [
        (np.flatnonzero(times < start), np.flatnonzero((times >= start) & (times < end)))
        for start, end in zip(cuts, [*cuts[1:], math.inf], strict=True)
    ]
    parts = np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])
    return Folds(splits, parts, "later rows were predicted from earlier ones")


def _replicates(data: TrainingData) -> Indices | None:
    """Group rows with the same inputs, whose targets a model could otherwise just look up."""
    n = len(data.y)
    groups = replicate_groups(data.design.plain) if n <= _REPLICATE_SEARCH_ROWS else None
    return groups if groups is not None and np.bincount(groups).max() <= n / _FOLDS else None
