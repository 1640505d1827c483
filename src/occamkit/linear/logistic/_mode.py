"""The maximum of a logistic model's likelihood, penalised or not, by the solver that suits."""

import numpy as np

from occamkit._caller import warn
from occamkit._checks import warn_iteration_cap
from occamkit._memory import check_memory
from occamkit._types import Array
from occamkit.errors import ConvergenceWarning, InputError
from occamkit.inference import find_mode
from occamkit.linear.logistic._chunks import Rows
from occamkit.linear.logistic._labelled_rows import LabelledRows
from occamkit.linear.logistic._lbfgs import N_SECANTS
from occamkit.linear.logistic._newton import check_hessian_fits, penalized_mode
from occamkit.linear.logistic._row_space import RowSpace, is_wide
from occamkit.linear.logistic._solvers import SOLVERS, Optimum, newton_limit, steps_of
from occamkit.linear.logistic._unpenalized import maximize_likelihood


def choose_solver(name: str, rows: Rows, *, penalized: bool) -> str:
    """Return the solver to run: the one named if we have it, else the best for the data's shape."""
    if name in SOLVERS:
        return name
    m, p = rows.encoding.shape
    if penalized and is_wide(rows):
        p = rows.n_samples
    return "newton-cholesky" if m * p <= newton_limit(rows) else "lbfgs"


def maximize(
    rows: Rows,
    strength: float | None,
    start: Array,
    *,
    solver: str,
    max_iter: int | None,
    tol: float,
    rng: np.random.Generator,
) -> Optimum:
    """Maximise the likelihood, less strength |coef|^2 / 2 if that is given. Warns on failure."""
    space = None
    if strength is not None and solver == "newton-cholesky" and is_wide(rows):
        space = RowSpace.of(rows, normalize=False)
        rows, start = space.rows, space.project(start)
    cap = SOLVERS[solver].default_cap if max_iter is None else max_iter
    _check_feasible(rows, solver, start.size)
    if strength is None:
        optimum = maximize_likelihood(rows, start, solver=solver, max_iter=cap, tol=tol, rng=rng)
    else:
        problem = rows.problem(strength * rows.encoding.precision(normalize=False))
        tol *= SOLVERS[solver].caution
        if solver == "newton-cholesky":
            mode = penalized_mode(rows, problem, start, max_iter=cap, tol=tol)
        else:
            mode = find_mode(steps_of(solver, problem, rng), start, max_iter=cap, tol=tol)
        log_likelihood = mode.log_joint - problem.log_prior(mode.point)
        weights = mode.point if space is None else space.lift(mode.point)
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
    return optimum


def _check_feasible(rows: Rows, solver: str, n_weights: int) -> None:
    if solver == "sgd" and not isinstance(rows, LabelledRows):
        raise InputError("solver='sgd' cannot run on Dask input. Use solver='auto'.")
    if solver == "newton-cholesky":
        check_hessian_fits(rows, "Use solver='lbfgs', which needs no Hessian.")
    job = f"Fitting {n_weights:,} weights"
    check_memory((2 * N_SECANTS + 12) * n_weights, job, "Use fewer columns or classes.")
