"""How much larger a tuned GP's errors on new rows are than its variances claim.

Leave-one-out errors measure that, but the hyperparameters have seen the rows that are left out.
As a weight does in least squares, each one that the data determines hides part of every error.
That part, the leverage, follows from the curvature of the posterior, with no further tuning.
"""

import numpy as np
from scipy.linalg import blas, lapack

from occamkit._linalg import jittered_cholesky, matmul
from occamkit._types import Array
from occamkit.gp._evidence import Evidence
from occamkit.inference._gp_evidence import gaussian_log_density

# With this many rows for each hyperparameter, their number is a close enough count.
_PLENTY_OF_ROWS = 50


def left_out_errors(
    evidence: Evidence, z: Array, prior_precision: Array, *, centered: bool
) -> tuple[Array, Array]:
    """Return each row's e^2 (1 + h)^2, and the precision of its prediction.

    e : the leave-one-out error, in units of its predicted standard deviation.
    h : the hyperparameters' mean leverage.
    centered : the prior mean is the mean of y, so each left-out row also leaves that.
    """
    y, n = evidence.y, len(evidence.y)
    cholesky = evidence.cholesky(z)
    dual = gaussian_log_density(cholesky, y)[1]
    precision = lapack.dpotri(cholesky, lower=True)[0]
    errors = dual + centered * y * blas.dsymv(1 / max(n - 1, 1), precision, np.ones(n), lower=True)
    if n > _PLENTY_OF_ROWS * len(z):
        effective = len(z) - 1.0
    else:
        effective = _effective_hyperparameters(evidence, z, precision, dual, prior_precision)
    return (errors * (1 + effective / n)) ** 2 / precision.diagonal(), precision.diagonal()


def _effective_hyperparameters(
    evidence: Evidence, z: Array, precision: Array, dual: Array, prior_precision: Array
) -> float:
    """Return the sum of the rows' leverages, trace(U H^-1 U^T).

    With P = C^-1, of which `precision` is the lower triangle, and V_j = (dC/dz_j) P y:

        H   = V^T P V / 2 + prior precision, the average information
        U_j = P V_j / sqrt(diag P), how the standardised leave-one-out means move with z_j
    """
    products = evidence.derivatives_times(z, dual)
    solved = blas.dsymm(1.0, precision, products, lower=True)
    curvature = matmul(products.T, solved) / 2 + prior_precision
    # A common factor on kernel and noise moves no mean, so its share of each V_j is removed.
    misfit = max(blas.ddot(dual, evidence.y), np.finfo(float).tiny)
    solved -= np.outer(dual, matmul(products.T, dual) / misfit)
    influence = solved / np.sqrt(precision.diagonal())[:, None]
    root, _ = jittered_cholesky(lambda: curvature.copy(order="F"))
    return float(np.square(blas.dtrsm(1.0, root, influence.T, lower=True)).sum())
