"""A bounded store of the kernel matrix's rows."""

import numpy as np

from occamkit._types import Array, Indices, Mask
from occamkit.svm._matrix import KernelMatrix, combine_rows
from occamkit.svm._threads import Share, alone

_EMPTY = -1


class RowCache:
    """Sums rows of a square kernel matrix, and keeps at most `max_bytes` of the latest used."""

    def __init__(self, matrix: KernelMatrix, max_bytes: float) -> None:
        n = matrix.n_columns
        capacity = int(min(n, max_bytes / (n * matrix.dtype.itemsize))) * matrix.worth_caching
        self.matrix = matrix
        self.rows = np.empty((capacity, n), dtype=matrix.dtype)
        self._slot_of_row = np.full(n, _EMPTY)
        self._row_in_slot = np.full(capacity, _EMPTY)
        self._last_use = np.zeros(capacity, dtype=np.intp)
        self._clock = 0

    def weighted_sum(
        self, rows: Indices, weights: Array, keep: Mask, share: Share = alone
    ) -> Array:
        """Return weights' @ K[rows] for distinct rows, and store those marked in `keep`."""
        from occamkit.svm._products import add_rows  # Loads numba, which only training needs.

        self._clock += 1
        slots = self._slot_of_row[rows]
        held = slots != _EMPTY
        self._last_use[slots[held]] = self._clock

        oldest = np.argsort(self._last_use, kind="stable")
        vacant = oldest[self._last_use[oldest] < self._clock]
        admitted = np.flatnonzero(keep & ~held)[: len(vacant)]
        passing = ~held
        passing[admitted] = False

        vacant = vacant[: len(admitted)]
        self._assign(vacant, rows[admitted])
        total = np.zeros((weights.shape[1], self.matrix.n_columns))
        weights = np.ascontiguousarray(weights)

        def sum_columns(span: slice) -> None:
            sums = np.zeros((len(total), span.stop - span.start))
            add_rows(sums, self.rows, slots[held], weights[held], span.start)
            total[:, span] = sums
            self.matrix.accumulate(total, rows[passing], weights[passing], span)
            for part, columns, tile in self.matrix.tiles(rows[admitted], span):
                self.rows[vacant[part], columns] = tile
                total[:, columns] += combine_rows(tile, weights[admitted[part]])

        share(sum_columns, self.matrix.n_columns)
        return total

    def _assign(self, slots: Indices, rows: Indices) -> None:
        evicted = self._row_in_slot[slots]
        self._slot_of_row[evicted[evicted != _EMPTY]] = _EMPTY
        self._slot_of_row[rows], self._row_in_slot[slots] = slots, rows
        self._last_use[slots] = self._clock
