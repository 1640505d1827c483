"""Find the few columns from which a target was computed."""

from itertools import islice

import numpy as np

from occamkit._types import Array
from occamkit.inference._forward_selection import select_forward

_LEAST_ROWS = 10
# The most columns, and the greatest error as a share of the target's spread. A product has no
# free weights to match by chance, so it may be looser, as one that was rounded is.
_MOST_TERMS, _EXACT_SUM = 8, 2e-3
_MOST_FACTORS, _EXACT_PRODUCT = 4, 2e-2
_OFF_A_POWER = 0.05


def sum_terms(X: Array, y: Array) -> list[int]:
    """Return a few columns of which y is a linear function, or none."""
    return _select(X, y, _EXACT_SUM)


def product_terms(X: Array, y: Array) -> list[int]:
    """Return a few columns whose whole powers multiply to y, but for a constant; or none."""
    X, y = X[y != 0], np.log(np.abs(y[y != 0]))
    X = np.log(np.abs(np.where(X == 0, np.nan, X)))
    usable = np.flatnonzero(np.count_nonzero(~np.isnan(X), axis=0) >= _LEAST_ROWS)
    if len(usable) < 2 or not np.ptp(y):
        return []
    terms = usable[_select(X[:, usable], y, _EXACT_PRODUCT)]
    if not 2 <= len(terms) <= _MOST_FACTORS:
        return []
    powers = np.abs(_line(X[:, terms], y)[0])
    whole = np.abs(powers - np.maximum(powers.round(), 1)) < _OFF_A_POWER
    return terms.tolist() if whole.all() else []


def _select(X: Array, y: Array, tolerance: float) -> list[int]:
    """Add columns by forward selection until they give y, then drop those that are not needed."""
    X = X - np.nanmean(X, axis=0)
    X /= np.maximum(np.nanmax(np.abs(X), axis=0), 1e-300)
    y = (y - y.mean()) / y.std()
    steps, chosen = select_forward(np.nan_to_num(X), y[:, None].copy(), 1e-12), []
    for best, _, _ in islice(steps, min(_MOST_TERMS, len(y) // 5, X.shape[1])):
        chosen.append(best)
        if _fits(X[:, chosen], y, tolerance):
            for term in chosen.copy():
                if _fits(X[:, [i for i in chosen if i != term]], y, tolerance):
                    chosen.remove(term)
            return sorted(chosen)
    return []


def _fits(X: Array, y: Array, tolerance: float) -> bool:
    rows = ~np.isnan(X).any(axis=1)
    if rows.sum() < max(5 * X.shape[1], _LEAST_ROWS):
        return False
    # The median keeps one huge row, which any column with a huge value fits, from counting.
    spread = np.median(np.abs(y[rows] - np.median(y[rows]))) * 1.5
    return bool(_line(X, y)[1].std() < tolerance * spread)


def _line(X: Array, y: Array) -> tuple[Array, Array]:
    """Return the slopes and the errors of least squares on the rows without NaN."""
    rows = ~np.isnan(X).any(axis=1)
    design = np.column_stack([np.ones(rows.sum()), X[rows]])
    weights = np.linalg.lstsq(design, y[rows])[0]
    return weights[1:], y[rows] - design @ weights
