"""Preconditioned conjugate gradients, for Newton steps that need no factorisation."""

from collections.abc import Callable

import numpy as np

from occamkit._types import Array


def conjugate_gradients(
    times: Callable[[Array, Array], Array],
    precondition: Callable[[Array], Array],
    target: Array,
    *,
    max_steps: int,
    enough: Callable[[float], float],
) -> tuple[Array, Array] | None:
    """Solve H x = target, and return x and M x; None if that takes too long or H is indefinite.

    precondition(r) : M^-1 r, for a matrix M near H.
    times(p, M p) : H p. With M p at hand, H = M + E needs no product with M, which in function
        space is the inverse of the kernel matrix.
    enough : from r^T M^-1 r at the start, for the residual r, the value at which to stop.
    """
    solution, dual_solution = np.zeros_like(target), np.zeros_like(target)
    residual, direction, dual_direction = target, precondition(target), target
    size = dot(residual, direction)
    goal = enough(size)
    for _ in range(max_steps):
        image = times(direction, dual_direction)
        if not (size > 0 and (curvature := dot(direction, image)) > 0):
            return None
        length = size / curvature
        solution += length * direction
        dual_solution += length * dual_direction
        residual = residual - length * image
        preconditioned = precondition(residual)
        previous, size = size, dot(residual, preconditioned)
        if abs(size) <= goal:
            return solution, dual_solution
        direction = preconditioned + size / previous * direction
        dual_direction = residual + size / previous * dual_direction
    return None


def dot(left: Array, right: Array) -> float:
    """Return the inner product of two matrices, without waking numpy's BLAS threads."""
    return float(np.einsum("ij,ij->", left, right))
