"""The maximum of a logistic model's likelihood, penalised or not, by the solver that suits."""

import numpy as np
from scipy import sparse

from occamkit._caller import warn
from occamkit._checks import warn_iteration_cap
from occamkit._memory import check_memory
from occamkit._types import Array
from occamkit.errors import ConvergenceWarning, InputError
from occamkit.inference import find_mode
from occamkit.linear.logistic._chunks import Rows
from occamkit.linear.logistic._labelled_rows import LabelledRows
from occamkit.linear.logistic._lbfgs import N_SECANTS, RefreshedQuasiNewton, step_work
from occamkit.linear.logistic._newton import check_hessian_fits, is_tall, penalized_mode
from occamkit.linear.logistic._row_space import RowSpace, is_wide
from occamkit.linear.logistic._solvers import SOLVERS, Optimum, newton_limit, steps_of
from occamkit.linear.logistic._unpenalized import maximize_likelihood


def maximize(
    rows: Rows,
    strength: float | None,
    start: Array,
    *,
    solver: str,
    max_iter: int | None,
    tol: float,
    rng: np.random.Generator,
) -> tuple[Optimum, str]:
    """Maximise the likelihood, less strength |coef|^2 / 2 if that is given. Warns on failure.

    Return the optimum and the solver that reached it: the one named, if we have it.
    """
    space, hessian_cost = None, None
    is_dual = strength is not None and is_wide(rows)
    is_auto = solver not in SOLVERS
    if is_auto:
        m, p = rows.encoding.shape
        size = m * (rows.n_samples if is_dual else p)
        solver = "newton-cholesky" if size <= newton_limit(rows) else "lbfgs"
    if is_dual and solver == "newton-cholesky":
        space = RowSpace.of(rows, normalize=False)
        rows, start = space.rows, space.project(start)
    _check_feasible(rows, solver, start.size)
    if is_auto and strength is not None:
        hessian_cost = _hessian_cost(rows, solver)
        solver = solver if hessian_cost is None else "lbfgs"
    cap = SOLVERS[solver].default_cap if max_iter is None else max_iter
    if strength is None:
        optimum = maximize_likelihood(rows, start, solver=solver, max_iter=cap, tol=tol, rng=rng)
    else:
        problem = rows.problem(strength * rows.encoding.precision(normalize=False))
        caution = SOLVERS[solver].caution
        if solver == "newton-cholesky":
            mode = penalized_mode(rows, problem, start, max_iter=cap, tol=tol)
        elif hessian_cost is None:
            steps = steps_of(solver, problem, rng)
            mode = find_mode(steps, start, max_iter=cap, tol=caution * tol)
        else:
            steps = RefreshedQuasiNewton(problem, hessian_cost, tol, caution)
            mode = find_mode(steps, start, max_iter=cap, tol=caution * tol, stretch=True)
        weights = mode.point if space is None else space.lift(mode.point)
        log_likelihood = mode.log_joint - problem.log_prior(mode.point)
        optimum = Optimum(weights, log_likelihood, mode.n_iter, mode.converged)
    if optimum.separated:
        warn(
            "The classes show complete or quasi-complete separation, so the unpenalised weights "
            "have no finite optimum and their size means nothing. Use a finite C, or "
            "BayesianLogisticRegression.",
            ConvergenceWarning,
        )
    elif not optimum.converged:
        warn_iteration_cap(SOLVERS[solver].title, cap)
    return optimum, solver


def _hessian_cost(rows: Rows, solver: str) -> float | None:
    """Return a Hessian's time in gradient steps; None where `solver` is best left as it is."""
    if not isinstance(rows, LabelledRows):
        return None
    if solver == "lbfgs":
        return None if sparse.issparse(rows.design.X) else np.inf
    if is_tall(rows):
        return None
    (m, p), n = rows.encoding.shape, rows.n_samples
    cost = (n + m * p) * m * (m + 1) / 2 * p**2 / step_work(n, m * p)
    return cost if cost >= 1 else None


def _check_feasible(rows: Rows, solver: str, n_weights: int) -> None:
    if solver == "sgd" and not isinstance(rows, LabelledRows):
        raise InputError("solver='sgd' cannot run on Dask input. Use solver='auto'.")
    if solver == "newton-cholesky":
        check_hessian_fits(rows, "Use solver='lbfgs', which needs no Hessian.")
    job = f"Fitting {n_weights:,} weights"
    check_memory((2 * N_SECANTS + 12) * n_weights, job, "Use fewer columns or classes.")
