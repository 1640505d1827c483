"""Linear and integer programs: a point inside the constraints, or those that are in conflict."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from occamkit._types import Array, Mask

if TYPE_CHECKING:
    from occamkit.workflow.space._grid import Grid

_MOST_NODES, _MOST_NAMED = 2000, 8
_INFEASIBLE = 2


def find_centre(grid: "Grid") -> Array | None:
    """Return the point whose least distance from a limit, in ranges, is greatest."""
    d, sizes = len(grid.low), grid.high - grid.low
    weights, limits = _from_low(grid, np.diag(sizes))
    weights, limits = np.vstack([weights, np.eye(d)]), np.vstack([limits, np.tile([0, 1], (d, 1))])
    room = np.linalg.norm(weights, axis=1) * (limits[:, 0] < limits[:, 1])
    sides = [
        LinearConstraint(np.column_stack([weights, -room]), lb=limits[:, 0]),
        LinearConstraint(np.column_stack([weights, room]), ub=limits[:, 1]),
    ]
    found = milp(-np.eye(d + 1)[-1], constraints=sides, bounds=Bounds(0, 1)).x
    return None if found is None else grid.low + sizes * found[:-1]


def find_row(grid: "Grid") -> Array:
    """Return one rounded row (1, d) that keeps the constraints, or none (0, d)."""
    _, row = _solve(grid, np.ones(len(grid.weights), dtype=bool), whole=True)
    rows = np.empty((0, len(grid.low))) if row is None else grid.snap(row[None])
    return rows[grid.holds(rows)]


def conflict_in_words(grid: "Grid") -> str:
    """Name constraints and ranges that cannot hold together, and of which none is needless."""
    whole = grid.centre is not None
    binding = np.isfinite(grid.limits).any(axis=1)
    used = _needed(binding, lambda used: _solve(grid, used, whole=whole)[0])
    bounded = grid.weights[used].any(axis=0)
    if not whole:
        bounded = _needed(bounded, lambda own: _solve(grid, used, whole=False, bounded=own)[0])
    parts = list(dict.fromkeys(grid.constraints[i].text for i in np.flatnonzero(used)))
    factors = [grid.factors[i] for i in np.flatnonzero(bounded)]
    parts += [factor.in_words(steps=whole) for factor in factors]
    if len(parts) > _MOST_NAMED + 1:
        parts[_MOST_NAMED:] = [f"and {len(parts) - _MOST_NAMED} more"]
    remedy = "Loosen one"
    if whole:
        remedy = "Use finer steps, or write an equality as a narrow range"
    elif not all(factor.stated for factor in factors):
        remedy += ", or give a wider range with --factor"
    return f"No row can meet all of these: {'; '.join(parts)}. {remedy}."


def _needed(kept: Mask, is_infeasible: Callable[[Mask], bool]) -> Mask:
    """Leave out in turn whatever the conflict can do without."""
    kept = kept.copy()
    for i in np.flatnonzero(kept)[::-1]:
        kept[i] = False
        kept[i] = not is_infeasible(kept)
    return kept


def _from_low(grid: "Grid", moves: Array) -> tuple[Array, Array]:
    """Return the constraints on x, where a row is `low + moves @ x`."""
    return grid.weights @ moves, grid.limits - (grid.weights @ grid.low)[:, None]


def _solve(
    grid: "Grid", used: Mask, *, whole: bool, bounded: Mask | None = None
) -> tuple[bool, Array | None]:
    """Return whether the `used` constraints surely cannot hold, and any row that keeps them.

    A range is a number of steps. If values must be `whole`, each setting is a switch of its own.
    """
    owners: list[int] = []
    sizes: list[float] = []
    most: list[float] = []
    for i, factor in enumerate(grid.factors):
        switches = whole and factor.settings
        own = np.array(factor.settings) - grid.low[i] if switches else [grid.steps[i]]
        owners, sizes = owners + [i] * len(own), sizes + list(own)
        most += [1] * len(own) if switches else [(grid.high - grid.low)[i] / grid.steps[i]]
    of_factor = np.arange(len(grid.low))[:, None] == owners
    weights, limits = _from_low(grid, of_factor * sizes)
    rules = [LinearConstraint(weights[used], *limits[used].T)]
    rules += [LinearConstraint(of_factor[~grid.is_range], 1, 1)] * whole
    is_bounded = np.ones(len(owners), dtype=bool) if bounded is None else bounded[owners]
    found = milp(
        np.zeros(len(owners)),
        constraints=rules,
        integrality=np.full(len(owners), whole),
        bounds=Bounds(np.where(is_bounded, 0, -np.inf), np.where(is_bounded, most, np.inf) + 1e-9),
        options={"node_limit": _MOST_NODES},
    )
    row = None if found.x is None else grid.low + (of_factor * sizes) @ found.x
    return found.status == _INFEASIBLE, row
