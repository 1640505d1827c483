"""Kernels for sets and strings, as inner products of sparse counts."""

import json
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from occamkit._checks import check_choice, check_count
from occamkit._linalg import matmul
from occamkit._types import Array, Indices
from occamkit.errors import InputError
from occamkit.kernels._base import Kernel, RawPullback, no_gradients, refuse_overflow
from occamkit.kernels._points import PointKind, Points

# Above this share of non-zero counts, a dense product beats a sparse one.
_DENSE = 0.08
# Codes of substrings are renumbered before they could overflow 64 bits.
_LARGEST_CODE = 2**62


@dataclass(frozen=True, repr=False)
class SetKernel(Kernel):
    """k(A, B) = base^|A ∩ B|. With base 2 it counts the subsets that A and B share.

    A point is a set or a list of strings or numbers. `normalize` divides by
    sqrt(k(A, A) k(B, B)), which leaves base^(-|A △ B| / 2) and cannot overflow.
    """

    base: float = 2.0
    normalize: bool = False

    def __post_init__(self) -> None:
        self._store_positive("base")
        check_choice("normalize", self.normalize, (True, False))
        if self.base < 1:
            raise InputError(f"SetKernel's base must be at least 1 to be valid, not {self.base}.")

    @property
    def point_kind(self) -> PointKind:
        return "sets"

    def forward(self, X: Points, Y: Points) -> tuple[Array, RawPullback]:
        members = _memberships(np.concatenate([X, Y]))
        shared = _inner_products(members, len(X))
        if self.normalize:
            halves = members.sum(axis=1) / 2
            shared -= halves[: len(X), None]
            shared -= halves[len(X) :]
        return self._power(shared), no_gradients(self)

    def diagonal(self, X: Points) -> Array:
        return np.ones(len(X)) if self.normalize else self._power(_memberships(X).sum(axis=1))

    @np.errstate(over="ignore")
    def _power(self, exponent: Array) -> Array:
        return refuse_overflow(self.base**exponent, self, "Lower base, or set normalize=True.")


@dataclass(frozen=True, repr=False)
class SpectrumKernel(Kernel):
    """The number of pairs of equal substrings of `k` characters, one from each string.

    `normalize` divides by sqrt(k(x, x) k(y, y)), so that length does not matter. A string shorter
    than `k` has the value 0 with every string.
    """

    k: int = 3
    normalize: bool = False

    def __post_init__(self) -> None:
        check_count(k=self.k)
        check_choice("normalize", self.normalize, (True, False))

    @property
    def point_kind(self) -> PointKind:
        return "strings"

    def forward(self, X: Points, Y: Points) -> tuple[Array, RawPullback]:
        counts = _substring_counts(np.concatenate([X, Y]), self.k)
        gram = _inner_products(counts, len(X))
        if self.normalize:
            norms = np.sqrt(np.maximum(_squared_norms(counts), 1))
            gram /= norms[: len(X), None]
            gram /= norms[len(X) :]
        return gram, no_gradients(self)

    def diagonal(self, X: Points) -> Array:
        if self.normalize:
            return np.array([float(len(text) >= self.k) for text in X])
        return _squared_norms(_substring_counts(X, self.k))


def _memberships(sets: Points) -> sparse.csr_array:
    """Return a 0/1 matrix with a row for each set, given as a JSON list, and a column a member."""
    lists = json.loads(f"[{','.join(sets)}]")
    columns: dict[object, int] = {}
    codes = [columns.setdefault(member, len(columns)) for members in lists for member in members]
    sizes = np.array([len(members) for members in lists], dtype=np.intp)
    return _count_matrix(np.array(codes, dtype=np.intp), sizes, len(columns))


def _substring_counts(strings: Points, k: int) -> sparse.csr_array:
    """Return how often each substring of k characters (a column) occurs in each string (a row)."""
    lengths = np.fromiter(map(len, strings), dtype=np.intp, count=len(strings))
    text = np.frombuffer("".join(strings).encode("utf-32-le", "surrogatepass"), dtype="<u4")
    sizes = np.maximum(lengths - k + 1, 0)
    if not sizes.any():
        return _count_matrix(np.empty(0, dtype=np.intp), sizes, 0)
    numbers = np.cumsum(np.bincount(text) > 0) - 1
    letters, n_letters = numbers[text], int(numbers[-1]) + 1

    # A substring's code is its letters read as digits; only those inside one string are kept.
    n_starts = len(text) - k + 1
    codes, n_codes = letters[:n_starts].copy(), n_letters
    for offset in range(1, k):
        if n_codes * n_letters > _LARGEST_CODE:
            codes, n_codes = _renumbered(codes)
        codes *= n_letters
        codes += letters[offset : offset + n_starts]
        n_codes *= n_letters
    skipped = lengths - sizes
    codes = codes[np.arange(sizes.sum()) + np.repeat(np.cumsum(skipped) - skipped, sizes)]
    if n_codes > len(codes):
        codes, n_codes = _renumbered(codes)
    return _count_matrix(codes, sizes, n_codes)


def _renumbered(codes: Indices) -> tuple[Indices, int]:
    distinct, codes = np.unique(codes, return_inverse=True)
    return codes, len(distinct)


def _count_matrix(codes: Indices, sizes: Indices, n_codes: int) -> sparse.csr_array:
    """Count the codes, of which each row has the next `sizes[row]`."""
    starts = np.concatenate([[0], np.cumsum(sizes)])
    counts = sparse.csr_array(
        (np.ones(len(codes)), codes, starts), shape=(len(sizes), max(n_codes, 1))
    )
    # The change of format sorts in linear time, which leaves the duplicates side by side.
    by_column = counts.tocsc()
    by_column.sum_duplicates()
    return by_column.tocsr()


def _squared_norms(counts: sparse.csr_array) -> Array:
    return counts.power(2).sum(axis=1)


def _inner_products(counts: sparse.csr_array, n_left: int) -> Array:
    """Return the products of the first `n_left` rows with the others, in Fortran order."""
    left, right = counts[:n_left], counts[n_left:]
    if counts.nnz > _DENSE * counts.shape[0] * counts.shape[1]:
        return matmul(left.toarray(), right.toarray().T)
    return (right @ left.T).toarray().T
