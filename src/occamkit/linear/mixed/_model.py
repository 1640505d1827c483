"""A linear model with nested random effects, and its small-sample intervals.

    y ~ N(X b, V),   V = sum over i of variances[i] V_i

With a flat prior on b, the evidence is the restricted likelihood (REML), and the variances
maximise it. Below, P = V^-1 - V^-1 X (X^T V^-1 X)^-1 X^T V^-1.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from occamkit._caller import warn
from occamkit._linalg import matmul
from occamkit._memory import check_memory
from occamkit._types import Array, Indices, Mask
from occamkit.errors import ConvergenceWarning
from occamkit.linear.mixed._nested_covariance import NestedCovariance, Nesting

_MOST_STEPS, _MOST_HALVINGS, _TOLERANCE = 200, 30, 1e-10
# As a share of the variance about the fixed effects.
_LEAST_NOISE = 1e-16
# The greatest ratio by which a negative variance may favour one group over another.
_MOST_FAVOUR = 3.0
_ROUNDING = 1e-6
# No seed that anybody would have drawn a simulated covariate with.
_PROBE_SEED = 0x5F3A_91C7_D24B


class Contrasts(NamedTuple):
    """Estimates of linear functions of the fixed effects. A standard error is NaN if it depends on
    a variance that the rows cannot show, as when each treatment had one group."""

    estimates: Array
    standard_errors: Array
    df: Array

    def interval(self, level: float) -> tuple[Array, Array]:
        reach = special.stdtrit(self.df, (1 + level) / 2) * self.standard_errors
        return self.estimates - reach, self.estimates + reach

    def p_values(self) -> Array:
        return 2 * special.stdtr(self.df, -np.abs(self.estimates) / self.standard_errors)


class _Solution:
    """Generalised least squares at given variances, by a QR factorisation of the whitened rows."""

    def __init__(self, design: Array, y: Array, nesting: Nesting, variances: Array) -> None:
        self.nesting, self.variances = nesting, variances
        self.covariance = NestedCovariance(nesting, variances)
        white = self.covariance.whiten(np.column_stack([design, y]))
        self.basis, self.triangle = linalg.qr(white[:, :-1], mode="economic", check_finite=False)
        self.coordinates = matmul(self.basis.T, white[:, -1])
        self.errors = white[:, -1] - matmul(self.basis, self.coordinates)
        self.log_evidence = -0.5 * float(
            self.covariance.log_determinant
            + 2 * np.log(np.abs(self.triangle.diagonal())).sum()
            + np.sum(self.errors**2)
            + (len(y) - design.shape[1]) * math.log(2 * math.pi)
        )

    def project(self, white: Array) -> Array:
        return white - matmul(self.basis, matmul(self.basis.T, white))

    def responses(self, white: Array) -> Array:
        """Return W V_i W^T times a whitened vector, as the columns of (n, m)."""
        vector = self.covariance.whiten_transposed(white[:, None])[:, 0]
        return self.covariance.whiten(self.nesting.times(vector))

    @cached_property
    def gradient(self) -> Array:
        """(y^T P V_i P y - trace(P V_i)) / 2 for each i."""
        both = self.covariance.whiten_transposed(np.column_stack([self.basis, self.errors]))
        return (self.nesting.squares(both) - self._traces) / 2

    @cached_property
    def _traces(self) -> Array:
        return self.covariance.traces()

    @cached_property
    def scales(self) -> Array:
        """The variance of a typical unit's mean, which its own variance is judged against."""
        return self.nesting.sizes / self._traces

    @cached_property
    def information(self) -> Array:
        """The average information, y^T P V_i P V_j P y / 2."""
        responses = self.project(self.responses(self.errors))
        return matmul(responses.T, responses) / 2

    def is_inside(self, bounds: Array) -> Mask:
        return self.variances > bounds + _ROUNDING * self.scales

    def newton_step(self, free: Mask) -> Array:
        # Far above its best value a variance has almost no average information, and would leap.
        damping = np.diag((-self.gradient).clip(0) / self.scales)
        return _inverse(self.information + damping, free) @ self.gradient

    def is_degenerate(self) -> bool:
        """Say whether a negative variance moves much weight onto the largest groups, or all."""
        layers = zip(self.nesting.layers[1:], self.covariance.inflations, strict=True)
        negative = np.flatnonzero(self.variances < 0)
        factors = (own[layer.components == i] for layer, own in layers for i in negative)
        return any(
            own.size and max(own.max(), _ROUNDING) > _MOST_FAVOUR * own.min() for own in factors
        )


class MixedModel:
    """The fit of y (n,) to a design (n, p) of full column rank. It needs `has_scatter`.

    groups, strata : as for `Nesting`.

    A variance of groups may come out below zero, as in the analysis of variance. Intervals are then
    exact in balanced designs, where stopping at zero makes some too wide and others too narrow. In
    a design that is far from balanced it does stop at zero, or the largest group would take over.

    Attributes
    ----------
    variances : (m,) in the order of `nesting`'s components.
    identified : (m,) whether the rows tell a variance from the fixed effects and those before it.
    estimated : (m,) whether it is identified, and not held at its bound.
    """

    def __init__(
        self, design: Array, y: Array, groups: Sequence[Indices] = (), strata: Indices | None = None
    ) -> None:
        n, p = design.shape
        self.nesting = nesting = Nesting(groups, np.zeros(n, np.intp) if strata is None else strata)
        check_memory(
            n * (8 * p + 4 * nesting.n_components),
            f"A mixed model of {n:,} rows and {p:,} coefficients",
            "Leave out columns that have many categories.",
        )
        self.design, self.y, self.groups = design, y, tuple(groups)
        plain = self._solve(1.0 * nesting.is_noise)
        self.identified, self._blind = _identify(plain)
        total = np.sum(plain.errors**2) / (n - p)
        start = (self.identified | nesting.is_noise) * total / len(nesting.layers)
        bounds = nesting.is_noise * _LEAST_NOISE * total
        best, self._converged = self._maximize(self._solve(start), bounds)
        if np.any(self.identified & ~nesting.is_noise & ~best.is_inside(bounds)):
            unbounded = np.where(nesting.is_noise, bounds, -np.inf)
            further, converged = self._maximize(best, unbounded)
            if converged:
                best, bounds, self._converged = further, unbounded, True
        self._best, self.variances, self.log_evidence = best, best.variances, best.log_evidence
        self.estimated = self.identified & best.is_inside(bounds)

    def by_layer(self) -> list[float | None]:
        """Return the variance of the rows, and then of each layer of groups from the inside out.

        It is None where it is not identified, or differs between strata.
        """
        each = (np.unique(layer.components) for layer in self.nesting.layers)
        return [
            float(self.variances[own[0]]) if len(own) == 1 and self.identified[own[0]] else None
            for own in each
        ]

    def contrasts(self, directions: Array) -> Contrasts:
        """Estimate directions (k, p) times b, with Kenward and Roger's errors and Student's df.

        For an estimate a^T y, and the covariance C of the estimated variances:

            variance = a^T V a + 2 sum over i, j of C_ij a^T V_i P V_j a
            df       = 2 (a^T V a)^2 / g^T C g,   g_i = a^T V_i a
        """
        if not self._converged:
            message = "The variances of the mixed model did not settle, so its intervals are rough."
            warn(message, ConvergenceWarning)
        best = self._best
        doubt = _inverse(best.information, self.estimated)
        steps = linalg.solve_triangular(best.triangle, directions.T, trans="T").T
        variances, df = np.empty((2, len(steps)))
        for k, step in enumerate(steps):
            white = matmul(best.basis, step)
            responses = best.responses(white)
            slopes, rest = white @ responses, best.project(responses)
            variances[k] = step @ step + 2 * np.sum(doubt * matmul(rest.T, rest))
            df[k] = 2 * (step @ step) ** 2 / max(slopes @ doubt @ slopes, 1e-300 * (step @ step))
            if np.any(np.abs(self._blind @ slopes) > _ROUNDING * slopes.max()):
                variances[k] = np.nan
        return Contrasts(steps @ best.coordinates, np.sqrt(variances), df.clip(1, len(self.y)))

    def _solve(self, variances: Array) -> _Solution:
        return _Solution(self.design, self.y, self.nesting, variances)

    def _maximize(self, now: _Solution, bounds: Array) -> tuple[_Solution, bool]:
        """Take Newton's steps with the average information, and say whether they converged."""
        for _ in range(_MOST_STEPS):
            inside = now.is_inside(bounds)
            free = self.identified & (inside | (now.gradient > 0))
            step = now.newton_step(free)
            while np.any(blocked := ~inside & (step < 0)):
                step = now.newton_step(free := free & ~blocked)
            gain = step @ now.gradient
            better = self._line_search(now, step, bounds) if gain > _TOLERANCE else None
            if better is None:
                # Rounding can hide a gain that is far too small to matter.
                return now, bool(gain < _TOLERANCE**0.5)
            if (now := better).is_degenerate():
                break
        return now, False

    def _line_search(self, now: _Solution, step: Array, bounds: Array) -> _Solution | None:
        # Without noise the covariance is singular, so that bound is neared by steps.
        lowest = np.maximum(bounds, np.where(self.nesting.is_noise, now.variances / 10, -np.inf))
        for halvings in range(_MOST_HALVINGS):
            try:
                tried = self._solve(np.maximum(now.variances + step / 2**halvings, lowest))
            except np.linalg.LinAlgError:
                continue
            if tried.log_evidence > now.log_evidence:
                return tried
        return None


def _inverse(information: Array, free: Mask) -> Array:
    """Invert the block of the free variances, and leave 0 for the others."""
    sizes = np.sqrt(information.diagonal())
    scales = np.divide(1, sizes, out=np.zeros(len(sizes)), where=free & (sizes > 0))
    scales = np.outer(scales, scales)
    return np.linalg.pinv(information * scales, 1e-14, hermitian=True) * scales


def has_scatter(design: Array, y: Array, groups: Sequence[Indices]) -> bool:
    """Say whether anything is left of y after the design and the groups, so that a fit exists.

    Groups that would leave nothing of any target, such as those of one row, are passed over.
    """
    n, p = design.shape
    both = np.column_stack([design, y])
    both /= np.linalg.norm(both, axis=0).clip(1e-300)
    layers = Nesting(groups, np.zeros(n, np.intp)).layers[1:]
    for units, members, first_rows, _ in layers:
        within = both - ((members @ both) / np.bincount(units)[:, None])[units]
        basis = _column_space(within[:, :-1])
        if n > len(first_rows) + basis.shape[1]:
            return _leaves_some(basis, within[:, -1])
    return n > p and _leaves_some(_column_space(both[:, :-1]), both[:, -1])


def _column_space(columns: Array) -> Array:
    vectors, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, sizes > 1e-10]


def _leaves_some(basis: Array, y: Array) -> bool:
    return bool(np.linalg.norm(y - basis @ (y @ basis)) > 1e-10)


def _identify(plain: _Solution) -> tuple[Mask, Array]:
    """Return which variances the rows can show, and the directions (., m) that change no evidence.

    That is a matter of the design alone, so it is asked of random errors, not of the target's.
    """
    probe = np.random.default_rng(_PROBE_SEED).normal(size=len(plain.errors))
    responses = plain.responses(plain.project(probe))
    sizes, rest = np.linalg.norm(responses, axis=0), plain.project(responses)
    gram, m = matmul(rest.T, rest), len(sizes)
    identified, blind = np.zeros(m, dtype=bool), []
    for i in range(m):
        direction = np.eye(m)[i]
        known = gram[np.ix_(identified, identified)]
        direction[identified] = -np.linalg.solve(known, gram[identified, i])
        if np.linalg.norm(matmul(rest, direction)) > _ROUNDING * max(sizes[i], 1):
            identified[i] = True
        else:
            blind.append(direction)
    return identified, np.reshape(blind, (-1, m))
