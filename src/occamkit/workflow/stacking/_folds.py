"""Which rows are held out to weigh the candidates, and which to check the result."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from occamkit._estimator._repeats import copy_groups, replicate_groups
from occamkit._types import Indices
from occamkit.errors import InputError
from occamkit.workflow._notes import Note
from occamkit.workflow._training_data import TrainingData

_FOLDS, _FEW_UNITS = 5, 10
# Up to this many rows, a fifth fewer would make a much worse model, so there are twice the folds.
_FEW_ROWS = 40
_LARGEST_FOLD = 5000
# A large table has one or two random folds, so five blocks in time would take most of its fit.
_BLOCKS_OF_MANY_ROWS = 2
_REPLICATE_SEARCH_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class Part:
    """Rows to score, and the rows that calibrate and weigh the candidates for them.

    Both are positions in `Folds.held_out`.

    split : whose fits predict the scored rows.
    """

    split: int
    scored: Indices
    weighing: Indices


@dataclass(frozen=True, eq=False)
class Folds:
    """The rows that each fit predicts, and those that it must not see.

    tests, hidden : for each split, its held-out rows, and those with any others that it skips.
    units : for each of `held_out`, its group or period, if the user named any.
    tied : if the user named none, a number for each row of the table that its repeats share.
    """

    n_rows: int
    tests: list[Indices]
    hidden: list[Indices]
    checks: list[Part]
    method: str
    units: Indices | None = None
    tied: Indices | None = None
    notes: tuple[Note, ...] = ()

    @property
    def held_out(self) -> Indices:
        return np.concatenate(self.tests)


def plan_folds(data: TrainingData, enough_rows: int, rng: np.random.Generator) -> Folds:
    """Hold out folds until `enough_rows` rows have been; all, of up to twice as many."""
    if data.times is not None:
        folds, ranks, kind = _forward_folds(data.times, enough_rows), data.times, "times"
        units = _split_numbers(folds.tests)
    else:
        folds = _random_folds(data, enough_rows, rng)
        if data.groups is None:
            return folds
        ranks, kind, units = data.groups, "groups", data.groups[folds.held_out]
    if (n_units := len(np.unique(ranks[folds.held_out]))) < _FEW_UNITS:
        text = (
            f"cross-validation held out only {n_units} {kind}. However many rows those have, the "
            "scores are uncertain, and the intervals may not hold for new ones."
        )
        folds = replace(folds, notes=(Note("few-units", text, "warning"),))
    return replace(folds, units=units)


def _random_folds(data: TrainingData, enough_rows: int, rng: np.random.Generator) -> Folds:
    n = len(data.y)
    groups, method = data.groups, "whole groups of rows were held out in turn"
    if groups is None and (groups := data.ties) is not None:
        method = "parts of the table were held out in turn"
    if groups is None and (groups := _replicates(data)) is not None:
        method = "rows were held out in turn, together with their repeats"
    if groups is None:
        # Dealing out rows sorted by class gives every fold its share of each class.
        turn = np.lexsort((rng.random(n), data.target.strata(data.y))).argsort()
        method = "rows were held out in turn"
    else:
        turn = rng.permutation(groups.max() + 1)[groups]
    n_units = int(turn.max()) + 1
    if n_units < 3:
        raise InputError(
            f"There are only {n_units} groups, and cross-validation needs at least 3. Add groups, "
            "or fit without naming them."
        )

    n_folds = min(max(_FOLDS * (1 + (n <= _FEW_ROWS)), n // _LARGEST_FOLD), n_units)
    fold = turn % n_folds
    wanted = enough_rows if n > 2 * enough_rows else n
    n_used = int(np.searchsorted(np.bincount(fold).cumsum(), wanted)) + 1
    if n_units < _FOLDS * n_folds:
        n_used = max(n_used, _FOLDS)  # A fold of one or two groups says little alone.
    tests = [np.flatnonzero(fold == k) for k in range(min(n_used, n_folds))]
    # Each part is weighed by the others. Of one or two folds, that would leave too few rows.
    split, n_parts = _split_numbers(tests), 1 if len(tests) > 2 else 3
    part = split * n_parts + turn[np.concatenate(tests)] // n_folds % n_parts
    checks = [
        Part(k // n_parts, np.flatnonzero(part == k), np.flatnonzero(part != k))
        for k in np.unique(part).tolist()
    ]
    return Folds(n, tests, tests, checks, method, tied=turn if data.groups is None else None)


def _forward_folds(times: Indices, enough_rows: int) -> Folds:
    """Predict the later half in blocks, each from everything before it, weights included."""
    ordered = np.sort(times)
    n = len(times)
    n_scored = min(n // 2, max(enough_rows, min(n // _FOLDS, _LARGEST_FOLD)))
    # The first block is not scored: it only weighs the candidates for the next.
    n_blocks = _FOLDS if n <= 2 * enough_rows else _BLOCKS_OF_MANY_ROWS
    starts = np.linspace(n - n_scored, n, n_blocks, endpoint=False).astype(int)
    cuts = np.unique(ordered[[starts[0] - max(2 * n_scored // _FOLDS, 1), *starts]])
    cuts = cuts[cuts > ordered[1]]
    if len(cuts) < 2:
        raise InputError(
            "The time column has too few different values to test on later rows. Add times, or "
            "fit without naming it."
        )
    tests = [
        np.flatnonzero((times >= start) & (times < end))
        for start, end in itertools.pairwise([*cuts, math.inf])
    ]
    split = _split_numbers(tests)
    checks = [
        Part(k, np.flatnonzero(split == k), np.flatnonzero(split < k)) for k in range(1, len(cuts))
    ]
    hidden = [np.flatnonzero(times >= start) for start in cuts]
    method = "later rows were predicted from earlier ones"
    return Folds(n, tests, hidden, checks, method)


def _split_numbers(tests: list[Indices]) -> Indices:
    return np.repeat(np.arange(len(tests)), [len(test) for test in tests])


def _replicates(data: TrainingData) -> Indices | None:
    """Group rows with the same inputs, whose targets a model could otherwise just look up."""
    n = len(data.y)
    if n > _REPLICATE_SEARCH_ROWS:
        return None
    # To look up a known group is no cheating, where new groups get a check of their own.
    has_groups = any(one.boundary.kind == "new-group" for one in data.dependences)
    X = data.design.plain
    groups = copy_groups(X, data.y) if has_groups else replicate_groups(X)
    return groups if groups is not None and np.bincount(groups).max() <= n / _FOLDS else None
