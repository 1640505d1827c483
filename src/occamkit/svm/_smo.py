"""Sequential minimal optimisation on a working set whose kernel matrix is in memory.

The jitted functions share this file, so that numba's cache notices a change to any of them.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamkit._jit import compiled
from occamkit._types import Array, Indices, Mask

# The compiler vectorises a maximum of integers, but no argmax. So a value's bits serve as its
# rank, with its position in place of the last 13. That bounds a working set at 8,192.
_POSITION = 2**13 - 1
_MAGNITUDE = 2**63 - 1
# Relative to the kernel's size. It stands in for the curvature between equal points.
_FLATTEST = 1e-12
# SMO aims a little below the tolerance, which must still hold once the residual is recomputed.
SAFETY = 0.9
# A small problem is then polished to this share of the tolerance, while its spare steps last. The
# result hardly depends on the rows' order, or on whether they are weighted or repeated.
POLISHED = 1e-9
# Setting up a round of polishing costs as much as this many steps.
_STEPS_PER_ROUND = 300

_loop = compiled(nogil=True, error_model="numpy")


def _barrier(allowed: Mask) -> Array:
    """Return what to add to a slope so that a forbidden move is never chosen."""
    return np.where(allowed, 0.0, -np.inf)


def _flattest(gram: NDArray[Any]) -> float:
    return _FLATTEST * (float(np.abs(gram.diagonal()).max()) or 1.0)


@_loop
def _rank(value: float, position: int) -> int:
    bits = np.float64(value).view(np.int64)
    return ((bits ^ ((bits >> 63) & _MAGNITUDE)) & ~_POSITION) | position  # type: ignore[return-value]


@_loop
def _extremes(residual: Array, no_rise: Array, no_fall: Array) -> tuple[int, float]:
    """Return the variable that most wants to rise, and its lead over the keenest to fall."""
    top = bottom = -_MAGNITUDE
    for k in range(len(residual)):
        top = max(top, _rank(no_rise[k] + residual[k], k))
        bottom = max(bottom, _rank(no_fall[k] - residual[k], k))
    i, j = top & _POSITION, bottom & _POSITION
    return i, residual[i] - residual[j] + no_rise[i] + no_fall[j]


@_loop
def _best_partner(
    residual: Array,
    no_fall: Array,
    diagonal: Array,
    row: NDArray[Any],
    own: float,
    own_diagonal: float,
    flattest: float,
) -> int:
    """Return the variable whose fall gains most, by the objective's second-order model."""
    best = 0
    for k in range(len(residual)):
        slope = own - residual[k] + no_fall[k]
        curvature = own_diagonal + diagonal[k] - 2.0 * row[k]
        gain = slope * slope / (curvature if curvature > flattest else flattest)
        best = max(best, _rank(gain, k) if slope > 0 else -1)
    return best & _POSITION


def improve_pairs(
    gram: NDArray[Any],
    residual: Array,
    coef: Array,
    lower: Array,
    upper: Array,
    edges: Indices,
    tol: float,
    max_steps: int,
) -> int:
    """Move pairs of `coef` in place until no pair violates by `tol`; return the steps taken.

    gram : (q, q). residual : (q,) minus the gradient, kept current.
    edges : the variables between two neighbours form a group, whose sum stays as it is.
    """
    diagonal, flattest = gram.diagonal().astype(np.float64), _flattest(gram)
    box = (lower, upper, _barrier(coef < upper), _barrier(coef > lower))
    return _pair_steps(gram, diagonal, flattest, residual, coef, box, edges, tol, max_steps)


@_loop
def _pair_steps(
    gram: NDArray[Any],
    diagonal: Array,
    flattest: float,
    residual: Array,
    coef: Array,
    box: tuple[Array, Array, Array, Array],
    edges: Indices,
    tol: float,
    max_steps: int,
) -> int:
    lower, upper, no_rise, no_fall = box
    for steps in range(max_steps):
        i, gap, start, stop = -1, tol, 0, 0
        for group in range(len(edges) - 1):
            a, b = edges[group], edges[group + 1]
            if a < b:
                keenest, lead = _extremes(residual[a:b], no_rise[a:b], no_fall[a:b])
                if lead > gap:
                    i, gap, start, stop = a + keenest, lead, a, b
        if i < 0:
            return steps
        j = start + _best_partner(
            residual[start:stop],
            no_fall[start:stop],
            diagonal[start:stop],
            gram[i, start:stop],
            residual[i],
            diagonal[i],
            flattest,
        )
        curvature = max(diagonal[i] + diagonal[j] - 2.0 * gram[i, j], flattest)
        headroom, legroom = upper[i] - coef[i], coef[j] - lower[j]
        step = min((residual[i] - residual[j]) / curvature, headroom, legroom)
        # A variable lands exactly on its bound, even if the two rooms differ by rounding.
        reach = step * (1 + 1e-13)
        coef[i] = upper[i] if headroom <= reach else coef[i] + step
        coef[j] = lower[j] if legroom <= reach else coef[j] - step
        for k in (i, j):
            no_rise[k] = 0.0 if coef[k] < upper[k] else -np.inf
            no_fall[k] = 0.0 if coef[k] > lower[k] else -np.inf
        rising, falling = gram[i], gram[j]
        for k in range(len(residual)):
            residual[k] -= step * (np.float64(rising[k]) - np.float64(falling[k]))
    return max_steps


@_loop
def solve_machines(
    gram: Array,
    rounding: float,
    variables: tuple[Indices, Array, Array, Array],
    edges: Indices,
    state: tuple[Array, Array, Indices, Indices, Array],
    tols: Array,
    max_steps: Indices,
    work: tuple[Array, Array, Indices, Indices],
) -> None:
    """Solve small problems that share the kernel matrix `gram`, one after another, in place.

    variables : the row of `gram`, the target and the two bounds of each variable.
    edges : (n_machines, n_groups + 1) where each machine's groups of variables start and end.
    state : `coef` and `residual`; then, for each machine, its steps, its spare steps, and a row
        of its gap, rounding noise, objective and largest kernel value.
    work : room for q * q and (7, q) floats and for q and n_groups + 1 integers, at the largest q.
    """
    points, targets, lower, upper = variables
    coef, residual, steps, spare, report = state
    square, vectors, chosen, own_edges = work
    for m in range(len(edges)):
        first, last, largest = edges[m, 0], edges[m, -1], 0.0
        for v in range(first, last):
            largest = max(largest, abs(gram[points[v], points[v]]))
        while True:
            # Not SMO's own residual, in which every step has left its rounding.
            size = objective = gap = 0.0
            for v in range(first, last):
                residual[v] = targets[v]
            for v in range(first, last):
                weight, row = coef[v], gram[points[v]]
                if weight != 0:
                    size += weight * weight
                    for u in range(first, last):
                        residual[u] -= weight * row[points[u]]
            for v in range(first, last):
                objective += 0.5 * coef[v] * (targets[v] + residual[v])
            noise = rounding * largest * np.sqrt(size)
            for group in range(edges.shape[1] - 1):
                up, down = _steepest(residual, coef, lower, upper, edges[m, group : group + 2])
                gap = max(gap, up - down)
            goal, allowed = max(tols[m], noise), max_steps[m] - steps[m]
            polishing = gap <= goal
            aim = max(POLISHED * goal, noise) if polishing else SAFETY * goal
            allowed = min(allowed, spare[m]) if polishing else allowed
            report[m, 0], report[m, 1], report[m, 2], report[m, 3] = gap, noise, objective, largest
            if not (gap > aim and allowed > 0 and np.isfinite(objective + largest)):
                break

            q = 0
            for group in range(edges.shape[1] - 1):
                up, down = _steepest(residual, coef, lower, upper, edges[m, group : group + 2])
                for v in range(edges[m, group], edges[m, group + 1]):
                    # Polishing leaves out what rests on a bound and belongs to no violating pair.
                    rises = coef[v] < upper[v] and residual[v] >= down
                    if not polishing or rises or (coef[v] > lower[v] and residual[v] <= up):
                        chosen[q], q = v, q + 1
                own_edges[group + 1] = q
            own = square[: q * q].reshape(q, q)
            for i in range(q):
                v = chosen[i]
                vectors[0, i], vectors[1, i] = gram[points[v], points[v]], residual[v]
                vectors[2, i], vectors[3, i], vectors[4, i] = coef[v], lower[v], upper[v]
                vectors[5, i] = 0.0 if coef[v] < upper[v] else -np.inf
                vectors[6, i] = 0.0 if coef[v] > lower[v] else -np.inf
                row, copy = gram[points[v]], own[i]
                for j in range(q):
                    copy[j] = row[points[chosen[j]]]
            box = vectors[3, :q], vectors[4, :q], vectors[5, :q], vectors[6, :q]
            flattest = _FLATTEST * (largest if largest else 1.0)
            diagonal, slope, moved = vectors[0, :q], vectors[1, :q], vectors[2, :q]
            taken = _pair_steps(own, diagonal, flattest, slope, moved, box, own_edges, aim, allowed)
            if not taken:
                break
            for i in range(q):
                coef[chosen[i]] = moved[i]
            steps[m] += taken
            if polishing:
                spare[m] -= max(taken, _STEPS_PER_ROUND)


@_loop
def _steepest(
    residual: Array, coef: Array, lower: Array, upper: Array, span: Indices
) -> tuple[float, float]:
    """Return the highest residual that may rise, and the lowest that may fall."""
    up, down = -np.inf, np.inf
    for v in range(span[0], span[1]):
        if coef[v] < upper[v] and residual[v] > up:
            up = residual[v]
        if coef[v] > lower[v] and residual[v] < down:
            down = residual[v]
    return up, down


@_loop
def share_out(limits: Array, edges: Indices, totals: Array, shares: Array) -> None:
    """Divide each group's total into `shares`, raising one variable after another to its limit."""
    for group in range(len(totals)):
        # What rounding leaves over or short must not pass for a free variable.
        left, slack = totals[group], 1e-12 * totals[group]
        for v in range(edges[group], edges[group + 1]):
            shares[v] = limits[v] if left >= limits[v] - slack else left if left > slack else 0.0
            left -= limits[v]


def improve_class_pairs(
    gram: NDArray[Any], residual: Array, coef: Array, upper: Array, tol: float, max_steps: int
) -> int:
    """`improve_pairs` for the joint machine, where a pair is two classes of one point.

    gram : (q, q). residual, coef, upper : (n_classes, q). Each column of `coef` keeps its sum.
    """
    no_rise, work = _barrier(coef < upper), np.empty((2, len(gram)))
    return _class_steps(gram, _flattest(gram), residual, coef, upper, no_rise, work, tol, max_steps)


@_loop
def _class_steps(
    gram: NDArray[Any],
    flattest: float,
    residual: Array,
    coef: Array,
    upper: Array,
    no_rise: Array,
    work: Array,
    tol: float,
    max_steps: int,
) -> int:
    n_classes, q = coef.shape
    highest, lowest = work[0], work[1]
    for steps in range(max_steps):
        for k in range(q):
            highest[k], lowest[k] = -np.inf, np.inf
        for c in range(n_classes):
            for k in range(q):
                value = residual[c, k]
                rising = value + no_rise[c, k]
                highest[k] = rising if rising > highest[k] else highest[k]
                lowest[k] = value if value < lowest[k] else lowest[k]
        worst = -_MAGNITUDE
        for k in range(q):
            worst = max(worst, _rank(highest[k] - lowest[k], k))
        point = worst & _POSITION
        gap = highest[point] - lowest[point]
        if not gap > tol:
            return steps
        i = j = 0
        for c in range(n_classes):
            i = c if residual[c, point] + no_rise[c, point] == highest[point] else i
            j = c if residual[c, point] == lowest[point] else j
        headroom = upper[i, point] - coef[i, point]
        step = min(gap / max(2.0 * gram[point, point], flattest), headroom)
        coef[i, point] = upper[i, point] if step == headroom else coef[i, point] + step
        coef[j, point] -= step
        no_rise[i, point] = -np.inf if step == headroom else 0.0
        no_rise[j, point] = 0.0
        row, risen, fallen = gram[point], residual[i], residual[j]
        for k in range(q):
            risen[k] -= step * row[k]
        for k in range(q):
            fallen[k] += step * row[k]
    return max_steps


@_loop
def slopes(residual: Array, coef: Array, lower: Array, upper: Array) -> tuple[Array, Array]:
    """Return the slope of raising and of lowering each variable; -inf where a bound forbids it."""
    up, down = np.empty(len(coef)), np.empty(len(coef))
    for k in range(len(coef)):
        value = residual[k]
        up[k] = value if coef[k] < upper[k] else -np.inf
        down[k] = -value if coef[k] > lower[k] else -np.inf
    return up, down
