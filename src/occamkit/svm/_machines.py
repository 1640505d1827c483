"""Each support vector machine, as a dual problem and the reading of its solution."""

from dataclasses import dataclass, replace

import numpy as np

from occamkit._types import Array, Indices, Mask
from occamkit.svm._duals import BoxDual, JointDual
from occamkit.svm._matrix import KernelMatrix
from occamkit.svm._solver import Budget, Solver

# A nu machine's tolerance follows its margin down to this share of the tolerance asked for.
_NARROWEST_MARGIN = 1e-6
# No gap can be resolved below this share of the targets' size.
_RESOLUTION = 1e-13


@dataclass(frozen=True, eq=False)
class Machine:
    """The m functions f(x) = sum_i coef[:, i] k(x_i, x) + intercept, and how solving went.

    imprecise : rounding, not the tolerance, limits the solution.
    no_margin : a nu classifier whose optimum is f = 0.
    epsilon : the half-width of a regressor's tube.
    """

    coef: Array
    intercept: Array
    objective: float
    steps: int
    converged: bool
    imprecise: bool
    no_margin: bool = False
    epsilon: float = 0.0


def classify(
    matrix: KernelMatrix, positive: Mask, costs: Array, negative_target: float, budget: Budget
) -> Machine:
    """Solve the C-SVM: f >= 1 on positive rows and <= `negative_target` on the rest, or pay."""
    n = len(costs)
    targets = np.where(positive, 1.0, negative_target)[None]
    dual = BoxDual(np.arange(n), targets, *_signed_box(positive, costs), np.array([0, n]))
    solver = Solver(matrix, dual, np.zeros((1, n)), budget)
    machine = _read(solver, budget.tol, n)
    return replace(machine, intercept=dual.multipliers(solver.coef, solver.residual))


def largest_nu(positive: Mask, weights: Array) -> float:
    """Return the largest feasible nu: each class must supply half of the coefficients' total."""
    return float(2 * min(weights[positive].sum(), weights[~positive].sum()) / weights.sum())


def classify_nu(
    matrix: KernelMatrix, positive: Mask, weights: Array, nu: float, budget: Budget
) -> Machine:
    """Solve the nu-SVM, and scale it so that the margin is at f = 1 and -1.

    At the largest feasible nu the lighter side is all at its bound, and any wider margin is
    optimal too. A nu beyond that widens it in proportion, towards the heavier side's constant.
    """
    excess = max(nu / largest_nu(positive, weights), 1.0)
    nu /= excess
    n, n_positive = len(weights), np.count_nonzero(positive)
    order = np.argsort(~positive, kind="stable")
    limits = weights[order] / weights.mean()
    edges = np.array([0, n_positive, n])
    dual = BoxDual(order, np.zeros((1, n)), *_signed_box(positive[order], limits), edges)
    start = np.concatenate(
        [_fill(limits[:n_positive], nu * n / 2), -_fill(limits[n_positive:], nu * n / 2)]
    )
    solver = Solver(matrix, dual, start[None], budget)
    # The tolerance applies after scaling by the margin, which is known only once solved.
    scale = 1.0
    while True:
        machine = _read(solver, budget.tol * scale, n)
        above, below = dual.multipliers(solver.coef, solver.residual)
        margin = (below - above) / 2
        floor = _NARROWEST_MARGIN * solver.largest_entry or _NARROWEST_MARGIN
        if solver.gap <= budget.tol * margin or scale <= floor or not machine.converged:
            break
        scale = max(min(0.9 * margin, scale / 2), scale / 100, floor)
    no_margin = machine.converged and margin <= max(solver.gap, solver.noise, budget.tol * floor)
    margin = max(margin, solver.gap, budget.tol * floor)
    heavier = np.sign(weights[positive].sum() - weights[~positive].sum())
    intercept = ((above + below) / 2 / margin + heavier * (excess - 1)) / excess
    return replace(
        machine,
        coef=machine.coef / (margin * excess),
        intercept=np.array([intercept]),
        objective=machine.objective / n**2,
        no_margin=no_margin,
    )


def classify_jointly(matrix: KernelMatrix, codes: Indices, costs: Array, budget: Budget) -> Machine:
    """Solve for all classes at once: a row's own class must lead every other by 1, or pay."""
    own = codes == np.arange(codes.max() + 1)[:, None]
    dual = JointDual(np.arange(len(codes)), own.astype(np.float64), np.where(own, costs, 0.0))
    solver = Solver(matrix, dual, np.zeros(own.shape), budget, constant=1.0)
    machine = _read(solver, budget.tol, len(codes))
    return replace(machine, intercept=machine.coef.sum(axis=1))


def regress(
    matrix: KernelMatrix,
    y: Array,
    costs: Array,
    budget: Budget,
    *,
    epsilon: float = 0.0,
    nu: float | None = None,
) -> Machine:
    """Solve the SVR with a tube of `epsilon`, or with the tube that `nu` implies.

    Each row has a variable that pulls f up, and one that pulls it down.
    """
    n, center = len(y), np.median(y)
    y = y - center
    box = _signed_box(np.arange(2 * n) < n, np.tile(costs, 2))
    targets = np.concatenate([y - epsilon, y + epsilon])[None]
    edges = np.array([0, 2 * n] if nu is None else [0, n, 2 * n])
    dual = BoxDual(np.tile(np.arange(n), 2), targets, *box, edges)
    half = np.zeros(n) if nu is None else _fill(costs, nu * costs.sum() / 2)
    solver = Solver(matrix, dual, np.concatenate([half, -half])[None], budget)
    # The tolerance is in the target's units, and would accept anything for a tiny target.
    tol = max(budget.tol * min(1.0, y.std() or 1.0), _RESOLUTION * np.abs(y).max())
    machine = _read(solver, tol, n)
    levels = dual.multipliers(solver.coef, solver.residual)
    return replace(
        machine,
        intercept=np.array([center + levels.mean()]),
        epsilon=float(epsilon + max(levels[0] - levels[-1], 0.0) / 2),
    )


def _read(solver: Solver, tol: float, n_points: int) -> Machine:
    converged = solver.run(tol)
    coef = solver.dual.by_point(slice(None), solver.coef, n_points)
    imprecise = converged and max(solver.noise, solver.gap) > tol
    return Machine(coef, np.zeros(len(coef)), solver.objective, solver.steps, converged, imprecise)


def _signed_box(positive: Mask, limits: Array) -> tuple[Array, Array]:
    return np.where(positive, 0.0, -limits), np.where(positive, limits, 0.0)


def _fill(limits: Array, total: float) -> Array:
    """Share out `total`, raising one variable after another to its limit."""
    remaining = total - (np.cumsum(limits) - limits)
    # What rounding leaves over or short must not pass for a free variable.
    slack = 1e-12 * total
    return np.where(remaining >= limits - slack, limits, np.where(remaining > slack, remaining, 0))
