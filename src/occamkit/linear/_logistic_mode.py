"""The maximum of a logistic model's likelihood, penalised or not, by the solver that suits."""

import warnings
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from scipy import sparse

from occamkit._checks import warn_iteration_cap
from occamkit._memory import check_memory
from occamkit._types import Array
from occamkit.errors import ConvergenceWarning, InputError
from occamkit.inference import Mode, Moments, find_mode
from occamkit.inference.linear_evidence import graded_svd
from occamkit.linear._labelled_rows import LabelledRows
from occamkit.linear._logistic_chunks import ChunkedWeightSpace, Rows
from occamkit.linear._logistic_lbfgs import N_SECANTS, QuasiNewton
from occamkit.linear._logistic_newton import check_hessian_fits, penalized_mode
from occamkit.linear._logistic_sgd import VarianceReducedEpochs

_NAMES = {"newton-cholesky": "Newton's method", "lbfgs": "L-BFGS", "sgd": "Stochastic gradient"}
_DEFAULT_CAPS = {"newton-cholesky": 100, "lbfgs": 5000, "sgd": 1000}
# The most weights for which a Hessian pays. It gains nothing from zeros, and a gradient does.
_MAX_DENSE_NEWTON = 1000
_MAX_SPARSE_NEWTON = 100
# Without a Hessian, the distance to the optimum is easily underestimated.
_FIRST_ORDER_CAUTION = 0.01
# Separation shows only once the steps of a finite fit would have become small.
_SEPARATION_TOL = 1e-4
_BLOCK_DOUBLES = 2**21


@dataclass(frozen=True, eq=False)
class Optimum:
    """The weights (m, p) that a solver reached."""

    weights: Array
    log_likelihood: float
    n_iter: int
    converged: bool
    separated: bool = False


def choose_solver(name: str, rows: Rows) -> str:
    """Return the solver to run: the one named if we have it, else the best for the data's shape."""
    if name in _NAMES:
        return name
    is_sparse = isinstance(rows, LabelledRows) and sparse.issparse(rows.design.X)
    limit = _MAX_SPARSE_NEWTON if is_sparse else _MAX_DENSE_NEWTON
    return "newton-cholesky" if np.prod(rows.encoding.shape) <= limit else "lbfgs"


def maximize(
    rows: Rows,
    precision: Array | None,
    start: Array,
    *,
    solver: str,
    max_iter: int | None,
    tol: float,
    rng: np.random.Generator,
) -> Optimum:
    """Maximise the likelihood, times a prior of this precision (p,) if given. Warns on failure."""
    cap = _DEFAULT_CAPS[solver] if max_iter is None else max_iter
    if solver != "newton-cholesky":
        optimum = _by_gradients(rows, precision, start, solver, cap, tol, rng)
    else:
        check_hessian_fits(rows, "Use solver='lbfgs', which needs no Hessian.")
        if precision is None:
            optimum = _by_unpenalized_newton(rows, start, cap, tol)
        else:
            problem = rows.problem(precision)
            optimum = _optimum(problem, penalized_mode(rows, problem, start, max_iter=cap, tol=tol))
    if optimum.separated:
        warnings.warn(
            "The classes show complete or quasi-complete separation, so the unpenalised weights "
            "have no finite optimum and their size means nothing. Use a finite C, or "
            "BayesianLogisticRegression.",
            ConvergenceWarning,
            stacklevel=3,
        )
    elif not optimum.converged:
        warn_iteration_cap(_NAMES[solver], cap)
    return optimum


def _optimum(problem: Any, mode: Mode[Any]) -> Optimum:
    log_likelihood = mode.log_joint - problem.log_prior(mode.point)
    return Optimum(mode.point, log_likelihood, mode.n_iter, mode.converged)


def _by_gradients(
    rows: Rows,
    precision: Array | None,
    start: Array,
    solver: str,
    max_iter: int,
    tol: float,
    rng: np.random.Generator,
) -> Optimum:
    job = f"Fitting {start.size:,} weights"
    check_memory((2 * N_SECANTS + 12) * start.size, job, "Use fewer columns or classes.")
    problem = rows.problem(np.zeros(start.shape[1]) if precision is None else precision)
    if isinstance(problem, ChunkedWeightSpace):
        problem.with_hessian = False
    steps: Any = QuasiNewton(problem)
    if solver == "sgd":
        if not isinstance(rows, LabelledRows):
            raise InputError("solver='sgd' cannot run on Dask input. Use solver='auto'.")
        steps = VarianceReducedEpochs(rows, problem.precision, rng)
    if precision is not None:
        mode = find_mode(steps, start, max_iter=max_iter, tol=_FIRST_ORDER_CAUTION * tol)
        return _optimum(problem, mode)

    # Tightening a small tolerance leaves a finite optimum where it is, but takes the log odds of
    # separated rows much further. Stochastic gradient is too slow out there to show it.
    tol = min(tol, _SEPARATION_TOL)
    fine = _FIRST_ORDER_CAUTION * tol
    first = find_mode(steps, start, max_iter=max_iter, tol=fine if solver == "sgd" else tol)
    if solver == "sgd":
        steps = QuasiNewton(problem)
        before = find_mode(steps, first.point, max_iter=max_iter, tol=tol)
        after = find_mode(steps, before.point, max_iter=max_iter, tol=fine)
        result = first
    else:
        before = first
        after = find_mode(steps, first.point, max_iter=max_iter - first.n_iter, tol=fine)
        result = replace(after, n_iter=first.n_iter + after.n_iter)
    separated = not rows.reduce(_count_doubtful, after.point) or (
        before.converged and rows.reduce(_count_drifting, before.point, after.point) > 0
    )
    return replace(_optimum(problem, result), separated=separated)


def _by_unpenalized_newton(rows: Rows, start: Array, max_iter: int, tol: float) -> Optimum:
    """Return the smallest weights that maximise the likelihood."""
    # Orthonormal columns keep the Hessian regular however collinear the inputs are.
    _, sizes, directions = graded_svd(rows.reduce(_design_moments).about_origin().root)
    sizes, directions = sizes[sizes > 0], directions[:, sizes > 0]
    if not sizes.size:
        uniform = -rows.class_totals.sum() * np.log(len(rows.class_totals))
        return Optimum(np.zeros_like(start), float(uniform), 0, converged=True)
    whitening = directions / sizes
    problem: Any = rows.problem(np.zeros(len(sizes)), whitening)
    start = start @ directions * sizes
    mode = find_mode(problem, start, max_iter=max_iter, tol=min(tol, _SEPARATION_TOL))
    weights = mode.point @ whitening.T
    # Towards a finite optimum the decrement is squared by each step. Towards infinity the log
    # odds advance by about one a step, and the decrement falls only by a factor of e.
    separated = not rows.reduce(_count_doubtful, weights) or (
        mode.converged
        and rows.reduce(_count_moved, mode.step @ whitening.T) > 0
        and problem.newton_step(mode.state)[1] > 0.01 * mode.decrement
    )
    return Optimum(weights, mode.log_joint, mode.n_iter, mode.converged, separated)


def _design_moments(rows: LabelledRows) -> Moments:
    n, p = rows.design.shape
    size = max(_BLOCK_DOUBLES // p, p)
    blocks = (slice(start, start + size) for start in range(0, n, size))
    parts = (Moments.from_data(rows.design.dense(b), None, rows.weights[b]) for b in blocks)
    return reduce(add, parts)


def _count_doubtful(rows: LabelledRows, weights: Array) -> int:
    """Count the rows whose own class has a probability of at most a half."""
    log_density, _, _ = rows.encoding.likelihood.expand(rows.design.times(weights), rows.codes)
    return int(np.sum(log_density <= np.log(0.5)))


def _count_moved(rows: LabelledRows, step: Array) -> int:
    return int(np.sum(np.abs(rows.design.times(step)) >= 0.1))


def _count_drifting(rows: LabelledRows, before: Array, after: Array) -> int:
    """Count the log odds that changed by a good share of their size, as an outlier's do not."""
    change, size = rows.design.times(after - before), rows.design.times(before)
    return int(np.sum(np.abs(change) > 1 + 0.05 * np.abs(size)))
