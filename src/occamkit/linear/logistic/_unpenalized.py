"""The maximum of a logistic likelihood with no penalty, and whether there is one."""

from functools import reduce
from operator import add
from typing import Any

import numpy as np

from occamkit._types import Array
from occamkit.inference import Mode, Moments, find_mode
from occamkit.inference._linear_evidence import graded_svd
from occamkit.linear.logistic._chunks import Rows
from occamkit.linear.logistic._labelled_rows import LabelledRows
from occamkit.linear.logistic._solvers import SOLVERS, Optimum, newton_limit, steps_of

# Separation shows once the steps of a finite fit would have become small, and is lost again in
# rounding error soon after. So it is judged at these tolerances, whatever the user's.
_SEPARATION_TOL = 1e-4
_CLOSER_TOL = 1e-6
_NEGLIGIBLE_RISE = 1e-4
_BLOCK_DOUBLES = 2**21


def maximize_likelihood(
    rows: Rows, start: Array, *, solver: str, max_iter: int, tol: float, rng: np.random.Generator
) -> Optimum:
    """Return the smallest weights (m, p) that maximise the likelihood."""
    total, whitening = rows.class_totals.sum(), None
    if solver == "newton-cholesky" or start.shape[1] <= newton_limit(rows):
        # Orthogonal columns keep the problem well conditioned however collinear the inputs are.
        _, sizes, directions = graded_svd(rows.reduce(_design_moments).about_origin().root)
        sizes, directions = sizes[sizes > 0] / np.sqrt(total), directions[:, sizes > 0]
        if not sizes.size:
            uniform = -total * np.log(len(rows.class_totals))
            return Optimum(np.zeros_like(start), float(uniform), 0, converged=True)
        whitening, start = directions / sizes, start @ directions * sizes
    problem: Any = rows.problem(np.zeros(start.shape[1]), whitening)
    steps = steps_of(solver, problem, rng)

    def on_design(point: Array) -> Array:
        return point if whitening is None else point @ whitening.T

    def has_no_error(mode: Mode[Any]) -> bool:
        return not rows.reduce(_count_doubtful, on_design(mode.point))

    mode = find_mode(steps, start, max_iter=max_iter, tol=_SEPARATION_TOL)
    if solver == "newton-cholesky":
        # Towards a finite optimum the decrement is squared by each step. Towards infinity the log
        # odds advance by about one a step, and the decrement falls only by a factor of e.
        separated = has_no_error(mode) or (
            mode.converged
            and rows.reduce(_count_moved, on_design(mode.point), on_design(mode.step)) > 0
            and problem.newton_step(mode.state)[1] > 0.01 * mode.decrement
        )
    else:
        # A closer tolerance leaves a finite optimum where it is, but takes separated rows much
        # further for no gain. Stochastic gradient is too slow out there to show it.
        probe = steps if solver == "lbfgs" else steps_of("lbfgs", problem, rng)
        before = mode
        if solver != "lbfgs":
            before = find_mode(probe, mode.point, max_iter=max_iter, tol=_SEPARATION_TOL)
        after = find_mode(probe, before.point, max_iter=max_iter, tol=_CLOSER_TOL)
        separated = has_no_error(after) or (
            before.converged
            and after.log_joint - before.log_joint < _NEGLIGIBLE_RISE
            and rows.reduce(_count_drifting, on_design(before.point), on_design(after.point)) > 0
        )
    n_iter, tol = mode.n_iter, SOLVERS[solver].caution * tol
    if mode.converged and not separated and tol < _SEPARATION_TOL:
        mode = find_mode(steps, mode.point, max_iter=max_iter - n_iter, tol=tol)
        n_iter += mode.n_iter
    return Optimum(on_design(mode.point), mode.log_joint, n_iter, mode.converged, separated)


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


def _count_moved(rows: LabelledRows, point: Array, step: Array) -> int:
    """Count the log odds that still move. Any step moves an outlier's, but not for their size."""
    change, size = rows.design.times(step), rows.design.times(point)
    return int(np.sum(np.abs(change) >= 0.1 + 1e-3 * np.abs(size)))


def _count_drifting(rows: LabelledRows, before: Array, after: Array) -> int:
    """Count the log odds that changed by a good share of their size, as an outlier's do not."""
    change, size = rows.design.times(after - before), rows.design.times(before)
    return int(np.sum(np.abs(change) > 1 + 0.05 * np.abs(size)))
