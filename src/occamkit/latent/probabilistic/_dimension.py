"""Choosing the latent dimension by held-out likelihood."""

import numpy as np

from occamkit._types import Mask
from occamkit.errors import InputError
from occamkit.latent.probabilistic._cells import Cells
from occamkit.latent.probabilistic._em import maximize_likelihood
from occamkit.latent.probabilistic._subspace import infer

_FOLDS = 5
# Nats a cell. Folds are fitted only closely enough to rank the dimensions.
_FOLD_TOL = 1e-4
# Nats a cell below the best score. Larger models than one so overfitted are slow and no better.
_OVERFITTED = 0.1


def cross_validate_dimension(
    cells: Cells, max_iter: int, tol: float, rng: np.random.Generator
) -> tuple[dict[int, float], bool]:
    """Return the mean held-out log density of each dimension tried, and if the best converged."""
    n, d = cells.values.shape
    if n < _FOLDS:
        raise InputError(
            f"n_components='cv' needs at least {_FOLDS} rows, and there are {n} sample(s). "
            "Give n_components as a number."
        )
    fold_of_row = rng.permutation(n) % _FOLDS
    largest = min(d - 1, n - -(-n // _FOLDS) - 2)
    scores: dict[int, float] = {}
    converged: dict[int, bool] = {}

    def best_after_trying(q: int) -> int:
        total, converged[q] = 0.0, True
        for fold in range(_FOLDS):
            train, test = _split(cells, fold_of_row == fold)
            usable = min(q, train.values.shape[1] - 1)
            fit = maximize_likelihood(train, usable, max_iter, max(tol, _FOLD_TOL * d))
            total += infer(fit.model, test).log_density.sum()
            converged[q] &= fit.converged
        scores[q] = float(total / n)
        return max(scores, key=scores.__getitem__)

    q = best = best_after_trying(min(1, largest))
    while q < min(largest, 2 * best + 6) and scores[q] > scores[best] - _OVERFITTED * d:
        q = min(largest, q + max(1, q // 4))
        best = best_after_trying(q)
    while untried := [q for q in (best - 1, best + 1) if 1 <= q <= largest and q not in scores]:
        best = best_after_trying(untried[0])
    return dict(sorted(scores.items())), converged[best]


def _split(cells: Cells, held_out: Mask) -> tuple[Cells, Cells]:
    """Return the training and test rows, without the columns that only the test rows observe."""
    train, test = cells.take(~held_out), cells.take(held_out)
    if train.observed is None or test.observed is None or (seen := train.observed.any(0)).all():
        return train, test
    return (
        Cells(train.values[:, seen], train.observed[:, seen]),
        Cells(test.values[:, seen], test.observed[:, seen]),
    )
