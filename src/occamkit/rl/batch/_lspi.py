"""Least-squares policy iteration."""

import warnings
from functools import partial
from typing import Any, Self

import numpy as np

from occamkit._checks import check_count, check_non_negative
from occamkit._types import Array, Indices, Mask
from occamkit.errors import ConvergenceWarning
from occamkit.rl.batch._coverage import greedy
from occamkit.rl.batch._linear_q import LinearQ
from occamkit.rl.batch._samples import Chunk
from occamkit.rl.batch._system import BlockSystem, action_values
from occamkit.rl.experience import Transitions


class LSPI(LinearQ):
    """Learn a policy from a log: evaluate by LSTDQ and improve, again and again on the same steps.

    Parameters
    ----------
    basis : a function from states (n, d) to features (n, k), dense or sparse, or a transformer.
        Each action gets its own weights. None picks a table if states recur, or else Gaussians.
    discount : from 0 to 1.
    ridge : the penalty on each weight, for features scaled to a mean square of 1.
        None is 1e-6, or what suits the basis that was picked.
    max_iter : the most policies to evaluate.
    tol : stop once Q changes by less than this share of its size over the log.

    Attributes
    ----------
    coef_, intercept_, basis_ : Q(s, a) = intercept_ + basis_(s) @ coef_[a].
    n_iter_, converged_ : the number of policies evaluated, and whether the last was a fixed point.
    cycle_length_ : how many policies the iteration went round in, or 0. Without a fixed point,
        the result is the Q whose projected Bellman error is least.
    coef_path_ : (n_iter_, n_actions, k) the weights after each evaluation.
    """

    def __init__(
        self,
        basis: Any = None,
        discount: float = 0.95,
        *,
        ridge: float | None = None,
        max_iter: int = 50,
        tol: float = 1e-5,
    ) -> None:
        self.basis = basis
        self.discount = discount
        self.ridge = ridge
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, transitions: Transitions) -> Self:
        """Learn from a log, whichever policy made it."""
        check_count(max_iter=self.max_iter)
        check_non_negative(tol=self.tol)
        system = self._set_up(transitions)
        path, best, period = iterate_policies(system, self.max_iter, self.tol)
        self._keep(system, path[best])
        self.coef_path_, self.n_iter_ = np.array(path), len(path)
        self.converged_, self.cycle_length_ = period == 1, period if period > 1 else 0
        self._warn_of_gaps(system)
        if not self.converged_:
            how = f"cycles among {period} policies" if period else f"stopped at {self.max_iter=}"
            warnings.warn(
                f"LSPI {how.replace('self.', '')}, and kept the policy with the least Bellman "
                "error. More varied steps or other features may settle it"
                + ("." if period else ", or a higher max_iter."),
                ConvergenceWarning,
                stacklevel=2,
            )
        return self


def iterate_policies(
    system: BlockSystem, max_iter: int, tol: float
) -> tuple[list[Array], int, int]:
    """Return each policy's weights, the index of the best, and the period at the end (or 0)."""
    path: list[Array] = []
    errors: list[float] = []
    matrix, target, _ = system.equations(partial(_greedy_next, np.zeros(system.shape)))
    for _ in range(max_iter):
        coef = system.solve(matrix, target)
        reach = tol * system.size(coef)
        for period, earlier in enumerate(reversed(path), start=1):
            if system.size(coef - earlier) <= reach:
                first = len(path) - period
                best = len(path) if period == 1 else first + int(np.argmin(errors[first:]))
                return [*path, coef], best, period
        path.append(coef)
        matrix, target, _ = system.equations(partial(_greedy_next, coef))
        errors.append(system.residual(matrix, target, coef))
    return path, int(np.argmin(errors)), 0


def _greedy_next(coef: Array, chunk: Chunk, allowed: Mask) -> Indices:
    return greedy(action_values(chunk.next_features, coef), allowed)
