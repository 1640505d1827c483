"""Weights that fit held-out rows, under a prior that pulls them towards equal."""

from collections.abc import Callable

import numpy as np
from scipy import optimize

from occamkit._types import Array

# A member with less of the weight than this costs more time than it adds accuracy.
_LEAST_SHARE = 0.02

Loss = Callable[[Array], tuple[float, Array]]


def pulled_weights(loss: Loss, k: int, pull: float, *, convex: bool) -> Array:
    """Minimise loss(w), in nats, under independent gamma priors whose means add up to 1.

    pull : how many rows the prior is worth.
    convex : the weights add up to 1, which makes that prior a Dirichlet.
    """

    def objective(logs: Array) -> tuple[float, Array]:
        free = np.exp(logs)
        weights = free / free.sum() if convex else free
        value, slopes = loss(weights)
        slopes = weights * (slopes - convex * (slopes * weights).sum())
        return value + pull * (free.sum() - logs.mean()), slopes + pull * (free - 1 / k)

    start, options = np.full(k, -np.log(k)), {"gtol": 0.05, "ftol": 1e-7}
    found = optimize.minimize(
        objective, start, jac=True, method="L-BFGS-B", bounds=[(-20, 2)] * k, options=options
    )
    weights = np.exp(found.x)
    total = 1.0 if convex else weights.sum()
    weights[weights < min(_LEAST_SHARE * weights.sum(), weights.max())] = 0
    return total * weights / weights.sum()
