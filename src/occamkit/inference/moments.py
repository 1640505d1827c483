"""The weight, mean and centred scatter of rows [X, y]: all that a linear-Gaussian model needs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, eigvalsh, lapack, qr

from occamkit._checks import check_finite
from occamkit._memory import check_memory
from occamkit._types import Array
from occamkit.errors import InputError, NumericalError

# Half a megabyte of rows stays in the second-level cache between its shift and its product.
_BLOCK_DOUBLES = 2**16
_MIN_BLOCK_ROWS = 256
# A Gram matrix loses eps / (smallest relative eigenvalue), so these keep about ten digits of the
# coefficients and eight of the residual.
_MIN_INPUT_EIGENVALUE = 1e-6
_MIN_RESIDUAL_SHARE = 1e-8
# Outside this range a sum of squares may vanish or overflow.
_SQUARABLE = (1e-140, 1e140)


@dataclass(frozen=True, eq=False)
class Moments:
    """A summary of rows z = [x, y] with weights w. `a + b` summarises the rows of both.

    weight : sum of w, which is the number of rows when there are no weights.
    mean : (m,) weighted mean of z.
    mean_remainder : (m,) what rounding took from `mean`; it keeps merges exact at large offsets.
    root : (r, m) upper triangular, with root^T root = sum of w (z - mean)(z - mean)^T.
        r is at most m and below the number of rows, so wide data stays small.
    n_features : how many of the m columns are inputs. The others are outputs.
    """

    weight: float
    mean: Array
    mean_remainder: Array
    root: Array
    n_features: int

    @classmethod
    def from_data(
        cls, X: Array, y: Array | None = None, sample_weight: Array | None = None
    ) -> "Moments":
        """Summarise X (n, d) and y (n,) or (n, k), a block of rows at a time.

        NaN and infinity are refused here, so callers need no pass of their own over X.
        """
        n, d = X.shape
        outputs = np.empty((n, 0)) if y is None else y[:, None] if y.ndim == 1 else y
        m = d + outputs.shape[1]
        weight = float(n if sample_weight is None else sample_weight.sum())
        if weight == 0:
            return cls(0.0, np.zeros(m), np.zeros(m), np.zeros((0, m)), d)
        check_memory(
            4 * min(n, m) * m, f"Summarising {n:,} rows of {m:,} columns", "Use fewer columns."
        )
        # Bad values show in the result, and only then are they looked for.
        with np.errstate(invalid="ignore", over="ignore"):
            rows = _ShiftedRows(X, outputs, sample_weight)
            # QR is the more accurate, and costs little on a single block.
            root = _root_by_cholesky(rows) if n > rows.block_size and rows.squarable else None
            if root is None:
                root = _root_by_qr(rows)
        if not np.isfinite(root).all():
            check_finite(X, "X")
            check_finite(outputs, "y")
            raise NumericalError("The data is too large for double precision. Rescale it.")
        # Eliminating the leading column of ones is what centres the others.
        mean, remainder = _exact_sum(rows.shift, root[0, 1:] / root[0, 0])
        return cls(weight, mean, remainder, root[1:, 1:].copy(), d)

    def __add__(self, other: "Moments") -> "Moments":
        if not isinstance(other, Moments):
            return NotImplemented
        if (self.n_features, self.n_outputs) != (other.n_features, other.n_outputs):
            raise InputError(
                f"Moments of {self.n_features} inputs and {self.n_outputs} outputs cannot be "
                f"merged with those of {other.n_features} and {other.n_outputs}."
            )
        heavy, light = (self, other) if self.weight >= other.weight else (other, self)
        if light.weight == 0:
            return heavy
        weight = heavy.weight + light.weight
        share = light.weight / weight
        gap = (light.mean - heavy.mean) + (light.mean_remainder - heavy.mean_remainder)
        mean, remainder = _exact_sum(heavy.mean, heavy.mean_remainder + share * gap)
        between = np.sqrt(heavy.weight * share) * gap
        root = _triangular(np.vstack([heavy.root, light.root, between]))
        return Moments(weight, mean, remainder, root, self.n_features)

    @property
    def n_outputs(self) -> int:
        """The number of columns of y."""
        return len(self.mean) - self.n_features

    def spread(self) -> Array:
        """Return each column's standard deviation (m,); 0 where it varies only by rounding."""
        spread = np.hypot.reduce(self.root, axis=0, initial=0.0) / np.sqrt(self.weight)
        return np.where(spread > 4 * np.finfo(float).eps * np.abs(self.mean), spread, 0.0)

    def about_origin(self) -> "Moments":
        """Return moments of mean zero whose scatter is the sum of w z z^T, for no intercept."""
        root = _triangular(np.vstack([np.sqrt(self.weight) * self.mean, self.root]))
        zeros = np.zeros_like(self.mean)
        return Moments(self.weight, zeros, zeros, root, self.n_features)


class _ShiftedRows:
    """The rows sqrt(w) [1, z - shift] in blocks. The shift, near the mean, removes offsets."""

    def __init__(self, X: Array, outputs: Array, sample_weight: Array | None) -> None:
        self.X, self.outputs, self.sample_weight = X, outputs, sample_weight
        self.width = 1 + X.shape[1] + outputs.shape[1]
        # Wide data comes as one block, which is no larger than its root.
        self.block_size = max(_BLOCK_DOUBLES // self.width, _MIN_BLOCK_ROWS, self.width)
        counted = np.arange(len(X)) if sample_weight is None else np.flatnonzero(sample_weight)
        chosen = counted[:: 1 + len(counted) // _MIN_BLOCK_ROWS]
        sample = np.hstack([X[chosen], outputs[chosen]], dtype=np.float64)
        weights = None if sample_weight is None else sample_weight[chosen]
        # Averaging differences leaves a constant column exactly zero.
        self.shift = sample[0] + np.average(sample - sample[0], axis=0, weights=weights)
        sizes = np.abs(sample).max(axis=0)
        self.squarable = bool(
            ((sizes == 0) | (sizes > _SQUARABLE[0]) & (sizes < _SQUARABLE[1])).all()
        )

    def __iter__(self) -> Iterator[Array]:
        n, d = self.X.shape
        block = np.empty((0, self.width))
        for start in range(0, n, self.block_size):
            rows = slice(start, start + self.block_size)
            inputs = self.X[rows]
            if len(block) != len(inputs):
                by_column = self.X.strides[0] < self.X.strides[1]
                block = np.empty((len(inputs), self.width), order="F" if by_column else "C")
            block[:, 0] = 1.0
            np.subtract(inputs, self.shift[:d], out=block[:, 1 : 1 + d])
            np.subtract(self.outputs[rows], self.shift[d:], out=block[:, 1 + d :])
            if self.sample_weight is not None:
                block *= np.sqrt(self.sample_weight[rows])[:, None]
            yield block


def _root_by_cholesky(rows: _ShiftedRows) -> Array | None:
    """Return the triangular root from the Gram matrix, or None if that would lose digits."""
    gram = np.zeros((rows.width, rows.width), order="F")
    for block in rows:
        by_column = block.flags.f_contiguous
        gram = blas.dsyrk(
            1.0, block if by_column else block.T, 1.0, gram, trans=by_column, overwrite_c=True
        )
    if not np.isfinite(gram).all():
        return None
    varying = np.flatnonzero(gram.diagonal())
    norms = np.sqrt(gram.diagonal()[varying])
    cosines = gram[np.ix_(varying, varying)] / norms / norms[:, None]
    n_inputs = np.count_nonzero(varying <= rows.X.shape[1])
    eigenvalues = eigvalsh(cosines[:n_inputs, :n_inputs], lower=False, check_finite=False)
    if eigenvalues[0] < _MIN_INPUT_EIGENVALUE * eigenvalues[-1]:
        return None
    factor, info = lapack.dpotrf(cosines)
    if info or factor.diagonal().min() ** 2 < _MIN_RESIDUAL_SHARE:
        return None
    root = np.zeros_like(gram)
    root[np.ix_(varying, varying)] = factor * norms
    return root


def _root_by_qr(rows: _ShiftedRows) -> Array:
    """Return the triangular root by Householder QR, folding in one block at a time."""
    blocks = iter(rows)
    root = _triangular(next(blocks))
    for block in blocks:
        root = lapack.dtpqrt(0, min(16, rows.width), root, block, overwrite_a=True)[0]
    return root


def _triangular(matrix: Array) -> Array:
    """Return upper triangular R with R^T R = matrix^T matrix, and no more rows than it needs."""
    return qr(matrix, mode="raw", check_finite=False)[1]


def _exact_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """Return a + b rounded, and its rounding error (Knuth's two-sum)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)
