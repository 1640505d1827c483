"""The noise that a GP-LVM hides by moving its latent points to fit it."""

from typing import Any

import numpy as np
from scipy.optimize import brentq

from occamkit._quiet import quiet
from occamkit._types import Array
from occamkit.errors import ConvergenceWarning
from occamkit.kernels import RBF, Kernel
from occamkit.latent.gplvm._fit import fit_latent
from occamkit.latent.gplvm._map import LatentMap

# Folds are refitted only until this many rows are scored, which is enough to set one number.
_FOLDS, _ENOUGH_ROWS = 5, 100


def extra_noise(rows: Array, q: int, kernel: Kernel, **search: Any) -> float:
    """Return the variance to add so that held-out rows lie as far from the map as it expects.

    Placing a row takes up q of its d errors, so the other d - q measure the noise.
    rows : (n, d) of mean 0 and mean square 1.
    """
    n, d = rows.shape
    # A map of more dimensions can pass through any row, so a smaller one has to bound the noise.
    if q > (most := min(d - 1, n - -(-n // _FOLDS) - 1)):
        q, kernel = most, RBF(1.0).with_amplitude(1.0)
    if q < 1:
        return 1.0
    fold_of_row = np.random.default_rng(0).permutation(n) % _FOLDS
    parts = []
    for fold in range(min(_FOLDS, n, -(-_FOLDS * _ENOUGH_ROWS // n))):
        held_out = fold_of_row == fold
        centred = rows - rows[~held_out].mean(axis=0)
        train, test = centred[~held_out], centred[held_out]
        fit = fit_latent(train, q, kernel, **search)
        surface = LatentMap(fit.kernel, fit.noise_variance, fit.points, train)
        with quiet(ConvergenceWarning):
            means, variances = surface.predict(surface.place(test))
        parts.append((np.sum((test - means) ** 2, axis=1) / (d - q), variances))
    errors, variances = map(np.concatenate, zip(*parts, strict=True))

    def excess(extra: float) -> float:
        return float(np.mean(errors / (variances + extra))) - 1

    return float(brentq(excess, 0, errors.max())) if excess(0) > 0 else 0.0
