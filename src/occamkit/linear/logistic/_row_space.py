"""Rows that are outnumbered by their columns, restated with one column for each row.

Under an isotropic prior the data moves the weights only within the span of the rows, so the mode
and the evidence can be found there, at a cost that does not grow with the columns.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from occamkit._linalg import SQUARABLE, matmul, row_gram
from occamkit._memory import check_memory
from occamkit._types import Array
from occamkit.inference._linear_evidence import graded_svd
from occamkit.linear._scaling import input_scale
from occamkit.linear.logistic._chunks import Rows
from occamkit.linear.logistic._design import ColumnSummary, ScaledDesign, product
from occamkit.linear.logistic._encoding import Encoding
from occamkit.linear.logistic._labelled_rows import LabelledRows

# A Gram matrix loses eps over this, its smallest eigenvalue as a share of its largest.
_LEAST_EIGENVALUE = 1e-6


def is_wide(rows: Rows) -> bool:
    """Return whether the rows are dense, in memory, and well outnumbered by columns that vary."""
    if not isinstance(rows, LabelledRows) or sparse.issparse(rows.design.X):
        return False
    return bool(np.count_nonzero(rows.encoding.spread) > 1.25 * rows.n_samples)


@dataclass(frozen=True, eq=False)
class RowSpace:
    """rows : on the coordinates ((X - center) / scale) @ basis, where the prior is isotropic.
    scale : (d,) 0 for a constant column.
    span, lower : (r, d) rows that span the data, and the Cholesky factor of their Gram matrix.
    stretch : (d,) a weight on the standardised design, over that on (X - center) / scale.
    """

    rows: LabelledRows
    scale: Array
    span: Array
    lower: Array
    stretch: Array

    @classmethod
    def of(cls, rows: Rows, *, normalize: bool) -> "RowSpace":
        assert isinstance(rows, LabelledRows)
        encoding, design, n = rows.encoding, rows.design, rows.n_samples
        job = f"Restating {n:,} rows of {len(encoding.center):,} columns"
        check_memory(5 * design.X.size, job, "Use LogisticRegression(solver='lbfgs').")
        scale = input_scale(encoding.spread, normalize)
        stretch = encoding.spread / np.where(scale > 0, scale, 1.0)
        # Centred rows are dependent. Their differences from one row span the same space.
        origin = int(rows.weights.argmax())
        inputs = np.delete(design.X, origin, axis=0) if encoding.has_intercept else design.X.copy()
        if encoding.has_intercept:
            inputs -= design.X[origin]
        inputs *= design.scale * stretch
        coordinates, span, lower = _factorize(inputs)
        r = len(span)
        if encoding.has_intercept:
            coordinates = np.insert(coordinates, origin, 0.0, axis=0)
            coordinates -= matmul(coordinates.T, rows.weights / rows.weights.sum())
        plain = np.zeros(r), np.ones(r)
        columns = ColumnSummary(encoding.columns.weight, *plain)
        reduced = replace(
            rows,
            encoding=Encoding(encoding.classes, columns, encoding.has_intercept),
            design=ScaledDesign(coordinates, *plain, encoding.has_intercept),
        )
        return cls(reduced, scale * (stretch > 0), span, lower, stretch)

    @property
    def basis(self) -> Array:
        """(d, r) the orthonormal columns span^T lower^-T."""
        return blas.dtrsm(1.0, self.lower, self.span.T, side=1, lower=True, trans_a=True)

    def lift(self, weights: Array) -> Array:
        """Turn weights (m, r + 1) on the coordinates into weights on the standardised design."""
        r = len(self.span)
        dual = blas.dtrsm(1.0, self.lower, weights[:, :r], side=1, lower=True)
        return np.hstack([product(self.span.T, dual.T).T * self.stretch, weights[:, r:]])

    def project(self, weights: Array) -> Array:
        """Undo `lift`, dropping the part of the weights that no row sees."""
        d = len(self.stretch)
        scaled = weights[:, :d] / np.where(self.stretch > 0, self.stretch, np.inf)
        along = blas.dtrsm(1.0, self.lower, product(self.span, scaled.T), lower=True)
        return np.hstack([along.T, weights[:, d:]])


def _factorize(inputs: Array) -> tuple[Array, Array, Array]:
    """Return the rows' coordinates, `span` and `lower`; by Cholesky if that keeps ten digits."""
    gram = row_gram(inputs)
    if SQUARABLE[0] < (largest := gram.diagonal().max(initial=0.0)) < SQUARABLE[1]:
        lower, info = lapack.dpotrf(gram, lower=True, overwrite_a=True)
        if not info and lapack.dpocon(lower, largest, uplo="L")[0] > _LEAST_EIGENVALUE:
            return lower, inputs, lower
    left, sizes, basis = graded_svd(inputs)
    return left * sizes, basis.T, np.eye(len(sizes))
