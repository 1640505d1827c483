"""Matrix products that let other threads run meanwhile."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamkit._jit import compiled
from occamkit._types import Array, Indices


@compiled(nogil=True)
def inner_products(left: NDArray[Any], right: NDArray[Any], out: NDArray[Any]) -> None:
    """Set `out` to left @ right'. This is scipy's BLAS, whose own wrappers keep the GIL."""
    np.dot(left, right.T, out)


@compiled(nogil=True)
def add_rows(total: Array, rows: NDArray[Any], chosen: Indices, weights: Array, start: int) -> None:
    """Add weights' @ rows[chosen], from column `start` on, to `total` (m, width), with no copy."""
    width = total.shape[1]
    for r in range(len(chosen)):
        row = rows[chosen[r], start : start + width]
        for output in range(len(total)):
            weight, sums = weights[r, output], total[output]
            if weight != 0:
                for k in range(width):
                    sums[k] += weight * row[k]
