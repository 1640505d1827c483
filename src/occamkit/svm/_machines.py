"""Each support vector machine, as a dual problem and the reading of its solution."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from occamkit._types import Array, Indices, Mask
from occamkit.svm._duals import BoxDual, JointDual
from occamkit.svm._matrix import KernelMatrix
from occamkit.svm._solver import Budget, Progress, Solver, solver_for

# A nu machine's tolerance follows its margin down to this share of the tolerance asked for.
_NARROWEST_MARGIN = 1e-6
# No gap can be resolved below this share of the targets' size.
_RESOLUTION = 1e-13


class Machines(NamedTuple):
    """How solving went, with an entry for each machine.

    imprecise : rounding, not the tolerance, limits the solution.
    no_margin : a nu classifier whose optimum is f = 0.
    """

    objective: Array
    steps: Indices
    n_support: Indices
    converged: Mask
    imprecise: Mask
    no_margin: Mask


class Solution(NamedTuple):
    """The functions f(x) = sum_i coef_i k(x_i, x) + intercept, and the machines behind them."""

    coef: Array
    intercept: Array
    machines: Machines


class Splits(NamedTuple):
    """The rows of several two-class machines, one machine after another.

    points : (n_variables,) rows of the kernel matrix: a machine's positive ones, then the others.
    edges : (2 n_machines + 1,) where each of those sides starts, and where the last ends.
    """

    points: Indices
    edges: Indices

    @property
    def n_machines(self) -> int:
        return len(self.edges) // 2

    @property
    def positive(self) -> Mask:
        """Mark the variables on their machine's positive side."""
        return np.repeat(np.arange(len(self.edges) - 1) % 2 == 0, self.edges[1:] - self.edges[:-1])

    def each_variable(self, values: Any) -> Any:
        """Repeat each machine's value for its variables."""
        return np.repeat(values, self.edges[2::2] - self.edges[:-2:2])

    def n_support(self, coef: Array) -> Indices:
        return np.add.reduceat(coef != 0, self.edges[:-1:2], dtype=np.intp)


def joined(parts: Sequence[Machines]) -> Machines:
    """Return the machines of all parts, in order."""
    if len(parts) == 1:
        return parts[0]
    return Machines(*map(np.concatenate, zip(*parts, strict=True)))


def classify(
    matrix: KernelMatrix, splits: Splits, costs: Array, negative_target: float, budget: Budget
) -> Solution:
    """Solve C-SVMs: f >= 1 on positive rows and <= `negative_target` on the rest, or pay.

    costs : (n_variables,), like the coefficients returned.
    """
    positive, tol = splits.positive, np.full(splits.n_machines, budget.tol)
    targets, box = np.where(positive, 1.0, negative_target)[None], _signed_box(positive, costs)
    dual = BoxDual(splits.points, targets, *box, splits.edges[::2], splits.n_machines)
    solver = solver_for(matrix, dual, np.zeros(targets.shape), budget)
    progress, coef = solver.run(tol), solver.coef[0]
    intercept = dual.multipliers(solver.coef, solver.residual)
    return Solution(coef, intercept, _read(progress, tol, splits.n_support(coef)))


def largest_nu(positive_weight: Any, negative_weight: Any) -> Any:
    """Return the largest feasible nu: each side must supply half of the coefficients' total."""
    return 2 * np.minimum(positive_weight, negative_weight) / (positive_weight + negative_weight)


def classify_nu(
    matrix: KernelMatrix, splits: Splits, weights: Array, nu: float, budget: Budget
) -> Solution:
    """Solve nu-SVMs, and scale each so that its margin is at f = 1 and -1.

    At the largest feasible nu the lighter side is all at its bound, and any wider margin is
    optimal too. A nu beyond that widens it in proportion, towards the heavier side's constant.
    """
    positive, edges = splits.positive, splits.edges
    n, sides = edges[2::2] - edges[:-2:2], np.add.reduceat(weights, edges[:-1]).reshape(-1, 2).T
    excess = np.maximum(nu / largest_nu(*sides), 1.0)
    limits = weights / splits.each_variable(sides.sum(axis=0) / n)
    box = _signed_box(positive, limits)
    dual = BoxDual(splits.points, np.zeros((1, len(limits))), *box, edges, splits.n_machines)
    start = _fill(limits, edges, np.repeat(nu / excess * n / 2, 2))
    solver = solver_for(matrix, dual, np.where(positive, start, -start)[None], budget)
    # The tolerance applies after scaling by the margin, which is known only once solved.
    scale = np.ones(len(n))
    while True:
        progress = solver.run(budget.tol * scale)
        above, below = dual.multipliers(solver.coef, solver.residual).reshape(-1, 2).T
        margin, gap, largest = (below - above) / 2, progress.gap, progress.largest_entry
        floor = _NARROWEST_MARGIN * np.where(largest > 0, largest, 1.0)
        again = (gap > budget.tol * margin) & (scale > floor) & progress.converged
        if not again.any():
            break
        narrower = np.maximum(np.minimum(0.9 * margin, scale / 2), np.maximum(scale / 100, floor))
        scale = np.where(again, narrower, scale)
    resolved = np.maximum(gap, budget.tol * floor)
    machines = _read(progress, budget.tol * scale, splits.n_support(solver.coef[0]))._replace(
        objective=progress.objective / n**2,
        no_margin=progress.converged & (margin <= np.maximum(resolved, progress.noise)),
    )
    margin, heavier = np.maximum(margin, resolved), np.sign(sides[0] - sides[1])
    intercept = ((above + below) / 2 / margin + heavier * (excess - 1)) / excess
    return Solution(solver.coef[0] / splits.each_variable(margin * excess), intercept, machines)


def classify_jointly(
    matrix: KernelMatrix, codes: Indices, costs: Array, budget: Budget
) -> Solution:
    """Solve for all classes at once: a row's own class must lead every other by 1, or pay."""
    own, tol = codes == np.arange(codes.max() + 1)[:, None], np.array([budget.tol])
    dual = JointDual(np.arange(len(codes)), own.astype(np.float64), np.where(own, costs, 0.0))
    solver = Solver(matrix, dual, np.zeros(own.shape), budget, constant=1.0)
    machines = _read(solver.run(tol), tol, solver.coef.any(axis=0).sum(keepdims=True))
    return Solution(solver.coef, solver.coef.sum(axis=1), machines)


def regress(
    matrix: KernelMatrix,
    y: Array,
    costs: Array,
    budget: Budget,
    *,
    epsilon: float = 0.0,
    nu: float | None = None,
) -> tuple[Solution, float]:
    """Solve the SVR with a tube of `epsilon`, or the one that `nu` implies; return its width too.

    Each row has a variable that pulls f up, and one that pulls it down.
    """
    n, center, variables = len(y), np.sort(y)[len(y) // 2], np.arange(2 * len(y))
    y = y - center
    box = _signed_box(variables < n, np.concatenate([costs, costs]))
    targets = np.concatenate([y - epsilon, y + epsilon])[None]
    edges = np.array([0, 2 * n] if nu is None else [0, n, 2 * n])
    dual = BoxDual(variables % n, targets, *box, edges)
    half = np.zeros(n) if nu is None else _fill(costs, edges, nu * costs.sum(keepdims=True) / 2)
    solver = solver_for(matrix, dual, np.concatenate([half, -half])[None], budget)
    # The tolerance is in the target's units, and would accept anything for a tiny target.
    tol = np.array([max(budget.tol * min(1.0, y.std() or 1.0), _RESOLUTION * np.abs(y).max())])
    progress = solver.run(tol)
    coef = solver.coef[:, :n] + solver.coef[:, n:]
    levels = dual.multipliers(solver.coef, solver.residual)
    intercept = np.array([center + (levels[0] + levels[-1]) / 2])
    machines = _read(progress, tol, np.array([np.count_nonzero(coef)]))
    return Solution(coef, intercept, machines), float(epsilon + max(levels[0] - levels[-1], 0) / 2)


def _read(progress: Progress, tol: Array, n_support: Indices) -> Machines:
    gap, noise, objective, _, steps, converged = progress
    imprecise = converged & (np.maximum(noise, gap) > tol)
    return Machines(objective, steps, n_support, converged, imprecise, np.zeros(len(tol), bool))


def _signed_box(positive: Mask, limits: Array) -> tuple[Array, Array]:
    return np.where(positive, 0.0, -limits), np.where(positive, limits, 0.0)


def _fill(limits: Array, edges: Indices, totals: Array) -> Array:
    from occamkit.svm._smo import share_out

    share_out(limits, edges, totals, shares := np.empty(len(limits)))
    return shares
