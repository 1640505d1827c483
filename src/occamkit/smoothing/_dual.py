"""Ridge regression in dual form: a = (K + alpha W^-1)^-1 (y - b), for weights W.

With S = sqrt(W), the work is done on the symmetric C = S K S + alpha I. An intercept b has no
penalty, which is the same as projecting the direction of S's diagonal out of C.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

from occamkit._caller import warn
from occamkit._estimator._kernel_blocks import kernel_blocks, lower_gram
from occamkit._estimator._kernel_inputs import Points, as_pairwise_kernel, depends_on_data
from occamkit._linalg import matmul
from occamkit._memory import check_memory
from occamkit._types import Array
from occamkit.errors import DataWarning, NumericalError
from occamkit.kernels import RBF, Kernel
from occamkit.smoothing._rows import Rows

# The penalties tried, as multiples of the largest eigenvalue.
_PENALTIES = np.geomspace(1e2, 1e-10, 49)
# The widths tried, as powers of two times the typical length scales; then the best is refined.
_OCTAVES, _REFINEMENTS = (0.0, 2.0, -2.0, -4.0, -6.0), (1.0, 0.5)
# A candidate must be better by this share, so that rounding, and so units, never decide.
_BETTER = 1 - 1e-6


@dataclass(frozen=True)
class Solution:
    """coefficients : (n, t); intercept : (t,); unexplained : (n,) 1 - leverage, if asked for."""

    coefficients: Array
    intercept: Array
    unexplained: Array | None


def starting_kernel(
    model: Any, kernel: Any, X: Points, weights: Array | None, params: dict[str, Any] | None = None
) -> Kernel:
    """Return the Kernel for `kernel` and the model's `gamma`, `degree` and `coef0`."""
    if kernel is None:
        kernel = RBF() if model.gamma is None else "rbf"
    options = {"gamma": model.gamma, "degree": model.degree, "coef0": model.coef0}
    return as_pairwise_kernel(kernel, X, **options, kernel_params=params, sample_weight=weights)


def expansion(kernel: Kernel, X: Points, points: Points, coefficients: Array) -> Array:
    """Return k(X, points) @ coefficients, a block of rows at a time."""
    parts = [matmul(gram, coefficients) for _, gram in kernel_blocks(kernel, X, points)]
    return np.concatenate(parts)


def solve(
    kernel: Kernel, rows: Rows, alpha: float, *, intercept: bool, leverages: bool = False
) -> Solution:
    """Return the dual coefficients. Only one n x n matrix is held, unless C is indefinite."""
    _check_size(len(rows), 1)
    root = np.sqrt(rows.weights)
    mean = rows.weights @ rows.targets * (intercept / rows.weights.sum())
    right = root[:, None] * np.column_stack([rows.targets - mean, np.ones(len(rows))])
    solved, inverse_diagonal = _solve_system(kernel, rows, alpha, right, leverages)
    scaled, for_ones, shift = solved[:, :-1], solved[:, -1], np.zeros_like(mean)
    if intercept:
        total = np.sum(root * for_ones)
        shift = (root[:, None] * scaled).sum(axis=0) / total
        scaled = scaled - np.outer(for_ones, shift)
        if inverse_diagonal is not None:
            inverse_diagonal = inverse_diagonal - for_ones**2 / total
    unexplained = None if inverse_diagonal is None else alpha * inverse_diagonal
    return Solution(root[:, None] * scaled, mean + shift, unexplained)


def _solve_system(
    kernel: Kernel, rows: Rows, alpha: float, right: Array, diagonal: bool
) -> tuple[Array, Array | None]:
    """Return C^-1 right and, on request, the diagonal of C^-1."""
    matrix = _weighted_gram(kernel, rows, alpha)
    # A pivot that is all rounding error passes LAPACK's test, yet ruins the solution.
    least_pivots = np.sqrt(1e-14 * np.abs(matrix.diagonal()))
    factor, info = lapack.dpotrf(matrix, lower=True, overwrite_a=True)
    if info == 0 and (factor.diagonal() > least_pivots).all():
        solved = lapack.dpotrs(factor, right, lower=True)[0]
        if not diagonal:
            return solved, None
        inverse = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
        return solved, np.einsum("ij,ij->j", inverse, inverse)

    del matrix, factor
    _check_size(len(rows), 3)
    values, vectors = linalg.eigh(_weighted_gram(kernel, rows, alpha), overwrite_a=True)
    sound = np.abs(values) > len(values) * np.finfo(float).eps * np.abs(values).max()
    if not sound.all():
        warn(
            "The kernel matrix is singular even after adding alpha to its diagonal, so a "
            "least-squares solution is used. Raise alpha, or standardise the inputs.",
            DataWarning,
        )
    reciprocals = np.divide(1, values, out=np.zeros_like(values), where=sound)
    solved = matmul(vectors, reciprocals[:, None] * matmul(vectors.T, right))
    return solved, np.einsum("ij,ij,j->i", vectors, vectors, reciprocals) if diagonal else None


def _weighted_gram(kernel: Kernel, rows: Rows, alpha: float = 0.0) -> Array:
    """Return the lower triangle of C."""
    matrix = lower_gram(kernel, rows.points)
    if (rows.weights != 1).any():
        root = np.sqrt(rows.weights)
        matrix *= root
        matrix *= root[:, None]
    if not np.isfinite(matrix.trace()):
        raise NumericalError("The kernel's values overflow. Standardise the inputs.")
    np.einsum("ii->i", matrix)[:] += alpha
    return matrix


def _check_size(n: int, n_matrices: int) -> None:
    check_memory(
        n_matrices * n * n,
        f"A kernel matrix of {n:,} rows",
        "Use fewer rows, or a model that never stores that matrix, such as "
        "gp.SparseGPRegressor or svm.SVC.",
    )


def held_out_factors(rows: Rows, unexplained: Array) -> Array:
    """Return what divides the residuals (n, ...) to give the leave-one-out ones."""
    share = (rows.left_out / rows.weights).reshape(-1, *[1] * (unexplained.ndim - 1))
    return np.maximum(1 - share + share * unexplained, np.finfo(float).eps)


def leave_one_out_errors(
    kernel: Kernel, rows: Rows, alphas: Array | None, *, intercept: bool
) -> tuple[Array, Array]:
    """Return penalties, and the weighted mean squared leave-one-out error of each.

    With S K S = Q diag(lambda) Q', the residuals are Q diag(alpha / (lambda + alpha)) Q' S y, so
    one decomposition serves all penalties. They are chosen here unless `alphas` (t,) gives one
    for each target, which then count as one candidate.
    """
    _check_size(len(rows), 4)
    root = np.sqrt(rows.weights)
    unit = root / np.linalg.norm(root) * intercept
    matrix = _weighted_gram(kernel, rows)
    size = float(np.abs(matrix.diagonal()).sum()) or 1.0
    # (I - u u') C (I - u u') = C - u v' - v u', for v = C u - (u' C u / 2) u.
    image = blas.dsymv(1.0, matrix, unit, lower=True)
    image -= np.sum(image * unit) / 2 * unit
    matrix = blas.dsyr2(-1.0, unit, image, a=matrix, lower=True, overwrite_a=True)
    values, vectors = linalg.eigh(matrix, overwrite_a=True, driver="evd", check_finite=False)
    vectors -= np.outer(unit, matmul(vectors.T, unit))

    given = alphas is not None
    if alphas is None:
        alphas = _PENALTIES * max(np.abs(values).max(), 1e-3 * size)
        # An invalid kernel needs a penalty that outweighs its negative eigenvalues.
        alphas = alphas[alphas > -2 * values[0]]
    penalties = np.maximum(alphas, 1e-15 * size)
    damping = penalties / (values[:, None] + penalties)
    factors = held_out_factors(rows, matmul(vectors**2, damping))
    mean = np.average(rows.targets, axis=0, weights=rows.weights) * intercept
    centered = root[:, None] * (rows.targets - mean)
    loadings = matmul(vectors.T, centered / (np.abs(centered).max() or 1.0))
    errors = np.array(
        [np.square(matmul(vectors, damping * z[:, None]) / factors).sum(axis=0) for z in loadings.T]
    )
    return alphas, errors.trace()[None] if given else errors.sum(axis=0)


def tune(
    kernel: Kernel, rows: Rows, alphas: Array | None, *, intercept: bool, max_rows: int | None
) -> tuple[Kernel, Array]:
    """Return the kernel and the penalty for each target (t,) with the least leave-one-out error.

    Open length scales are set from the rows' spread, and then all change by one factor.
    """
    open_widths = np.zeros(1)
    if depends_on_data(kernel, rows.points):
        mean, spread = rows.mean_and_spread(kernel)
        kernel, wider = (kernel.for_data(mean, k * spread, standardize=True) for k in (1, 2))
        # Exactly the open length scales follow the data's spread.
        open_widths = (wider.theta != kernel.theta).astype(np.float64)
    if alphas is not None and not open_widths.any():
        return kernel, alphas
    rows = rows.subset(max_rows)
    best_error, best_octave, best_alphas = np.inf, 0.0, alphas

    def widened(octave: float) -> Kernel:
        shift = octave * np.log(2) * open_widths
        return kernel.with_theta(kernel.theta + shift) if shift.any() else kernel

    def try_width(octave: float) -> bool:
        nonlocal best_error, best_octave, best_alphas
        tried, errors = leave_one_out_errors(widened(octave), rows, alphas, intercept=intercept)
        if not errors.min() < _BETTER * best_error:
            return False
        best_error, best_octave = errors.min(), octave
        if alphas is None:
            strongest = np.argmax(_BETTER * errors <= best_error)
            best_alphas = np.full(rows.targets.shape[1], tried[strongest])
        return True

    for octave in _OCTAVES if open_widths.any() else (0.0,):
        try_width(octave)
    for step in _REFINEMENTS if open_widths.any() else ():
        if not try_width(best_octave + step):
            try_width(best_octave - step)
    assert best_alphas is not None
    return widened(best_octave), best_alphas
