"""Log densities of rows that each model has not seen."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from occamkit._arrays import as_input_errors, unmasked
from occamkit._caller import warn
from occamkit._checks import check_count, check_random_state
from occamkit._dispatch import predict_dist
from occamkit._types import Array, Indices, Seed
from occamkit.errors import DataWarning, InputError, InputTypeError
from occamkit.selection._data import take_rows

Folds = list[tuple[Indices, Indices]]


def make_folds(
    cv: Any,
    X: Any,
    y: NDArray[Any],
    groups: ArrayLike | None,
    random_state: Seed,
    *,
    classify: bool,
) -> Folds:
    """Return (training, held-out) rows, from a number of shuffled folds, a splitter or a list."""
    if isinstance(cv, Real):
        check_count(minimum=2, cv=cv)
        seed = int(check_random_state(random_state).integers(2**32))
        if groups is None:
            splitter = StratifiedKFold if classify else KFold
        else:
            splitter = StratifiedGroupKFold if classify else GroupKFold
        cv = splitter(cv, shuffle=True, random_state=seed)
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise InputTypeError(
            f"cv must be a number of folds, a splitter or a list of splits, not {cv!r}."
        )
    rows = np.arange(len(y))
    with as_input_errors():
        splits = cv.split(X, y, unmasked(groups)) if hasattr(cv, "split") else cv
        try:
            folds = [(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in splits]
        except IndexError as error:
            raise InputError(f"cv must give row indices among {len(y)} rows: {error}.") from error
    if any(np.isin(test, train).any() for train, test in folds):
        raise InputError("cv holds out rows that it also trains on. Make the two parts disjoint.")
    folds = _without_unseen_classes(folds, y) if classify else folds
    if not folds:
        raise InputError("cv holds out no rows that can be scored. Give other splits.")
    return folds


def held_out_log_densities(model: Any, X: Any, y: NDArray[Any], folds: Folds) -> Array:
    """Return log p(y | x) of each held-out row, in the order of the folds."""
    parts = []
    for train, test in folds:
        fitted = clone(model).fit(take_rows(X, train), y[train])
        parts.append(predict_dist(fitted, take_rows(X, test)).logpdf(y[test]))
    return np.concatenate(parts)


def mean_and_error(values: Array, clusters: Indices, folds: Folds) -> tuple[float, float | None]:
    """Return the mean of the held-out rows' values, and its standard error.

    With m clusters scored and t in a training set, the variance is s^2 (1 / m + 1 / t). The second
    term is Nadeau and Bengio's allowance for the training rows, which the folds share.
    """
    if not np.isfinite(values).all():
        # An impossible outcome outweighs a hit on a point mass.
        return (-np.inf if np.isneginf(values).any() else float(values.mean())), None
    scored = np.concatenate([clusters[test] for _, test in folds])
    totals = np.bincount(np.unique(scored, return_inverse=True)[1], values - values.mean())
    if (m := len(totals)) < 2:
        return float(values.mean()), None
    t = np.mean([np.count_nonzero(np.bincount(clusters[train])) for train, _ in folds])
    variance = totals.var(ddof=1) * (m / len(values)) ** 2
    return float(values.mean()), float(np.sqrt(variance * (1 / m + 1 / t)))


def _without_unseen_classes(folds: Folds, y: NDArray[Any]) -> Folds:
    """Every model gives such a row probability zero, which would hide all their differences."""
    kept, unseen = [], []
    for train, test in folds:
        known = np.isin(y[test], y[train])
        unseen += y[test[~known]].tolist()
        if known.any():
            kept.append((train, test[known]))
    if unseen:
        warn(
            f"{len(unseen)} held-out rows are not scored, because their class (such as "
            f"{unseen[0]!r}) is absent from their training rows. Merge or remove rare classes.",
            DataWarning,
        )
    return kept
