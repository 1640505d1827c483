"""Coordinates without units or redundancy, in which the discriminants do their algebra."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from occamkit._linalg import column_norms, matmul, reciprocal, thin_svd
from occamkit._types import Array
from occamkit.inference import Moments
from occamkit.linear.discriminants._class_moments import ClassMoments, ColumnMoments

# A spread below this share of the column's scale counts as none.
NEGLIGIBLE_SPREAD = 1e-7
# Cancelling a term of this size leaves an error near 1e-13.
_HARMLESS_OFFSET = 1e3
_DIGITS = 11
_EPS = float(np.finfo(float).eps)


def within_class_scale(columns: ColumnMoments) -> Array:
    """Return each column's spread within classes; its whole spread where it has none within."""
    within, total = columns.spreads()
    return np.where(within > NEGLIGIBLE_SPREAD * total, within, total)


@dataclass(frozen=True, eq=False)
class ClassGeometry:
    """The classes in the coordinates z = ((x - center) / scale) @ basis.

    center, scale : (d,) the scale is 0 for a constant column, which is left out.
    basis : (d, r) orthonormal directions that span those along which the rows vary.
    spreads : (r,) standard deviation of all rows along each of them.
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
    def from_moments(cls, summary: ClassMoments, *, principal: bool = False) -> "ClassGeometry":
        """Return the geometry; if `principal`, with the rows' principal axes for its basis."""
        center, scale, offsets, stacked = stacked_roots(summary)
        inputs, shift = stacked[:, : len(scale)], np.abs(center * reciprocal(scale))
        unit = float(np.sqrt(summary.weights.sum()))
        least = unit * (1e-9 + _EPS * shift.sum())
        found = None if principal else _whole_span(inputs, least)
        rotated, basis = found or _varying_axes(inputs, shift, unit)
        ends = np.cumsum([len(moments.root) for moments in summary.moments])
        roots, spreads = np.split(rotated, ends)[:-1], column_norms(rotated) / unit
        return cls(center, scale, basis, spreads, matmul(offsets, basis), roots)


def _whole_span(inputs: Array, least: float) -> tuple[Array, Array] | None:
    """Return coordinates and a basis by QR, unless a singular value may be as small as `least`."""
    if not inputs.size:
        return None
    is_wide, r = len(inputs) < inputs.shape[1], min(inputs.shape)
    tall = np.asfortranarray(inputs.T if is_wide else inputs)
    upper = np.triu(lapack.dgeqrt(min(r, 32), tall)[0][:r])
    inverse, singular = lapack.dtrtri(upper)
    # The basis is orthonormal only to eps times the condition number.
    least = max(least, 10.0 ** (_DIGITS - 17) * lapack.dlange("F", upper))
    if singular or not lapack.dlange("F", inverse) * least < 1:
        return None
    return (upper.T, matmul(tall, inverse)) if is_wide else (inputs, np.eye(r, order="F"))


def _varying_axes(inputs: Array, shift: Array, unit: float) -> tuple[Array, Array]:
    """Return the rows' coordinates on their principal axes, and those axes as columns.

    shift, unit : the sizes (d,) of the columns' means, and the root of the total weight.
    """
    left, sizes, axes = thin_svd(inputs, _DIGITS)
    # Columns that are collinear but for the rounding of their offsets count as collinear.
    rounding = _EPS * matmul(np.abs(axes.T), shift)
    real = sizes > unit * (1e-9 + rounding) + 1e-14 * sizes.max()
    return (left * sizes)[:, real], np.asfortranarray(axes if real.all() else axes[:, real])


def stacked_roots(summary: ClassMoments) -> tuple[Array, Array, Array, Array]:
    """Return the center and scale (d,), the class means (k, d) in those units, and a root.

    The root (r, d + k) is that of the scatter of the scaled inputs beside the classes' indicators.
    Its rows are each class's own root in turn, and then those of the scatter between the classes.
    """
    columns = summary.by_column()
    center, offsets = columns.center_and_offsets()
    scale = within_class_scale(columns)
    (k, d), factor, seen = offsets.shape, reciprocal(scale), columns.weights > 0
    offsets *= factor
    between = Moments.from_data(offsets[seen], np.eye(k)[seen], columns.weights[seen]).root
    ends = np.cumsum([len(moments.root) for moments in summary.moments])
    stacked = np.zeros((ends[-1] + len(between), d + k))
    for moments, end in zip(summary.moments, ends, strict=True):
        np.multiply(moments.root, factor, out=stacked[end - len(moments.root) : end, :d])
    stacked[ends[-1] :] = between
    return center, scale, offsets, stacked


def centered_product(X: Array, center: Array, weights: Array) -> Array:
    """Return (X - center) @ weights, copying X only where its offsets would cost digits."""
    if (np.abs(center) @ np.abs(weights)).max() < _HARMLESS_OFFSET:
        return matmul(X, weights) - center @ weights
    return matmul(X - center, weights)


def principal_axes(root: Array) -> tuple[Array, Array]:
    """Return the singular values of a matrix, and its right singular vectors as columns."""
    return thin_svd(root, _DIGITS)[1:]
