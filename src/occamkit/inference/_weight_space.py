"""Newton's method for latent values that are linear in weights: latent = design @ weights^T."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.linalg import blas

from occamkit._linalg import matmul
from occamkit._types import Array, Indices
from occamkit.inference._conjugate_gradients import conjugate_gradients
from occamkit.inference._likelihoods import Curvature, Likelihood
from occamkit.inference._weight_prior import HessianFactor, WeightPrior, named_blocks

_BLOCK_DOUBLES = 2**16
# From this many weights up, a Hessian costs more than the conjugate gradients that replace it.
_MANY_WEIGHTS = 300
_MAX_CONJUGATE_STEPS = 40
_FEW_COLUMNS = 40
_RESIDUAL_REDUCTION = 1e-3
# Rows enough to estimate a Hessian to some tens of percent in every direction.
_SKETCH_ROWS_PER_WEIGHT = 10
_MIN_SKETCH_ROWS = 20_000


class Design(Protocol):
    """A matrix (n, p) that need not be stored as one."""

    @property
    def shape(self) -> tuple[int, int]:
        """(n, p)."""

    def __getitem__(self, rows: slice | Indices) -> "Design":
        """Return the design of these rows."""

    def times(self, weights: Array) -> Array:
        """Return design @ weights^T, (n, m)."""

    def transposed_times(self, per_row: Array) -> Array:
        """Return per_row^T @ design, (m, p)."""

    def dense(self, rows: slice | Indices) -> Array:
        """Return these rows as an array, which the caller must not change."""


@dataclass(frozen=True, eq=False)
class _StoredDesign:
    matrix: Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.matrix), self.matrix.shape[1]

    def __getitem__(self, rows: slice | Indices) -> "_StoredDesign":
        return _StoredDesign(self.matrix[rows])

    def times(self, weights: Array) -> Array:
        return matmul(self.matrix, weights.T)

    def transposed_times(self, per_row: Array) -> Array:
        return matmul(self.matrix.T, per_row).T

    def dense(self, rows: slice | Indices) -> Array:
        return self.matrix[rows]


@dataclass(frozen=True, eq=False)
class Expansion:
    """The log joint near one point: latent values (n, m), gradient (m, p) and row curvatures.

    `total_curvature` is the weighted sum over rows of the mean of the curvature's diagonal.
    """

    latent: Array
    gradient_source: Array | Callable[[], Array]
    curvature: Curvature
    total_curvature: float

    @cached_property
    def gradient(self) -> Array:
        """Found on first use: it costs a pass over the rows, which a last point never needs."""
        return self.gradient_source() if callable(self.gradient_source) else self.gradient_source


class WeightSpace(WeightPrior):
    """The `NewtonProblem` for weights (m, p) on a design (n, p), under a `WeightPrior`.

    `precision` may be changed between searches; the last Hessian then still serves as a
    preconditioner.
    """

    def __init__(
        self,
        likelihood: Likelihood,
        design: Array | Design,
        codes: Indices,
        sample_weight: Array,
        precision: Array,
    ) -> None:
        super().__init__(likelihood, precision)
        self.design: Design = _StoredDesign(design) if isinstance(design, np.ndarray) else design
        self.codes = codes
        self.sample_weight = sample_weight
        self.n_weights = likelihood.n_latent * design.shape[1]
        self._last_factor: HessianFactor | None = None
        self._sketch: Indices | None = None
        n_rows = max(_MIN_SKETCH_ROWS, _SKETCH_ROWS_PER_WEIGHT * self.n_weights)
        if self.n_weights >= _MANY_WEIGHTS and len(codes) > 2 * n_rows:
            # A fixed draw keeps fits repeatable, and unlike a stride cannot match a period.
            chosen = np.random.default_rng(0).choice(len(codes), n_rows, replace=False)
            self._sketch = np.sort(chosen)

    @property
    def is_sketched(self) -> bool:
        """Whether `factor(exact=False)` uses only some of the rows."""
        return self._sketch is not None

    def evaluate(self, point: Array) -> tuple[float, Expansion]:
        """Return the log joint at the weights `point`, and its expansion there."""
        latent = self.design.times(point)
        log_density, slopes, curvature = self.likelihood.expand(latent, self.codes)
        pull = self.prior_times(point)
        value = (self.sample_weight * log_density).sum() - 0.5 * (point * pull).sum()
        total = np.einsum("n,nk->", self.sample_weight, curvature.diagonal) / len(point)
        state = Expansion(latent, lambda: self._to_weights(slopes) - pull, curvature, float(total))
        return float(value), state

    def newton_step(self, state: Expansion) -> tuple[Array, float]:
        """Return the Newton step and decrement, from an old Hessian's help where that is faster."""
        step = None
        if self.n_weights >= _MANY_WEIGHTS and self._last_factor is not None:
            step = self._conjugate_gradients(state, self._last_factor)
        if step is None and self.is_sketched:
            step = self._conjugate_gradients(state, self.factor(state, exact=False))
        if step is None:
            step = self.factor(state).solve(state.gradient)
        return step, float(np.sum(step * state.gradient))

    def factor(self, state: Expansion, *, exact: bool = True) -> HessianFactor:
        """Factorise the negative Hessian. Unless `exact`, very many rows are sampled."""
        self._last_factor = None
        self._last_factor = self.factor_with_prior(self.data_hessian(state, exact=exact))
        return self._last_factor

    def sampled_factor(self, state: Expansion, n_rows: int) -> HessianFactor:
        """Factorise an estimate from about `n_rows` rows, drawn by their curvature."""
        sizes = self.sample_weight * state.curvature.diagonal.sum(axis=1)
        chances = np.minimum(n_rows * sizes / max(sizes.sum(), 1e-200), 1.0)
        rows = np.flatnonzero(np.random.default_rng(0).random(len(sizes)) < chances)
        weights = self.sample_weight[rows] / chances[rows]
        blocks = _hessian_blocks(self.design, weights, state.curvature[rows], rows)
        return self.factor_with_prior(blocks)

    def data_hessian(self, state: Expansion, *, exact: bool = True) -> Array:
        """Return the likelihood's negative Hessian as blocks, which add up over sets of rows."""
        if exact or (rows := self._sketch) is None:
            return _hessian_blocks(self.design, self.sample_weight, state.curvature)
        weights = self.sample_weight[rows] * (len(self.codes) / len(rows))
        return _hessian_blocks(self.design, weights, state.curvature[rows], rows)

    def _to_weights(self, per_row: Array) -> Array:
        return self.design.transposed_times(per_row * self.sample_weight[:, None])

    def _conjugate_gradients(self, state: Expansion, nearby: HessianFactor) -> Array | None:
        """Solve H step = gradient with a nearby Hessian as preconditioner; None if too slow."""

        def times(direction: Array, _: Array) -> Array:
            bent = state.curvature.times(self.design.times(direction))
            return self._to_weights(bent) + self.prior_times(direction)

        found = conjugate_gradients(
            times,
            nearby.solve,
            state.gradient,
            max_steps=min(self.n_weights // 30, _MAX_CONJUGATE_STEPS),
            enough=lambda size: _RESIDUAL_REDUCTION * size,
        )
        return None if found is None else found[0]


def _hessian_blocks(
    design: Design, sample_weight: Array, curvature: Curvature, chosen: Indices | None = None
) -> Array:
    """Return the lower triangle of design^T diag(w W[j, k]) design for each j >= k.

    Each block is itself symmetric, so this takes half the work of one large product.
    If only `chosen` rows count, the weights and curvature are those of these rows.
    """
    (n, m), p = curvature.probs.shape, design.shape[1]
    stacked = np.zeros((m * (m + 1) // 2, p, p))
    is_narrow = p <= min(_FEW_COLUMNS, 2 * len(stacked))
    size = max(_BLOCK_DOUBLES // (p * p + len(stacked) if is_narrow else p), 256)
    slices = (slice(start, start + size) for start in range(0, n, size))
    parts = ((rows, design.dense(rows if chosen is None else chosen[rows])) for rows in slices)
    if is_narrow:
        a, b = np.triu_indices(p)
        stacked[:, a, b] = sum(
            _narrow_blocks(part.T.copy(), sample_weight[rows], curvature[rows])
            for rows, part in parts
        )
        return stacked
    blocks = named_blocks(stacked, m)
    for rows, part in parts:
        bends, scaled = curvature[rows], np.empty(part.shape)
        for (j, k), block in blocks.items():
            sizes = sample_weight[rows] * bends.magnitude(j, k)
            # Products that underflow take the processor many times longer, and add nothing.
            sizes[sizes < 1e-200] = 0.0
            np.multiply(part, np.sqrt(sizes)[:, None], out=scaled)
            sign = 1.0 if j == k else -1.0
            blas.dsyrk(sign, scaled.T, 1.0, block, lower=True, overwrite_c=True)
    return stacked


def _narrow_blocks(columns: Array, sample_weight: Array, curvature: Curvature) -> Array:
    """Return every block's triangle from one product, which is faster than many small ones."""
    (n, m), p = curvature.probs.shape, len(columns)
    # Products that underflow take the processor many times longer, and add nothing.
    probs = np.where(curvature.probs > 1e-100, curvature.probs, 0.0).T.copy()
    diagonal = np.where(curvature.diagonal > 1e-200, curvature.diagonal, 0.0).T
    sizes, weighted = np.empty((m * (m + 1) // 2, n)), probs * -sample_weight
    for j in range(m):
        np.multiply(weighted[j], probs[:j], out=sizes[j * (j + 1) // 2 :][:j])
    sizes[np.cumsum(np.arange(1, m + 1)) - 1] = diagonal * sample_weight
    return matmul(sizes, np.concatenate([columns[a] * columns[a:] for a in range(p)]).T)


def latent_covariance(design: Array, covariance: Array) -> Array:
    """Return each row's latent covariance (n, m, m), given that of the flattened weights."""
    n, p = design.shape
    m = len(covariance) // p
    result = np.empty((n, m, m))
    size = max(16 * _BLOCK_DOUBLES // (m * p), 256)
    for j in range(m):
        strip = np.asfortranarray(covariance[: (j + 1) * p, j * p : (j + 1) * p])
        for start in range(0, n, size):
            rows = slice(start, start + size)
            part = np.ascontiguousarray(design[rows])
            products = matmul(strip, part.T).T.reshape(len(part), j + 1, p)
            entries = np.einsum("nkp,np->nk", products, part)
            result[rows, j, : j + 1] = result[rows, : j + 1, j] = entries
    return result
