"""Rows that are outnumbered by their columns, restated with one column for each row.

Under an isotropic prior the data moves the weights only within the span of the rows, so the mode
and the evidence can be found there, at a cost that does not grow with the columns.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from occamkit._linalg import matmul
from occamkit._memory import check_memory
from occamkit._types import Array
from occamkit.inference._linear_evidence import graded_svd
from occamkit.linear._scaling import input_scale
from occamkit.linear.logistic._chunks import Rows
from occamkit.linear.logistic._design import ColumnSummary, ScaledDesign
from occamkit.linear.logistic._encoding import Encoding
from occamkit.linear.logistic._labelled_rows import LabelledRows


def is_wide(rows: Rows) -> bool:
    """Return whether the rows are dense, in memory, and well outnumbered by columns that vary."""
    if not isinstance(rows, LabelledRows) or sparse.issparse(rows.design.X):
        return False
    return bool(np.count_nonzero(rows.encoding.spread) > 1.25 * rows.n_samples)


@dataclass(frozen=True, eq=False)
class RowSpace:
    """rows : on the coordinates ((X - center) / scale) @ basis, where the prior is isotropic.
    scale, basis : (d,), 0 for a constant column, and (d, n) with orthonormal columns.
    stretch : (d,) a weight on the standardised design, over that on (X - center) / scale.
    """

    rows: LabelledRows
    scale: Array
    basis: Array
    stretch: Array

    @classmethod
    def of(cls, rows: Rows, *, normalize: bool) -> "RowSpace":
        assert isinstance(rows, LabelledRows)
        encoding, design, n = rows.encoding, rows.design, rows.n_samples
        job = f"Restating {n:,} rows of {len(encoding.center):,} columns"
        check_memory(5 * design.X.size, job, "Use LogisticRegression(solver='lbfgs').")
        scale = input_scale(encoding.spread, normalize)
        stretch = encoding.spread / np.where(scale > 0, scale, 1.0)
        inputs = design.X - design.center
        inputs *= design.scale * stretch
        # Centred rows are dependent, which would slow the decomposition. One is left out.
        spare = int(rows.weights.argmax()) if encoding.has_intercept else n
        if spare < n:
            # What rounding left of the mean would otherwise all fall on that row.
            inputs -= matmul(inputs.T, rows.weights / rows.weights.sum())
            inputs = np.delete(inputs, spare, axis=0)
        left, sizes, basis = graded_svd(inputs)
        coordinates, r = left * sizes, len(sizes)
        if spare < n:
            others = np.delete(rows.weights, spare) / rows.weights[spare]
            coordinates = np.insert(coordinates, spare, -others @ coordinates, axis=0)
        plain = np.zeros(r), np.ones(r)
        columns = ColumnSummary(encoding.columns.weight, *plain)
        reduced = replace(
            rows,
            encoding=Encoding(encoding.classes, columns, encoding.has_intercept),
            design=ScaledDesign(coordinates, *plain, encoding.has_intercept),
        )
        return cls(reduced, scale * (stretch > 0), basis, stretch)

    def lift(self, weights: Array) -> Array:
        """Turn weights (m, r + 1) on the coordinates into weights on the standardised design."""
        r = self.basis.shape[1]
        return np.hstack([matmul(weights[:, :r], self.basis.T) * self.stretch, weights[:, r:]])

    def project(self, weights: Array) -> Array:
        """Undo `lift`, dropping the part of the weights that no row sees."""
        d = len(self.stretch)
        scaled = weights[:, :d] / np.where(self.stretch > 0, self.stretch, np.inf)
        return np.hstack([matmul(scaled, self.basis), weights[:, d:]])
