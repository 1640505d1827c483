"""Coordinates without units or redundancy, in which the discriminants do their algebra."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr

from occamkit._linalg import matmul, reciprocal, thin_svd
from occamkit._types import Array
from occamkit.inference import Moments
from occamkit.linear.discriminants._class_moments import ClassMoments, ColumnMoments

# A spread below this share of the column's scale counts as none.
NEGLIGIBLE_SPREAD = 1e-7
# Cancelling a term of this size leaves an error near 1e-13.
_HARMLESS_OFFSET = 1e3


def within_class_scale(columns: ColumnMoments) -> Array:
    """Return each column's spread within classes; its whole spread where it has none within."""
    within, total = columns.spreads()
    return np.where(within > NEGLIGIBLE_SPREAD * total, within, total)


@dataclass(frozen=True, eq=False)
class ClassGeometry:
    """The classes in the coordinates z = ((x - center) / scale) @ basis.

    center, scale : (d,) the scale is 0 for a constant column, which is left out.
    basis : (d, r) the principal axes along which the rows vary.
    spreads : (r,) standard deviation of all rows along each axis.
    means : (k, r) the mean of z in each class.
    roots : for each class, R with R^T R the scatter of z about its mean.
    """

    center: Array
    scale: Array
    basis: Array
    spreads: Array
    means: Array
    roots: list[Array]

    @classmethod
    def from_moments(cls, summary: ClassMoments) -> "ClassGeometry":
        columns = summary.by_column()
        center, offsets = columns.center_and_offsets()
        scale = within_class_scale(columns)
        factor = reciprocal(scale)
        offsets *= factor
        seen = columns.weights > 0
        between = Moments.from_data(offsets[seen], None, columns.weights[seen]).root
        ends = np.cumsum([len(moments.root) for moments in summary.moments])
        stacked = np.concatenate([*(moments.root for moments in summary.moments), between])
        stacked[: ends[-1]] *= factor
        left, spreads, axes = thin_svd(stacked)
        rotated = left * spreads
        spreads /= np.sqrt(columns.weights.sum())
        # Columns that are collinear but for the rounding of their offsets count as collinear.
        rounding = np.finfo(float).eps * matmul(np.abs(axes.T), np.abs(center * factor))
        real = spreads > 1e-9 + rounding + 1e-14 * spreads.max()
        basis = np.asfortranarray(axes if real.all() else axes[:, real])
        roots = np.split(rotated[:, real], ends)[:-1]
        return cls(center, scale, basis, spreads[real], matmul(offsets, basis), roots)


def centered_product(X: Array, center: Array, weights: Array) -> Array:
    """Return (X - center) @ weights, copying X only where its offsets would cost digits."""
    if (np.abs(center) @ np.abs(weights)).max() < _HARMLESS_OFFSET:
        return matmul(X, weights) - center @ weights
    return matmul(X - center, weights)


def principal_axes(root: Array) -> tuple[Array, Array]:
    """Return the singular values of a matrix, and its right singular vectors as columns."""
    if len(root) > root.shape[1] > 0:
        root = qr(root, mode="raw", check_finite=False)[1]
    return thin_svd(root)[1:]
