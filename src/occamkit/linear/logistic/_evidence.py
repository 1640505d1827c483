"""The Laplace evidence of a logistic model, and the search for the prior that maximises it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from occamkit._types import Array
from occamkit.inference import Mode
from occamkit.inference._weight_prior import HessianFactor
from occamkit.linear.logistic._chunks import Rows
from occamkit.linear.logistic._newton import check_hessian_fits, penalized_mode
from occamkit.linear.logistic._row_space import RowSpace, is_wide

# The search ends when it expects to gain fewer nats than this, or has the peak's place, in the
# log of the precision, this closely.
_NEGLIGIBLE_GAIN = 0.005
_RESOLUTION = 0.02
_FIRST_STRIDE = 1.0
_LONGEST_STRIDE = 4.0
# A parabola through points further apart than this says little about the peak.
_TRUSTED_WIDTH = 3.0


@dataclass(frozen=True, eq=False)
class Laplace:
    """The Gaussian approximation under one prior."""

    weight_precision: float
    mode: Mode[Any]
    hessian: HessianFactor
    log_evidence: float
    log_likelihood: float


class LogisticEvidence:
    """Laplace approximations to one data set, each started from the modes already found."""

    def __init__(self, rows: Rows, *, normalize: bool, max_iter: int, tol: float) -> None:
        self.max_iter, self.tol = max_iter, tol
        # What each column adds to the prior variance of the latent values, at precision one.
        varying = np.flatnonzero(rows.encoding.spread)
        self.column_variances = 1 / rows.encoding.precision(normalize)[varying]
        self.space = RowSpace.of(rows, normalize=normalize) if is_wide(rows) else None
        self.rows = rows = rows if self.space is None else self.space.rows
        check_hessian_fits(rows, "Use fewer of them, or LogisticRegression with L-BFGS.")
        self.unit_precision = rows.encoding.precision(normalize)
        self.problem = rows.problem(self.unit_precision)
        self.converged = True
        self.n_iter = 0
        self._modes: dict[float, Array] = {}
        self._last_hessian: HessianFactor | None = None

    def approximate(self, weight_precision: float, *, exact: bool = True) -> Laplace:
        """Return the approximation. Unless `exact`, its Hessian may come from a sample of rows."""
        self.problem.precision = weight_precision * self.unit_precision
        log_precision = float(np.log(weight_precision))
        mode = penalized_mode(
            self.rows,
            self.problem,
            self._start(log_precision),
            max_iter=self.max_iter,
            tol=self.tol,
            nearby=self._last_hessian,
        )
        self._modes[log_precision] = mode.point
        self.converged &= mode.converged
        self.n_iter = max(self.n_iter, mode.n_iter)
        self._last_hessian = None
        hessian = self._last_hessian = self.problem.factor(mode.state, exact=exact)
        precision = self.problem.precision.copy()
        if self.rows.encoding.has_intercept:
            # The flat prior takes the height of a Gaussian as wide as a typical row's latent
            # value. At a fixed height, separable classes would reward ever weaker priors.
            precision[-1] = 1 / (1 + self.column_variances.sum() / weight_precision)
        ratio = hessian.log_det() - self.problem.log_det_prior(precision)
        log_likelihood = mode.log_joint - self.problem.log_prior(mode.point)
        return Laplace(weight_precision, mode, hessian, mode.log_evidence(ratio), log_likelihood)

    def maximize(self) -> Laplace:
        """Return the approximation under the prior of highest evidence."""
        if not self.column_variances.size:
            return self.approximate(1.0)
        total = self.column_variances.sum()
        # From log odds that may move by hundreds along the narrowest column, to a prior that
        # outweighs all the data.
        low = float(np.log(1e-5 * self.column_variances.min()))
        high = float(np.log(1e3 * total * max(self.rows.class_totals.sum(), 1.0)))
        best: Laplace | None = None

        def height(log_precision: float) -> float:
            nonlocal best
            trial = self.approximate(float(np.exp(log_precision)), exact=False)
            if best is None or trial.log_evidence > best.log_evidence:
                best = trial
            return trial.log_evidence

        self.converged &= _climb(height, float(np.log(total / 10)), low, high, self.max_iter)
        assert best is not None
        return self.approximate(best.weight_precision) if self.problem.is_sketched else best

    def _start(self, log_precision: float) -> Array:
        """Interpolate the known modes, which lie on a smooth path."""
        if not self._modes:
            return self.rows.encoding.base_rate_weights(self.rows.class_totals)
        nearest, *others = sorted(self._modes, key=lambda known: abs(known - log_precision))
        if not others:
            return self._modes[nearest]
        share = np.clip((log_precision - nearest) / (others[0] - nearest), -1.0, 1.0)
        return self._modes[nearest] + share * (self._modes[others[0]] - self._modes[nearest])


def _climb(
    height: Callable[[float], float], start: float, low: float, high: float, max_iter: int
) -> bool:
    """Call `height` at few points, the best of them near its peak; return whether it got there.

    It strides uphill until the peak is bracketed, then fits parabolas.
    """
    heights = {start: height(start)}
    stride = _FIRST_STRIDE
    for _ in range(max_iter):
        points = sorted(heights)
        best = max(heights, key=heights.__getitem__)
        place = points.index(best)
        if place in (0, len(points) - 1):
            trial = max(best - stride, low) if place == 0 else min(best + stride, high)
            if len(points) > 1:
                stride = min(2 * stride, _LONGEST_STRIDE)
            if trial == best:
                return True
        else:
            left, right = points[place - 1], points[place + 1]
            rise = (heights[best] - heights[left]) / (best - left)
            fall = (heights[right] - heights[best]) / (right - best)
            bend = (rise - fall) / (right - left)
            if not bend > 0:
                return True
            trial = (left + best) / 2 + rise / (2 * bend)
            gap = abs(trial - best)
            if gap < _RESOLUTION or bend * gap**2 < _NEGLIGIBLE_GAIN:
                far = left if best - left > right - best else right
                # A lopsided peak can hide on the longer side unless the bracket is short.
                if abs(far - best) <= _TRUSTED_WIDTH / max(2.0, np.sqrt(2 * bend)):
                    return True
                trial = best + (far - best) / 4
        heights[trial] = height(trial)
    return False
