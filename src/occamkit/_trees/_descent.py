"""The compiled loop that sends rows down trees. `Trees` documents and validates its arrays."""

import numpy as np
from numpy.typing import NDArray

from occamkit._jit import compiled
from occamkit._types import Array

# A block of rows and one tree stay in the cache together.
_BLOCK = 256


@compiled(nogil=True)
def add_leaves(
    X: Array,
    roots: NDArray[np.int32],
    outputs: NDArray[np.int32],
    columns: NDArray[np.int32],
    thresholds: Array,
    level_sets: NDArray[np.int32],
    level_bits: NDArray[np.uint8],
    children: NDArray[np.int32],
    values: NDArray[np.float32],
    sums: Array,
) -> None:
    """Add to `sums` (n, k) the values of the leaf that each row reaches in each tree."""
    n_levels = 8 * level_bits.shape[1]
    for start in range(0, len(X), _BLOCK):
        for tree in range(len(roots)):
            for row in range(start, min(start + _BLOCK, len(X))):
                node = roots[tree]
                while node >= 0:
                    x = X[row, columns[node]]
                    if level_sets[node] < 0:
                        left = x <= thresholds[node]
                    elif 0 <= x < n_levels:
                        left = level_bits[level_sets[node], int(x) >> 3] >> (int(x) & 7) & 1 == 1
                    else:
                        left = False
                    node = children[node, 1 - left]
                for j in range(values.shape[1]):
                    sums[row, outputs[tree] + j] += values[~node, j]
