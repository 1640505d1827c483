"""Stacking: the mixture of models that predicts held-out rows best."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

from occamkit._arrays import as_float_array
from occamkit._types import Array
from occamkit.errors import InputError

# Keeps the logarithm finite on a row that only one model can explain.
_LEAST_WEIGHT = 1e-9


def stacking_weights(log_densities: ArrayLike) -> Array:
    """Return the weights w (k,) on the simplex that maximise mean_i log sum_j w_j p_ij.

    log_densities : (n, k) log p_ij, model j's log density of held-out row i. -inf is allowed.
    """
    logs = as_float_array(log_densities)
    if logs.ndim != 2 or not logs.size:
        raise InputError(f"log_densities has shape {logs.shape}, but needs (rows, models).")
    best = logs.max(axis=1, keepdims=True)
    if (bad := np.flatnonzero(~np.isfinite(best))).size:
        raise InputError(
            f"Row {bad[0]} of log_densities holds NaN or +inf, or is -inf for every model."
        )
    densities = np.exp(logs - best)

    # Adding sum(w) replaces the constraint: at the optimum its multiplier is exactly one.
    def loss(weights: Array) -> tuple[float, Array]:
        mixed = np.einsum("ij,j->i", densities, weights)
        gradient = 1 - np.einsum("ij,i->j", densities, 1 / mixed) / len(mixed)
        return weights.sum() - np.log(mixed).mean(), gradient

    k = logs.shape[1]
    weights = optimize.minimize(
        loss,
        np.full(k, 1 / k),
        jac=True,
        method="L-BFGS-B",
        bounds=[(_LEAST_WEIGHT, None)] * k,
        options={"ftol": 1e-14, "gtol": 1e-9, "maxls": 60},
    ).x
    return weights / weights.sum()
