"""The climb to a maximum of the hyperparameters' posterior, for every kind of target."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import optimize

from occamkit._types import Array
from occamkit.errors import NumericalError
from occamkit.gp._kernel_prior import KernelPrior
from occamkit.inference._stopping import stop_when_flat

# A climb ends within this many nats of a known maximum, if the slope leads there.
_NEAR_MAXIMUM = 2.0
# The share of the pooling at first, until three steps gain less than this many nats.
_LOOSE_POOLING, _LOOSE_TOL = 0.2, 1.0
# With this many rows for each input, the pooling holds nothing back.
_PLENTY_OF_ROWS = 50
# With fewer rows than this for each input, one start is enough. At shorter length scales the rows
# are unrelated, and from longer ones a climb sees only linear effects.
_WIDE, _WIDE_START_LENGTH = 3, 0.6


class Maximum(NamedTuple):
    point: Array
    value: float
    n_iter: int
    converged: bool


def start_lengths(prior: KernelPrior, n_rows: int, usual: Sequence[float]) -> Sequence[float]:
    """Return the multiples of the typical length scales that are worth starting from."""
    if n_rows < _WIDE * prior.n_pooled:
        return (_WIDE_START_LENGTH,)
    return usual if prior.is_length.any() else (1.0,)


def _in_bowl(height: float, tangent_rise: float) -> bool:
    """Tell whether a maximum this much higher is near, and the way there is close to a parabola.

    On a parabola, the tangent rises by twice the height on the way to the maximum.
    """
    return 0 < height < _NEAR_MAXIMUM and 1.5 * height < tangent_rise < 2.7 * height


def climb(
    log_posterior: Callable[..., tuple[float, Array]],
    start: Array,
    bounds: optimize.Bounds,
    *,
    n_rows: int,
    max_iter: int,
    tol: float,
    gtol: float = 0.0,
    known: Sequence[Maximum] = (),
    n_pooled: int = 0,
) -> Maximum:
    """Maximise by L-BFGS.

    known : maxima already found. A climb that nears one ends early.
    n_pooled : how many length scales start out equal. Their prior would hold back an input whose
        effect shows only at a short length scale, so `log_posterior` first gets less `pooling`.
    """
    n_loose = 0
    if n_rows < _PLENTY_OF_ROWS * n_pooled and max_iter > 1:
        loose = partial(log_posterior, pooling=_LOOSE_POOLING)
        start, _, n_loose, _ = climb(
            loose, start, bounds, n_rows=n_rows, max_iter=max_iter // 2, tol=_LOOSE_TOL
        )

    # Per row, so that L-BFGS-B's first step, the raw gradient, has a sensible size.
    def objective(point: Array) -> tuple[float, Array]:
        try:
            value, gradient = log_posterior(point)
        except NumericalError:
            return 1e10, np.zeros_like(point)
        if any(_in_bowl(top.value - value, float(gradient @ (top.point - point))) for top in known):
            gradient = np.zeros_like(point)  # L-BFGS takes that for convergence.
        return -value / n_rows, -gradient / n_rows

    result = optimize.minimize(
        objective,
        np.clip(start, bounds.lb, bounds.ub),
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        callback=stop_when_flat(tol / n_rows),
        options={"maxiter": max_iter - n_loose, "maxcor": 40, "ftol": 0, "gtol": gtol},
    )
    return Maximum(result.x, -result.fun * n_rows, n_loose + result.nit, result.status != 1)
