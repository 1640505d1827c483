"""Which rows are held out to weigh the candidates, and which to check the result."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from occamkit._types import Indices
from occamkit.errors import InputError
from occamkit.inference.repeats import replicate_groups
from occamkit.workflow._notes import Note
from occamkit.workflow._training_data import TrainingData
from occamkit.workflow.candidates._candidate import Candidate

_FOLDS, _FEW_UNITS = 5, 10
# From this many rows, two of the other folds are enough to weigh the candidates for a check.
_ROWS_FOR_NEIGHBOURS = 300
_LARGEST_FOLD = 5000
_REPLICATE_SEARCH_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class Check:
    """Rows to score, and the predictions that calibrate and weigh the candidates for them.

    No fit behind either saw the scored rows. Both are positions in `Folds.held_out`.

    split : whose fits predict the scored rows.
    """

    split: int
    scored: Indices
    weighing: Indices


@dataclass(frozen=True, eq=False)
class Folds:
    """The rows that each fit predicts, and those that it must not see.

    tests, hidden : for each split, its held-out rows, and those with any others that it skips.
    weighing : the positions in `held_out` that calibrate and weigh the final model.
    units : for each of `held_out`, its group or period, if the user named any.
    row_by_row : no row is tied to another, so each can be left out alone.
    """

    n_rows: int
    tests: list[Indices]
    hidden: list[Indices]
    checks: list[Check]
    weighing: Indices
    method: str
    units: Indices | None = None
    row_by_row: bool = False
    notes: tuple[Note, ...] = ()

    @property
    def held_out(self) -> Indices:
        return np.concatenate(self.tests)

    def leaves_one_out(self, candidate: Candidate) -> bool:
        """Say whether a fit's own leave-one-out predictions calibrate and weigh it."""
        return self.row_by_row and candidate.leaves_one_out

    def n_splits(self, candidate: Candidate) -> int:
        """Return how many of the splits, from the first, the candidate is fitted on."""
        return len(self.checks if self.leaves_one_out(candidate) else self.tests)


def plan_folds(data: TrainingData, enough_rows: int, rng: np.random.Generator) -> Folds:
    """Hold out folds until `enough_rows` rows have been, or all of them."""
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
            f"the check rests on only {n_units} {kind}, however many rows they have. "
            "Its scores are rough, and the intervals may not hold for new ones."
        )
        folds = replace(folds, notes=(Note("few-units", text, "warning"),))
    return replace(folds, units=units)


def _random_folds(data: TrainingData, enough_rows: int, rng: np.random.Generator) -> Folds:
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

    n_folds = min(max(_FOLDS, n // _LARGEST_FOLD), n_units)
    fold = turn % n_folds
    n_used = int(np.searchsorted(np.bincount(fold).cumsum(), enough_rows)) + 1
    if n_units < _FOLDS * n_folds:
        n_used = max(n_used, _FOLDS)  # A fold of one or two groups says little alone.
    if n_used > 1:
        folds = _nested_folds(fold, min(n_used, n_folds), method)
        # A row's own gap is filled in a fit, so leaving it out would not show the doubt.
        return replace(folds, row_by_row=groups is None and data.design.source is None)
    # One fit predicts the fold, and each part of the fold is weighed by the other parts.
    test = np.flatnonzero(fold == 0)
    parts = turn[test] // n_folds % _FOLDS
    checks = [
        Check(0, np.flatnonzero(parts == k), np.flatnonzero(parts != k)) for k in range(_FOLDS)
    ]
    return Folds(n, [test], [test], checks, np.arange(len(test)), method)


def _nested_folds(fold: Indices, n_used: int, method: str) -> Folds:
    """Hold out single folds and pairs. The fit without a pair weighs for each of the two."""
    pairs = list(itertools.combinations(range(n_used), 2))
    if len(fold) >= _ROWS_FOR_NEIGHBOURS:
        pairs = [(i, j) for i, j in pairs if j - i in (1, n_used - 1)]
    omitted = [*((k,) for k in range(n_used)), *pairs]
    tests = [np.flatnonzero(np.isin(fold, folds)) for folds in omitted]
    split, own = _split_numbers(tests), fold[np.concatenate(tests)]
    checks = []
    for k in range(n_used):
        blind = np.array([k in folds for folds in omitted])[split]
        checks.append(Check(k, np.flatnonzero(split == k), np.flatnonzero(blind & (own != k))))
    return Folds(len(fold), tests, tests, checks, np.flatnonzero(split < n_used), method)


def _forward_folds(times: Indices, enough_rows: int) -> Folds:
    """Predict the later half in blocks, each from everything before it, weights included."""
    ordered = np.sort(times)
    n = len(times)
    n_scored = min(n // 2, max(enough_rows, min(n // _FOLDS, _LARGEST_FOLD)))
    # The first block is not scored: it only weighs the candidates for the next.
    starts = np.linspace(n - n_scored, n, _FOLDS, endpoint=False).astype(int)
    cuts = np.unique(ordered[[starts[0] - max(2 * n_scored // _FOLDS, 1), *starts]])
    cuts = cuts[cuts > ordered[1]]
    if len(cuts) < 2:
        raise InputError("The time column has too few different values to check forward in time.")
    tests = [
        np.flatnonzero((times >= start) & (times < end))
        for start, end in itertools.pairwise([*cuts, math.inf])
    ]
    split = _split_numbers(tests)
    checks = [
        Check(k, np.flatnonzero(split == k), np.flatnonzero(split < k)) for k in range(1, len(cuts))
    ]
    hidden = [np.flatnonzero(times >= start) for start in cuts]
    method = "later rows were predicted from earlier ones"
    return Folds(n, tests, hidden, checks, np.arange(len(split)), method)


def _split_numbers(tests: list[Indices]) -> Indices:
    return np.repeat(np.arange(len(tests)), [len(test) for test in tests])


def _replicates(data: TrainingData) -> Indices | None:
    """Group rows with the same inputs, whose targets a model could otherwise just look up."""
    n = len(data.y)
    groups = replicate_groups(data.design.plain) if n <= _REPLICATE_SEARCH_ROWS else None
    return groups if groups is not None and np.bincount(groups).max() <= n / _FOLDS else None
