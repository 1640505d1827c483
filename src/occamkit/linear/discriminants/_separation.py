"""How well a projection separates classes."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import orth, svd

from occamkit._arrays import as_input_errors, as_matrix
from occamkit._checks import check_labels
from occamkit._types import Array, Indices
from occamkit.errors import InputError, NumericalError


def mean_difference_direction(X: ArrayLike, y: ArrayLike) -> Array:
    """Return the unit vector (d,) along which the means of two classes lie furthest apart.

    It points to the second class in sorted order. Unlike Fisher's, it ignores the classes' spread.
    """
    rows, _, means = _class_means(X, y)
    if len(means) != 2:
        raise InputError(f"y has {len(means)} classes, not 2. Use FisherDiscriminant for more.")
    gap = means[1] - means[0]
    if (np.abs(gap) <= 1e-13 * np.abs(rows).max(axis=0)).all():
        raise NumericalError("The class means coincide. Use a non-linear basis, or KernelFisher.")
    return gap / np.hypot.reduce(gap, initial=0.0)


def fisher_criterion(X: ArrayLike, y: ArrayLike, directions: ArrayLike) -> float:
    """Return trace(s_W^-1 s_B), for the scatters within and between classes after projection.

    directions : one (d,), or several as columns (d, k). Only the space that they span matters.

    For one direction and two classes this is (m_2 - m_1)² / (s_1² + s_2²) times n_1 n_2 / n.
    """
    rows, codes, means = _class_means(X, y)
    with as_input_errors():
        given = np.atleast_1d(directions)
    axes = as_matrix(given[:, None] if given.ndim == 1 else given, "directions")
    if len(axes) != rows.shape[1] or not axes.any():
        raise InputError(f"directions needs {rows.shape[1]} rows (the columns of X), not all 0.")
    # An orthonormal basis of the projected rows makes the total scatter s_W + s_B the identity.
    projected = rows @ axes
    sizes = np.abs(projected).max(axis=0)
    # Where columns cancel, what is left is rounding, which can look like a separation.
    varies = sizes > 1e-13 * (np.abs(rows) @ np.abs(axes)).max(axis=0)
    if not varies.any():
        return 0.0
    basis = orth(projected[:, varies] / sizes[varies])
    class_sums = np.zeros((len(means), basis.shape[1]))
    np.add.at(class_sums, codes, basis)
    between = svd(class_sums / np.sqrt(np.bincount(codes))[:, None], compute_uv=False) ** 2
    return float(np.sum(between / (1 - between))) if (between < 1 - 1e-13).all() else np.inf


def _class_means(X: ArrayLike, y: ArrayLike) -> tuple[Array, Indices, Array]:
    """Return the centred rows, each one's class, and the classes' means of them."""
    rows, labels = as_matrix(X, "X"), np.asarray(y)
    if labels.shape != (len(rows),):
        raise InputError(f"y has shape {labels.shape}, but needs shape ({len(rows)},).")
    classes, codes = check_labels(None, y, len(rows))
    rows = rows - rows[0]
    rows -= rows.mean(axis=0)
    return rows, codes, np.array([rows[codes == k].mean(axis=0) for k in range(len(classes))])
