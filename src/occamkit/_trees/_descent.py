"""The compiled loop that sends rows down trees. `Trees` documents and validates its arrays."""

import numpy as np
from numpy.typing import NDArray

from occamkit._jit import compiled
from occamkit._types import Array

# A block of rows and one tree stay in the cache together.
_BLOCK = 128


@compiled(nogil=True)
def add_leaves(
    X: Array,
    roots: NDArray[np.int32],
    outputs: NDArray[np.int32],
    columns: NDArray[np.int32],
    thresholds: Array,
    level_sets: NDArray[np.int32],
    members: NDArray[np.bool_],
    children: NDArray[np.int32],
    values: NDArray[np.float32],
    sums: Array,
) -> None:
    """Add to `sums` (n, k) the values of the leaf that each row reaches in each tree.

    A block's rows descend together and without branches, which the processor could not predict.
    Unsigned indices spare numba its test for negative ones.
    """
    nodes, descending = np.empty(_BLOCK, np.int32), np.empty(_BLOCK, np.uint32)
    slots = np.empty((_BLOCK, X.shape[1]), np.uint32)
    for start in range(0, len(X), _BLOCK):
        block, out = X[start : start + _BLOCK], sums[start : start + _BLOCK]
        for i in range(len(block)):
            for j in range(X.shape[1]):
                slots[i, j] = int(block[i, j]) + 1 if 0 <= block[i, j] < members.shape[1] - 1 else 0
        for tree in range(len(roots)):
            for i in range(len(block)):
                nodes[i], descending[i] = roots[tree], i
            count = len(block) if roots[tree] >= 0 else 0
            while count:
                kept = 0
                for i in range(count):
                    row = descending[i]
                    node = np.uint32(nodes[row])
                    column = np.uint32(columns[node])
                    member = members[np.uint32(level_sets[node]), slots[row, column]]
                    left = (block[row, column] <= thresholds[node]) | member
                    child = children[node, np.uint32(1 - left)]
                    nodes[row] = child
                    descending[np.uint32(kept)] = row
                    kept += child >= 0
                count = kept
            for j in range(values.shape[1]):
                output = np.uint32(outputs[tree] + j)
                for i in range(len(block)):
                    out[i, output] += values[np.uint32(~nodes[i]), j]
