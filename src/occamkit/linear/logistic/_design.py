"""Standardised columns of a dense or sparse matrix, without a standardised copy of it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from occamkit._arrays import check_finite
from occamkit._linalg import binary_size, matmul, reciprocal, weighted_mean_and_std
from occamkit._types import Array, Indices

_BLOCK_DOUBLES = 2**15
# Centring after a product loses a factor of center / spread in accuracy.
_HARMLESS_OFFSET = 100.0
_EXTREME_UNIT = 1e100


@dataclass(frozen=True, eq=False)
class ColumnSummary:
    """The total weight, and each column's weighted mean and standard deviation. Merged by `+`."""

    weight: float
    mean: Array
    std: Array

    @classmethod
    def from_data(cls, X: Any, weights: Array) -> "ColumnSummary":
        """Summarise an array or CSR matrix under positive weights. NaN and infinity are refused."""
        if not (total := float(weights.sum())):
            return cls(0.0, np.zeros(X.shape[1]), np.zeros(X.shape[1]))
        summarize = _sparse_mean_and_std if sparse.issparse(X) else _dense_mean_and_std
        return cls(total, *summarize(X, weights / total))

    def __add__(self, other: "ColumnSummary") -> "ColumnSummary":
        heavy, light = (self, other) if self.weight >= other.weight else (other, self)
        if not light.weight:
            return heavy
        total = heavy.weight + light.weight
        share, gap = light.weight / total, light.mean - heavy.mean
        within = np.hypot(np.sqrt(1 - share) * heavy.std, np.sqrt(share) * light.std)
        std = np.hypot(within, np.sqrt(share * (1 - share)) * gap)
        return ColumnSummary(total, heavy.mean + share * gap, std)

    def center_and_spread(self, has_intercept: bool) -> tuple[Array, Array]:
        """Return the mean and standard deviation; with no intercept, 0 and the root mean square."""
        if not has_intercept:
            return np.zeros_like(self.mean), np.hypot(self.mean, self.std)
        return self.mean, self.std * (self.std > 4 * np.finfo(float).eps * np.abs(self.mean))


@dataclass(frozen=True, eq=False)
class ScaledDesign:
    """The `Design` [(X - center) * scale, 1] @ mixing. The ones and the mixing are optional."""

    X: Any
    center: Array
    scale: Array
    has_intercept: bool
    mixing: Array | None = None

    @classmethod
    def of(cls, X: Any, center: Array, spread: Array, has_intercept: bool) -> "ScaledDesign":
        """Standardise X. It is copied only where an offset or extreme units would cost digits."""
        scale = reciprocal(spread)
        far = (spread > 0) & (np.abs(center) / _HARMLESS_OFFSET > spread)
        if sparse.issparse(X):
            if far.any():
                # A column this far from zero has almost no zeros to fill in.
                ones = sparse.csr_array(np.ones((X.shape[0], 1)))
                X, center = X - ones @ sparse.csr_array([center * far]), center * ~far
        elif far.any() or max(spread.max(), scale.max()) > _EXTREME_UNIT:
            X = X - center
            X *= scale
            center, scale = np.zeros_like(center), (spread > 0).astype(np.float64)
        elif not X.flags.forc:
            X = np.ascontiguousarray(X)
        return cls(X, center, scale, has_intercept)

    @property
    def shape(self) -> tuple[int, int]:
        n, d = self.X.shape
        return n, d + self.has_intercept if self.mixing is None else self.mixing.shape[1]

    def __getitem__(self, rows: slice | Indices) -> "ScaledDesign":
        return replace(self, X=self.X[rows])

    def times(self, weights: Array) -> Array:
        if self.mixing is not None:
            weights = matmul(weights, self.mixing.T)
        d = len(self.scale)
        coef = weights[:, :d] * self.scale
        latent = product(self.X, coef.T)
        latent += weights[:, d:].sum(axis=1) - np.einsum("kd,d->k", coef, self.center)
        return latent

    def transposed_times(self, per_row: Array) -> Array:
        totals = per_row.sum(axis=0)[:, None]
        sums = (product(self.X.T, per_row).T - totals * self.center) * self.scale
        if self.has_intercept:
            sums = np.hstack([sums, totals])
        return sums if self.mixing is None else matmul(sums, self.mixing)

    def dense(self, rows: slice | Indices) -> Array:
        block = self.X[rows].toarray() if sparse.issparse(self.X) else self.X[rows]
        d = len(self.scale)
        design = np.empty((len(block), d + self.has_intercept))
        design[:, d:] = 1.0
        np.subtract(block, self.center, out=design[:, :d])
        design *= np.append(self.scale, np.ones(int(self.has_intercept)))
        return design if self.mixing is None else matmul(design, self.mixing)

    def mixed(self, mixing: Array) -> "ScaledDesign":
        """Return this design times `mixing`."""
        lazy = replace(self, mixing=mixing)
        if sparse.issparse(self.X):
            return lazy
        # Multiplied out once, so that nearly collinear columns round the same way at every step.
        (n, width), size = lazy.shape, max(_BLOCK_DOUBLES // len(mixing), 256)
        columns = np.empty((n, width))
        for start in range(0, n, size):
            columns[start : start + size] = lazy.dense(slice(start, start + size))
        return ScaledDesign(columns, np.zeros(width), np.ones(width), has_intercept=False)


def product(X: Any, columns: Array) -> Array:
    """Return X @ columns for a dense or sparse X."""
    if sparse.issparse(X):
        return X @ columns
    return matmul(X, columns[:, 0])[:, None] if columns.shape[1] == 1 else matmul(X, columns)


def _dense_mean_and_std(X: Array, shares: Array) -> tuple[Array, Array]:
    mean, std = weighted_mean_and_std(X, shares)
    # Bad values show in the result, and only then are they looked for.
    if not np.isfinite(std).all():
        check_finite(X, "X")
    return mean, std


def _sparse_mean_and_std(X: Any, shares: Array) -> tuple[Array, Array]:
    check_finite(X, "X")
    (n, d), columns = X.shape, X.indices
    largest = np.zeros(d)
    np.maximum.at(largest, columns, np.abs(X.data))
    size = binary_size(largest)
    values, entry_shares = X.data / size[columns], np.repeat(shares, np.diff(X.indptr))

    def average(terms: Array | float) -> Array:
        return np.bincount(columns, entry_shares * terms, d).astype(np.float64)

    zeros = np.maximum(1 - average(1.0), 0.0) * (np.bincount(columns, minlength=d) < n)
    mean = average(values)
    # A second pass makes the mean of a constant column exact.
    mean += average(values - mean[columns]) - zeros * mean
    variance = average((values - mean[columns]) ** 2) + zeros * mean**2
    return mean * size, np.sqrt(variance) * size
