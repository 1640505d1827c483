"""The directions in which the rows of a design vary."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from occamkit._types import Array

# A direction is not in the data if their extent along it is below this share of the greatest.
_FLATTEST = 1e-7


class Span(NamedTuple):
    """X = center + rows diag(sizes) axes. The rank r may be below d: indicators are collinear.

    rows, axes : (n, r) with orthonormal columns, and (r, d) with orthonormal rows.
    """

    center: Array
    rows: Array
    sizes: Array
    axes: Array

    @classmethod
    def of(cls, X: Array) -> "Span":
        center = X.mean(axis=0)
        centred = X - center
        _, sizes, axes = np.linalg.svd(np.linalg.qr(centred, mode="r"), full_matrices=False)
        kept = sizes > _FLATTEST * sizes.max(initial=0)
        return cls(center, centred @ (axes[kept].T / sizes[kept]), sizes[kept], axes[kept])

    def design(self) -> Array:
        """Return orthonormal columns (n, r + 1), of which the last is the intercept's."""
        return np.column_stack([self.rows, np.full(len(self.rows), len(self.rows) ** -0.5)])

    def steps(self, directions: sparse.csr_array) -> tuple[Array, Array]:
        """Express directions (k, d + 1) among X's weights and intercept in those of `design`.

        Also return the squared length of the part of each that the rows do not fix.
        """
        constant = directions[:, [-1]]
        slopes = sparse.csr_array(directions[:, :-1] - constant @ sparse.csr_array([self.center]))
        along, whole = slopes @ self.axes.T, (slopes**2).sum(axis=1)
        across = whole - np.sum(along**2, axis=1)
        steps = np.hstack([along / self.sizes, constant.toarray() / len(self.rows) ** 0.5])
        return steps, np.where(across < 1e-10 * whole, 0, across)

    def leverages(self) -> Array:
        """Return the diagonal of the hat matrix."""
        return np.sum(self.rows**2, axis=1) + 1 / len(self.rows)
