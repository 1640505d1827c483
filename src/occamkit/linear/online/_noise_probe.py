"""How many degrees of freedom the passes of least mean squares have spent."""

import numpy as np

from occamkit._linalg import reciprocal
from occamkit._types import Array, Indices


class NoiseProbe:
    """Repeats each pass on a target of pure noise u.

    The fit is linear in its target, H u, so u^T H u / u^T u estimates trace(H) / n (Hutchinson).

    mean, spread : (d + 1,) those of [x, y] in the fit that is repeated.
    """

    def __init__(self, X: Array, mean: Array, spread: Array, bias: bool) -> None:
        self.X, self.mean, self.spread, self.bias = X, np.append(mean[:-1], 0.0), spread, bias
        # A fixed draw keeps a fit without shuffling repeatable.
        self.noise = np.random.default_rng(0).permutation(len(X)) % 2 - 0.5
        self.noise -= bias * self.noise.mean()
        self.weights, self.average = np.zeros((2, X.shape[1]))
        self.seen = 0

    def unfitted_share(self, order: Indices) -> float:
        """Make one more pass in this order, and return the estimate of 1 - trace(H) / n."""
        from occamkit.linear.online._lms_steps import standardized_steps

        state = self.mean, self.spread, self.weights, self.average
        standardized_steps(self.X, self.noise, order, self.seen, *state, self.bias, False)
        self.seen += len(order)
        coef = self.average * reciprocal(self.spread[:-1])
        fitted = self.noise @ (self.X @ coef - self.mean[:-1] @ coef)
        # Less than one row's worth cannot be told from nothing.
        return max(1 - float(fitted / (self.noise @ self.noise or 1.0)), 1 / len(order))
