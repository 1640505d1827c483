"""The kernel between two sets of points, evaluated in tiles and never held whole."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import blas

from occamkit._linalg import matmul
from occamkit._memory import check_memory
from occamkit._types import Array, Indices
from occamkit.kernels import RBF, InnerProduct, Kernel, Sigmoid
from occamkit.svm._threads import Share, borrowed_threads

# Dense points of any kind, or a CSR matrix.
AnyPoints: TypeAlias = Any
Selection: TypeAlias = Indices | slice
# Some rows of a kernel matrix, with a dense or sparse matrix (m, rows) of weights for them.
Panel: TypeAlias = tuple[slice, Any]

_DOUBLE, _SINGLE = float(np.finfo(np.float64).eps), float(np.finfo(np.float32).eps)
# A tile stays in the processor's cache from the product to its last use.
_TILE_ROWS, _TILE_ENTRIES = 128, 2**17
# A few milliseconds of work, which repay starting a thread.
_ENTRIES_PER_THREAD = 2**20
# Above this share of non-zeros, BLAS is faster than a sparse product.
_DENSE_ENOUGH = 0.05
# Expanding |x - y|^2 loses digits in proportion to the squared norms, in length scales.
_LARGEST_EXPANDED = 1e5
_LARGEST_SINGLE = 200.0
_LINEAR = InnerProduct()


class KernelMatrix(ABC):
    """k(left, right), with a row for each left point."""

    left: AnyPoints
    right: AnyPoints
    _least_width: ClassVar[int] = _TILE_ROWS

    @abstractmethod
    def block(self, rows: Selection, columns: Selection) -> NDArray[Any]:
        """Return these entries, in C order."""

    @property
    def n_columns(self) -> int:
        return self.right.shape[0]

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.float64)

    @property
    def rounding(self) -> float:
        """The error of an entry, relative to the largest."""
        return _DOUBLE

    @property
    def worth_caching(self) -> bool:
        return True

    @property
    def threaded(self) -> bool:
        """Whether several threads may, and had better, evaluate different columns at once."""
        return False

    def square(self, points: Indices, share: Share) -> NDArray[Any]:
        """Return the matrix among these points, when the two sets are one."""
        return self.block(points, points)

    def whole(self) -> Array:
        """Return all entries, when the two sets are one. Only about half are computed."""
        n = self.n_columns
        if n <= 2 * self._least_width:
            return self.block(slice(None), slice(None))
        gram = np.empty((n, n))
        for top in range(0, n, self._least_width):
            rows = slice(top, top + self._least_width)
            gram[rows, top:] = tile = self.block(rows, slice(top, n))
            gram[rows.stop :, rows] = tile[:, self._least_width :].T
        return gram

    def single(self) -> "KernelMatrix | None":
        """Return the matrix in single precision, if that is both faster and safe."""
        return None

    def tiles(self, rows: Indices, span: slice) -> Iterator[tuple[slice, slice, NDArray[Any]]]:
        """Yield K[rows, span] in pieces: positions in `rows`, columns, and their entries."""
        height = max(1, min(len(rows), _TILE_ROWS))
        width = _TILE_ENTRIES // height
        for top in range(0, len(rows), height):
            for start in range(span.start, span.stop, width):
                part, columns = (
                    slice(top, top + height),
                    slice(start, min(start + width, span.stop)),
                )
                yield part, columns, self.block(rows[part], columns)

    def weighted_sum(self, panels: Sequence[Panel]) -> Array:
        """Return the sum over the panels of weights @ K[rows], shape (m, n_columns)."""
        m, height = panels[0][1].shape
        total, width = (
            np.zeros((m, self.n_columns)),
            max(self._least_width, _TILE_ENTRIES // height),
        )

        def add(span: slice) -> None:
            for start in range(span.start, span.stop, width):
                columns = slice(start, min(start + width, span.stop))
                for rows, weights in panels:
                    tile, is_dense = self.block(rows, columns), isinstance(weights, np.ndarray)
                    total[:, columns] += (
                        combine_rows(tile, weights.T) if is_dense else weights @ tile
                    )

        # Without AVX-512, numpy's exp of doubles is scalar, and takes most of a prediction.
        n_threads = self.left.shape[0] * self.n_columns // _ENTRIES_PER_THREAD
        if n_threads > 1 and isinstance(self, _DenseRBF):
            with borrowed_threads(n_threads) as share:
                share(add, self.n_columns)
        else:
            add(slice(0, self.n_columns))
        return total

    def accumulate(self, total: Array, rows: Indices, weights: Array, span: slice) -> None:
        """Add weights' @ K[rows, span] to total[:, span]."""
        for part, columns, tile in self.tiles(rows, span):
            total[:, columns] += combine_rows(tile, weights[part])


def combine_rows(tile: NDArray[Any], weights: Array) -> NDArray[Any]:
    """Return weights' @ tile, in the tile's precision."""
    gemv, gemm = blas.get_blas_funcs(("gemv", "gemm"), dtype=tile.dtype)
    if weights.shape[1] == 1:
        return gemv(1.0, tile.T, weights[:, 0])[None]
    return gemm(1.0, tile.T, weights).T


@dataclass(frozen=True, eq=False)
class _General(KernelMatrix):
    kernel: Kernel
    left: AnyPoints
    right: AnyPoints

    def block(self, rows: Selection, columns: Selection) -> Array:
        # Kernels return Fortran order, so the transpose needs no copy.
        gram = self.kernel.forward(self.right[columns], self.left[rows])[0]
        return np.ascontiguousarray(gram.T, dtype=np.float64)


@dataclass(frozen=True, eq=False)
class _DenseRBF(KernelMatrix):
    """exp(left @ right'), where two extra columns supply the squared norms.

    is_gram : the two sets are one, as in training, where threads share the work.
    """

    left: NDArray[Any]
    right: NDArray[Any]
    largest_norm: float
    is_gram: bool

    def block(self, rows: Selection, columns: Selection) -> NDArray[Any]:
        left, right = self.left[rows], self.right[columns]
        return self._fill(left, right, np.empty((len(left), len(right)), self.dtype))

    def square(self, points: Indices, share: Share) -> NDArray[Any]:
        left, right = self.left[points], self.right[points]
        gram, height = np.empty((len(points),) * 2, self.dtype), 1 + _TILE_ENTRIES // len(points)

        def fill(span: slice) -> None:
            for top in range(span.start, span.stop, height):
                part = slice(top, min(top + height, span.stop))
                self._fill(left[part], right, gram[part])

        share(fill, len(points))
        return gram

    @property
    def threaded(self) -> bool:
        return self.is_gram

    def _fill(
        self, left: NDArray[Any], right: NDArray[Any], exponent: NDArray[Any]
    ) -> NDArray[Any]:
        if self.threaded:
            from occamkit.svm._products import inner_products  # Loads numba.

            inner_products(left, right, exponent)
        else:
            gemm = blas.get_blas_funcs("gemm", dtype=self.dtype)
            exponent = gemm(1.0, right.T, left.T, c=exponent.T, trans_a=True, overwrite_c=True).T
        if self.dtype == np.float32 and self.largest_norm > 30:
            # Results near the smallest float are denormal, and those are very slow.
            exponent.clip(-60, np.inf, out=exponent)
        return np.exp(exponent, out=exponent)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.left.dtype

    @cached_property
    def rounding(self) -> float:
        typical_norm = -float(self.left[:, -2].sum()) / len(self.left)
        return (_SINGLE if self.dtype == np.float32 else _DOUBLE) * (1 + typical_norm)

    def single(self) -> KernelMatrix | None:
        if self.largest_norm > _LARGEST_SINGLE:
            return None
        return replace(self, left=self.left.astype(np.float32), right=self.right.astype(np.float32))


@dataclass(frozen=True, eq=False)
class _DenseLinear(KernelMatrix):
    left: Array
    right: Array

    def block(self, rows: Selection, columns: Selection) -> Array:
        return matmul(self.right[columns], self.left[rows].T).T

    @property
    def worth_caching(self) -> bool:
        return False

    def accumulate(self, total: Array, rows: Indices, weights: Array, span: slice) -> None:
        total[:, span] += matmul(self.right[span], matmul(self.left[rows].T, weights)).T


class _Sparse(KernelMatrix):
    """A function of the inner products of sparse rows. For RBF they are in length scales."""

    # Each product of sparse matrices starts with a pass over all the features.
    _least_width = 1024

    def __init__(self, kernel: Kernel, left: AnyPoints, right: AnyPoints) -> None:
        self.kernel, self.left, self.right = kernel, left, right
        self._half_norms = [0.5 * np.ravel(P.multiply(P).sum(axis=1)) for P in (left, right)]

    @cached_property
    def _by_feature(self) -> Any:
        return self.right.T.tocsr()

    def block(self, rows: Selection, columns: Selection) -> Array:
        return self._finish(self.left[rows] @ self.right[columns].T, rows, columns)

    @property
    def rounding(self) -> float:
        cancels = isinstance(self.kernel, RBF)
        return _DOUBLE * (1 + cancels * float(self._half_norms[0].max()))

    @property
    def worth_caching(self) -> bool:
        return not is_linear(self.kernel)

    def tiles(self, rows: Indices, span: slice) -> Iterator[tuple[slice, slice, Array]]:
        height = 1 + 4 * _TILE_ENTRIES // self.n_columns
        for top in range(0, len(rows), height):
            part = slice(top, top + height)
            products = self.left[rows[part]] @ self._by_feature
            yield part, span, self._finish(products, rows[part], slice(None))[:, span]

    def accumulate(self, total: Array, rows: Indices, weights: Array, span: slice) -> None:
        if is_linear(self.kernel):
            total[:, span] += (self.right @ (self.left[rows].T @ weights)).T[:, span]
        else:
            super().accumulate(total, rows, weights, span)

    def _finish(self, products: Any, rows: Selection, columns: Selection) -> Array:
        gram = products.toarray(order="C")
        if isinstance(self.kernel, RBF):
            gram -= self._half_norms[0][rows, None]
            gram -= self._half_norms[1][columns]
            return np.exp(np.minimum(gram, 0, out=gram), out=gram)
        # The kernel sees only x . y, which is also the product of that number and 1.
        return self.kernel.forward(gram.reshape(-1, 1), np.ones((1, 1)))[0].reshape(gram.shape)


def is_linear(kernel: Kernel) -> bool:
    return kernel == _LINEAR


def dense(points: AnyPoints) -> NDArray[Any]:
    """Return the points as an array, if there is memory for that."""
    if not sparse.issparse(points):
        return points
    n, d = points.shape
    job = f"A dense copy of the {n:,} x {d:,} sparse matrix"
    check_memory(
        n * d, job, "Use the kernel 'rbf', 'linear', 'poly' or 'sigmoid', which need none."
    )
    return points.toarray()


def origin_for(kernel: Kernel, points: AnyPoints) -> Array | None:
    """Return a point to measure from, so that an offset in the data costs no digits.

    It leaves an RBF unchanged, and a linear machine too but for its intercept. Sparse points are
    shifted only in the columns that are mostly filled.
    """
    if not (type(kernel) is RBF or is_linear(kernel)):
        return None
    if not sparse.issparse(points):
        return points[0] + (points - points[0]).sum(axis=0) / len(points)
    n, d = points.shape
    filled = np.bincount(points.indices, minlength=d) > n / 2
    return np.ravel(points.mean(axis=0)) * filled


def shifted(points: AnyPoints, origin: Array | None) -> AnyPoints:
    if origin is None or not origin.any():
        return points
    if not sparse.issparse(points):
        return points - origin
    ones = sparse.csr_array(np.ones((points.shape[0], 1)))
    return sparse.csr_array(points) - ones @ sparse.csr_array(origin[None])


@dataclass(frozen=True, eq=False)
class Centers:
    """The left points of kernel matrices, which are prepared once for any number of right ones."""

    kernel: Kernel
    points: AnyPoints
    origin: Array | None

    def against(self, X: AnyPoints) -> KernelMatrix:
        """Return k(points - origin, X - origin) in the form that is fastest for this kernel."""
        kernel, is_gram = self.kernel, X is self.points
        sides = [X] if is_gram else [self.points, X]
        if type(kernel) in (RBF, InnerProduct, Sigmoid) and any(map(_is_mostly_zero, sides)):
            sides = [shifted(sparse.csr_array(P), self.origin) for P in sides]
            if type(kernel) is RBF:
                scales = np.broadcast_to(self._scales, (1, X.shape[1]))
                sides = [sparse.csr_array(P.multiply(scales)) for P in sides]
            return _Sparse(kernel, sides[0], sides[-1])
        if type(kernel) is RBF:
            left, largest = self._expanded
            right, farthest = (left.copy(), largest) if is_gram else self._expand(X)
            if largest <= _LARGEST_EXPANDED and farthest <= _LARGEST_EXPANDED:
                right[:, -1], right[:, -2] = right[:, -2], 1.0
                return _DenseRBF(left, right, max(largest, farthest), is_gram)
        sides = [shifted(dense(P), self.origin) for P in sides]
        if is_linear(kernel):
            return _DenseLinear(sides[0], sides[-1])
        return _General(kernel, sides[0], sides[-1])

    @cached_property
    def _scales(self) -> Array:
        return np.exp(-self.kernel.theta)

    @cached_property
    def _expanded(self) -> tuple[Array, float]:
        return self._expand(self.points)

    @np.errstate(over="ignore")
    def _expand(self, X: AnyPoints) -> tuple[Array, float]:
        """Return rows [z, -|z|^2 / 2, 1] for z in length scales, and the largest |z|^2."""
        wide = np.empty((X.shape[0], X.shape[1] + 2))
        scaled = np.subtract(dense(X), 0 if self.origin is None else self.origin, out=wide[:, :-2])
        scaled *= self._scales
        norms = np.vecdot(scaled, scaled)
        wide[:, -2], wide[:, -1] = -0.5 * norms, 1.0
        return wide, float(norms.max(initial=0))


def _is_mostly_zero(points: AnyPoints) -> bool:
    return hasattr(points, "nnz") and points.nnz < _DENSE_ENOUGH * points.shape[0] * points.shape[1]
