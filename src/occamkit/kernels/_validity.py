"""The test that a valid kernel passes on every set of points."""

from typing import Any

import numpy as np
from scipy import linalg

from occamkit._checks import check_non_negative
from occamkit._memory import check_memory
from occamkit.errors import InputError
from occamkit.kernels._points import as_points


def is_positive_semidefinite(kernel: Any, X: Any = None, *, tol: float | None = None) -> bool:
    """Say whether a kernel's matrix on the points X, or a matrix alone, is a valid covariance.

    It must be symmetric with no negative eigenvalue, to within `tol` times its largest one once
    its diagonal is scaled to 1. False proves a kernel invalid; True holds for these points only.
    By default `tol` is 1e-10, or 1e-5 for a matrix in single precision.
    """
    if tol is not None:
        check_non_negative(tol=tol)
    if callable(kernel) == (X is None):
        raise InputError("Give a kernel with the points X to try it on, or a matrix alone.")
    if X is not None:
        check_memory(4 * len(X) ** 2, f"A check on {len(X):,} points", "Check a sample of them.")
    given = kernel if X is None else kernel(X, X)
    gram = as_points("vectors", given, "The matrix")
    if tol is None:
        tol = 1e-5 if np.asarray(given).dtype == np.float32 else 1e-10
    if gram.shape[0] != gram.shape[1]:
        raise InputError(f"The matrix has shape {gram.shape}, but must be square.")
    # Otherwise one point with a large variance would hide the faults of all the others.
    sizes = np.sqrt(np.abs(gram.diagonal()))
    sizes[sizes == 0] = sizes.max() or 1.0
    gram = gram / sizes / sizes[:, None]
    eigenvalues = linalg.eigvalsh(gram)
    slack = tol * np.abs(eigenvalues).max()
    return bool(eigenvalues[0] >= -slack and np.abs(gram - gram.T).max() <= slack)
