"""The maximum of a logistic model's likelihood, with or without a quadratic penalty."""

import warnings

import numpy as np

from occamkit._checks import warn_iteration_cap
from occamkit._linalg import matmul
from occamkit._types import Array
from occamkit.errors import ConvergenceWarning
from occamkit.inference import Mode, Moments, WeightSpace, class_likelihood, find_mode
from occamkit.inference.linear_evidence import graded_svd
from occamkit.inference.weight_space import Expansion
from occamkit.linear._labelled_rows import LabelledRows
from occamkit.linear._scaling import input_scale

# Separation shows only once the steps of a finite fit would have become small.
_SEPARATION_TOL = 1e-4


def design_precision(rows: LabelledRows, normalize: bool) -> Array:
    """Return the precision (p,) on the design that a unit isotropic prior amounts to."""
    varying = rows.spread > 0
    precision = np.ones(len(varying))
    precision[varying] = (input_scale(rows.spread, normalize)[varying] / rows.spread[varying]) ** 2
    return np.append(precision, 0.0) if rows.has_intercept else precision


def maximize_penalized(
    rows: LabelledRows, penalty: float, start: Array, *, max_iter: int, tol: float
) -> tuple[Array, int]:
    """Return the weights (m, p) that maximise log likelihood - penalty |coef|^2 / 2, and n_iter."""
    precision = penalty * design_precision(rows, normalize=False)
    likelihood = class_likelihood(len(rows.classes))
    problem = WeightSpace(likelihood, rows.design, rows.codes, rows.weights, precision)
    mode = find_mode(problem, start, max_iter=max_iter, tol=tol)
    if not mode.converged:
        warn_iteration_cap("Newton's method", max_iter)
    return mode.point, mode.n_iter


def maximize_likelihood(
    rows: LabelledRows, start: Array, *, max_iter: int, tol: float
) -> tuple[Array, int]:
    """Return the smallest weights (m, p) that maximise the likelihood, and n_iter."""
    # Orthonormal columns keep the Hessian regular however collinear the inputs are.
    root = Moments.from_data(rows.design, None, rows.weights).about_origin().root
    _, sizes, directions = graded_svd(root)
    sizes, directions = sizes[sizes > 0], directions[:, sizes > 0]
    if not sizes.size:
        return np.zeros_like(start), 0
    whitening = directions / sizes
    problem = WeightSpace(
        class_likelihood(len(rows.classes)),
        matmul(rows.design, whitening),
        rows.codes,
        rows.weights,
        np.zeros(len(sizes)),
    )
    start = start @ directions * sizes
    mode = find_mode(problem, start, max_iter=max_iter, tol=min(tol, _SEPARATION_TOL))
    if _is_separated(problem, mode):
        warnings.warn(
            "The classes show complete or quasi-complete separation, so the unpenalised weights "
            "have no finite optimum and their size means nothing. Use a finite C, or "
            "BayesianLogisticRegression.",
            ConvergenceWarning,
            stacklevel=3,
        )
    elif not mode.converged:
        warn_iteration_cap("Newton's method", max_iter)
    return mode.point @ whitening.T, mode.n_iter


def _is_separated(problem: WeightSpace, mode: Mode[Expansion]) -> bool:
    """Return whether the likelihood rises for ever in some direction."""
    log_density, _, _ = problem.likelihood.expand(mode.state.latent, problem.codes)
    if log_density.min() > np.log(0.5):
        return True
    if not mode.converged or np.abs(matmul(problem.design, mode.step.T)).max() < 0.1:
        return False
    # Towards a finite optimum the decrement is squared by each step. Towards infinity the log
    # odds advance by about one a step, and the decrement falls only by a factor of e.
    return problem.newton_step(mode.state)[1] > 0.01 * mode.decrement
