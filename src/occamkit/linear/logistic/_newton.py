"""Newton's method for logistic models, with a short cut for very many rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from occamkit._memory import check_memory
from occamkit._types import Array
from occamkit.inference._laplace import Mode, find_mode
from occamkit.inference._weight_prior import HessianFactor
from occamkit.linear.logistic._chunks import Rows
from occamkit.linear.logistic._labelled_rows import LabelledRows
from occamkit.linear.logistic._lbfgs import QuasiNewton

# Rows enough for a rough mode. Three times as many give a Hessian to a tenth in every direction.
_SAMPLE_ROWS_PER_WEIGHT = 100
_MIN_SAMPLE_ROWS = 1000
_HESSIAN_SAMPLES = 3
_PILOT_STEPS = 25
# A good sample gains about a digit a step. One that takes longer has missed some rare rows.
_MAX_SHORT_CUT_STEPS = 16


def check_hessian_fits(rows: Rows, remedy: str) -> None:
    """Refuse a problem whose Hessian would exceed memory."""
    (m, p), d = rows.encoding.shape, len(rows.encoding.center)
    n_local = rows.n_samples if isinstance(rows, LabelledRows) else 0
    check_memory(
        4 * (m * p) ** 2 + 12 * n_local * (m + 1),
        f"Newton's method on {rows.n_samples:,} rows, {d:,} columns and {m + 1:,} classes",
        remedy,
    )


def is_tall(rows: Rows) -> bool:
    """Return whether a small sample of the rows is enough for a rough fit."""
    return rows.n_samples >= 4 * _sample_size(rows)


def _sample_size(rows: Rows) -> int:
    m, p = rows.encoding.shape
    return max(_MIN_SAMPLE_ROWS, _SAMPLE_ROWS_PER_WEIGHT * m * p)


def penalized_mode(
    rows: Rows,
    problem: Any,
    start: Array,
    *,
    max_iter: int,
    tol: float,
    nearby: HessianFactor | None = None,
) -> Mode[Any]:
    """Return the mode of `problem`, which is the log joint of `rows` under a proper prior.

    With very many rows in memory, quasi-Newton steps on all of them begin from the mode of a
    sample, and use a sampled or `nearby` Hessian. Exact steps take over if they lag.
    """
    n_sampled = _sample_size(rows)
    if not (is_tall(rows) and max_iter > 0 and isinstance(rows, LabelledRows)):
        return find_mode(problem, start, max_iter=max_iter, tol=tol, stretch=True)
    # Weights that already use the inputs are a warm start, and better than a sample's.
    if not start[:, :-1].any():
        start = _pilot(rows, problem.precision, start, n_sampled)

    def estimate(state: Any) -> HessianFactor:
        return nearby or problem.sampled_factor(state, _HESSIAN_SAMPLES * n_sampled)

    steps = min(max_iter, _MAX_SHORT_CUT_STEPS)
    quick = find_mode(QuasiNewton(problem, estimate), start, max_iter=steps, tol=tol)
    if quick.converged or steps == max_iter:
        return replace(quick, state=quick.state[1])
    exact = find_mode(problem, quick.point, max_iter=max_iter - steps, tol=tol)
    return replace(exact, n_iter=steps + exact.n_iter)


def _pilot(rows: LabelledRows, precision: Array, start: Array, n_sampled: int) -> Array:
    """Return the mode of a sample of the rows, or `start` if the sample lacks a class."""
    # A fixed draw keeps fits repeatable, and unlike a stride cannot match a period.
    chosen = np.random.default_rng(0).choice(rows.n_samples, n_sampled, replace=False)
    sample = rows.select(np.sort(chosen))
    if not sample.class_totals.all():
        return start
    inflation = rows.n_samples / n_sampled
    problem = replace(sample, weights=inflation * sample.weights).problem(precision)
    # The sample's mode is itself this many standard errors from the true one.
    distance = float(np.sqrt(inflation * start.size))
    steps = QuasiNewton(problem, problem.factor)
    return find_mode(steps, start, max_iter=_PILOT_STEPS, tol=distance / 2).point
