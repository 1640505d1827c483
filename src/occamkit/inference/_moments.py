"""The weight, mean and centred scatter of rows [X, y]: all that a linear-Gaussian model needs."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np
from scipy.linalg import lapack

from occamkit._arrays import check_finite, unmasked
from occamkit._linalg import column_norms, is_squarable
from occamkit._memory import check_memory
from occamkit._types import Array, Indices
from occamkit.errors import InputError, NumericalError

# Half a megabyte of rows stays in the second-level cache between its shift and its product.
_BLOCK_DOUBLES = 2**16
_MIN_BLOCK_ROWS = 256
# A Gram matrix loses eps / (smallest relative eigenvalue), so these keep about ten digits of the
# coefficients and of the residual.
_MIN_INPUT_EIGENVALUE = 1e-6
_MIN_RESIDUAL_SHARE = 1e-6
# Threads share the rows in parts whose bounds do not depend on the machine, nor then does the sum.
_MIN_PART_BLOCKS, _MAX_PARTS = 16, 16


@dataclass(frozen=True, eq=False)
class Moments:
    """A summary of rows z = [x, y] with weights w. `a + b` summarises the rows of both.

    weight : sum of w, which is the number of rows when there are no weights.
    mean : (m,) weighted mean of z.
    mean_remainder : (m,) what rounding took from `mean`; it keeps merges exact at large offsets.
    root : (r, m) with root^T root = sum of w (z - mean)(z - mean)^T. r is at most m and below the
        number of rows, so wide data stays small. It is upper triangular if r >= n_features.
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
        X, y, sample_weight = unmasked(X), unmasked(y), unmasked(sample_weight)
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
            # Wide data comes as one block, which is no larger than its root.
            block_size = max(_BLOCK_DOUBLES // (m + 1), _MIN_BLOCK_ROWS, m + 1)
            if n <= block_size:
                shift, step, root = _centred_block(X, outputs, sample_weight)
                root = _compact(root, d)
            else:
                rows = _ShiftedRows(X, outputs, sample_weight, block_size)
                full = _root_by_cholesky(rows) if rows.squarable else None
                full = _root_by_qr(rows) if full is None else full
                # Eliminating the leading column of ones is what centres the others.
                shift, step, root = rows.shift, full[0, 1:] / full[0, 0], full[1:, 1:].copy()
        if not (np.isfinite(step).all() and np.isfinite(root).all()):
            check_finite(X, "X")
            check_finite(outputs, "y")
            raise NumericalError("The data is too large for double precision. Rescale it.")
        return cls(weight, *_exact_sum(shift, step), root, d)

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
        root = _compact(np.vstack([heavy.root, light.root, between]), self.n_features)
        return Moments(weight, mean, remainder, root, self.n_features)

    @property
    def n_outputs(self) -> int:
        """The number of columns of y."""
        return len(self.mean) - self.n_features

    def spread(self) -> Array:
        """Return each column's standard deviation (m,); 0 where it varies only by rounding."""
        return self._spread.copy()

    @cached_property
    def _spread(self) -> Array:
        spread = column_norms(self.root) / np.sqrt(self.weight)
        return np.where(spread > 4 * np.finfo(float).eps * np.abs(self.mean), spread, 0.0)

    def about_origin(self) -> "Moments":
        """Return moments of mean zero whose scatter is the sum of w z z^T, for no intercept."""
        root = _compact(np.vstack([np.sqrt(self.weight) * self.mean, self.root]), self.n_features)
        zeros = np.zeros_like(self.mean)
        return Moments(self.weight, zeros, zeros, root, self.n_features)


def _centred_block(
    X: Array, outputs: Array, sample_weight: Array | None
) -> tuple[Array, Array, Array]:
    """Return one row, the mean less that row, and n - 1 rows that have the scatter of all n.

    They are what a Householder reflection leaves when it eliminates the column of weights.
    """
    n, d = X.shape
    shares = np.full(n, 1 / n) if sample_weight is None else sample_weight / sample_weight.sum()
    # Differences from one row are exactly zero in a constant column. The heaviest row is within
    # sqrt(n) standard deviations of the mean, so little cancels.
    pivot, rows = shares.argmax(), np.empty((n, d + outputs.shape[1]))
    rows[:, :d], rows[:, d:] = X, outputs
    shift = rows[pivot].copy()
    rows -= shift
    step = np.einsum("n,nm->m", shares, rows)
    # The first sum's rounding error would make collinear columns look independent.
    step += np.einsum("n,nm->m", shares, rows - step)
    rows[pivot] = rows[0]
    rows = rows[1:]
    rows -= step / (1 + np.sqrt(shares[pivot]))
    if sample_weight is not None:
        factors = np.sqrt(sample_weight)
        factors[pivot] = factors[0]
        rows *= factors[1:, None]
    return shift, step, rows


class _ShiftedRows:
    """The rows sqrt(w) [1, z - shift] in blocks. The shift, near the mean, removes offsets."""

    def __init__(
        self, X: Array, outputs: Array, sample_weight: Array | None, block_size: int
    ) -> None:
        self.X, self.outputs, self.sample_weight = X, outputs, sample_weight
        self.width, self.block_size = 1 + X.shape[1] + outputs.shape[1], block_size
        counted = np.arange(len(X)) if sample_weight is None else np.flatnonzero(sample_weight)
        chosen = counted[:: 1 + len(counted) // _MIN_BLOCK_ROWS]
        sample = np.hstack([X[chosen], outputs[chosen]], dtype=np.float64)
        weights = None if sample_weight is None else sample_weight[chosen]
        # Averaging differences leaves a constant column exactly zero.
        self.shift = sample[0] + np.average(sample - sample[0], axis=0, weights=weights)
        sizes = np.abs(sample).max(axis=0)
        self.squarable = bool(((sizes == 0) | is_squarable(sizes)).all())
        d = X.shape[1]
        # Inputs whose means are within their spread need no shift, and so no copy.
        self.inputs_in_place = bool(
            sample_weight is None
            and d > 0
            and X.dtype == np.float64
            and (X.flags.c_contiguous or X.flags.f_contiguous)
            and (np.abs(self.shift) <= 2 * np.abs(sample - self.shift).mean(axis=0))[:d].all()
        )
        if self.inputs_in_place:
            self.shift[:d] = 0.0

    def gram(self) -> Array:
        """Return the rows' Gram matrix, of which the upper triangle is valid."""
        starts = np.arange(0, len(self.X), self.block_size)
        n_parts = min(max(len(starts) // _MIN_PART_BLOCKS, 1), _MAX_PARTS)
        return _sum_in_threads(self._gram_of, np.array_split(starts, n_parts))

    @np.errstate(invalid="ignore", over="ignore")
    def _gram_of(self, starts: Indices) -> Array:
        # numpy's products, unlike scipy's, let other threads run.
        gram = np.zeros((self.width, self.width))
        if not self.inputs_in_place:
            for block in self.blocks(starts):
                gram += block.T @ block
            return gram
        d, size = self.X.shape[1], self.block_size
        inner, edges = np.zeros((d, d)), np.zeros((self.width - d, d))
        outer, buffer = np.zeros((len(edges), len(edges))), np.ones((len(edges), size))
        for start in starts:
            inputs = self.X[start : start + size]
            others = buffer[:, : len(inputs)]
            np.subtract(self.outputs[start : start + size], self.shift[d:], out=others[1:].T)
            inner += inputs.T @ inputs
            outer += others @ others.T
            # A matrix product would first copy the inputs, which two vector products do not.
            edges += others @ inputs if len(others) > 2 else [one @ inputs for one in others]
        rest = np.r_[0, 1 + d : self.width]
        gram[1 : 1 + d, 1 : 1 + d], gram[np.ix_(rest, rest)] = inner, outer
        gram[0, 1 : 1 + d], gram[1 : 1 + d, 1 + d :] = edges[0], edges[1:].T
        return gram

    def blocks(self, starts: Iterable[int]) -> Iterator[Array]:
        """Yield the block that begins at each of these rows, in a buffer that is reused."""
        d, block = self.X.shape[1], np.empty((0, self.width))
        for start in starts:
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


def _sum_in_threads(function: Callable[[Indices], Array], parts: list[Indices]) -> Array:
    """Return the sum of function(part). BLAS cannot share so narrow a product among the cores."""
    if len(parts) > 1 and threading.current_thread() is threading.main_thread():
        # Imported here because it loads scikit-learn.
        from occamkit._cores import allowed_cores, one_thread

        if (n_cores := allowed_cores()) > 1:
            with one_thread(), ThreadPoolExecutor(n_cores) as pool:
                return reduce(add, pool.map(function, parts))
    return reduce(add, map(function, parts))


def _root_by_cholesky(rows: _ShiftedRows) -> Array | None:
    """Return the triangular root from the Gram matrix, or None if that would lose digits."""
    gram = np.triu(rows.gram())
    if not np.isfinite(gram).all():
        return None
    varying = np.flatnonzero(gram.diagonal())
    norms = np.sqrt(gram.diagonal()[varying])
    # Indexing by lists is slow, and seldom needed.
    kept: Any = np.s_[:, :] if len(varying) == len(gram) else np.ix_(varying, varying)
    cosines = gram[kept] / norms / norms[:, None]
    n_inputs = np.count_nonzero(varying <= rows.X.shape[1])
    if not _well_conditioned(cosines[:n_inputs, :n_inputs]):
        return None
    factor, info = lapack.dpotrf(cosines)
    if info or factor.diagonal().min() ** 2 < _MIN_RESIDUAL_SHARE:
        return None
    root = np.zeros_like(gram)
    root[kept] = factor * norms
    return root


def _well_conditioned(cosines: Array) -> bool:
    """Return whether the smallest eigenvalue is safely above zero, given the upper triangle."""
    sizes = np.abs(cosines)
    # No eigenvalue exceeds the largest row sum, and a shifted Cholesky tests the smallest cheaply.
    largest = (sizes.sum(axis=0) + sizes.sum(axis=1)).max() - 1
    shifted = cosines.copy(order="F")
    np.fill_diagonal(shifted, 1 - _MIN_INPUT_EIGENVALUE * largest)
    return not lapack.dpotrf(shifted, clean=False, overwrite_a=True)[1]


def _root_by_qr(rows: _ShiftedRows) -> Array:
    """Return the triangular root by Householder QR, folding in one block at a time."""
    blocks = rows.blocks(range(0, len(rows.X), rows.block_size))
    root = _compact(next(blocks), 0)
    for block in blocks:
        root = lapack.dtpqrt(0, min(16, rows.width), root, block, overwrite_a=True)[0]
    return root


def _compact(matrix: Array, n_features: int) -> Array:
    """Return R with R^T R = matrix^T matrix: triangular, unless it has fewer rows than inputs."""
    n, m = matrix.shape
    if n < n_features or not matrix.size:
        return matrix
    return np.triu(lapack.dgeqrf(matrix, lwork=64 * m)[0][:m])


def _exact_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """Return a + b rounded, and its rounding error (Knuth's two-sum)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)
