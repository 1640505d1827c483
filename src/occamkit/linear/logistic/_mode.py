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
from occamkit.linear.logistic._newton import check_hessian_fits, is_tall, penalized_mode
from occamkit.linear.logistic._row_space import RowSpace, is_wide
from occamkit.linear.logistic._solvers import SOLVERS, Optimum, newton_limit, steps_of
from occamkit.linear.logistic._unpenalized import maximize_likelihood

# With this many weights, and this much work in a Hessian, L-BFGS often ends before Newton would.
_MANY_WEIGHTS, _COSTLY_HESSIAN = 40, 1e6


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
    if solver not in SOLVERS:
        m, p = rows.encoding.shape
        size = m * (rows.n_samples if strength is not None and is_wide(rows) else p)
        solver = "newton-cholesky" if size <= newton_limit(rows) else "lbfgs"
        if strength is not None and solver == "newton-cholesky" and _hessians_are_dear(rows, size):
            # These steps cost about as much as Newton's method, which takes over if they lag.
            steps = 30 + size // 2 if max_iter is None else min(30 + size // 2, max_iter)
            if (trial := _penalized(rows, strength, start, "lbfgs", steps, tol, rng)).converged:
                return trial, "lbfgs"
            start = trial.weights
    cap = SOLVERS[solver].default_cap if max_iter is None else max_iter
    if strength is None:
        _check_feasible(rows, solver, start.size)
        optimum = maximize_likelihood(rows, start, solver=solver, max_iter=cap, tol=tol, rng=rng)
    else:
        optimum = _penalized(rows, strength, start, solver, cap, tol, rng)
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


def _hessians_are_dear(rows: Rows, n_weights: int) -> bool:
    if not isinstance(rows, LabelledRows) or is_tall(rows):
        return False
    return n_weights >= _MANY_WEIGHTS and rows.n_samples * n_weights**2 >= _COSTLY_HESSIAN


def _penalized(
    rows: Rows,
    strength: float,
    start: Array,
    solver: str,
    max_iter: int,
    tol: float,
    rng: np.random.Generator,
) -> Optimum:
    space = None
    if solver == "newton-cholesky" and is_wide(rows):
        space = RowSpace.of(rows, normalize=False)
        rows, start = space.rows, space.project(start)
    _check_feasible(rows, solver, start.size)
    problem = rows.problem(strength * rows.encoding.precision(normalize=False))
    tol *= SOLVERS[solver].caution
    if solver == "newton-cholesky":
        mode = penalized_mode(rows, problem, start, max_iter=max_iter, tol=tol)
    else:
        mode = find_mode(steps_of(solver, problem, rng), start, max_iter=max_iter, tol=tol)
    log_likelihood = mode.log_joint - problem.log_prior(mode.point)
    weights = mode.point if space is None else space.lift(mode.point)
    return Optimum(weights, log_likelihood, mode.n_iter, mode.converged)


def _check_feasible(rows: Rows, solver: str, n_weights: int) -> None:
    if solver == "sgd" and not isinstance(rows, LabelledRows):
        raise InputError("solver='sgd' cannot run on Dask input. Use solver='auto'.")
    if solver == "newton-cholesky":
        check_hessian_fits(rows, "Use solver='lbfgs', which needs no Hessian.")
    job = f"Fitting {n_weights:,} weights"
    check_memory((2 * N_SECANTS + 12) * n_weights, job, "Use fewer columns or classes.")
