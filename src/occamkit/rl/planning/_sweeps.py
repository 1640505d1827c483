"""The compiled loops over a sparse table of transitions.

A table is CSR's (indptr, indices, data). Unsigned indices spare a check on every read.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from occamkit._jit import compiled
from occamkit._types import Array, Indices, Mask

Table: TypeAlias = tuple[NDArray[Any], NDArray[Any], Array]

_BATCH = 256

_loop = compiled(nogil=True, error_model="numpy")


def as_table(matrix: csr_array | csc_array) -> Table:
    """Return a matrix's arrays, with unsigned indices."""
    signed = np.int32 if max(matrix.nnz, *matrix.shape) < 2**31 else np.int64
    unsigned = np.uint32 if signed is np.int32 else np.uint64
    indptr = matrix.indptr.astype(signed, copy=False).view(unsigned)
    return indptr, matrix.indices.astype(signed, copy=False).view(unsigned), matrix.data


@_loop
def best_rows(scores: Array, first: Indices) -> tuple[Array, Indices]:
    """Return the highest score among each state's rows, and the first row that has it."""
    best, choice = np.empty(len(first) - 1), first[:-1].copy()
    for state in range(len(best)):
        winner = first[state]
        highest = scores[winner]
        for row in range(winner, first[state + 1]):
            winner = row if scores[row] > highest else winner
            highest = np.maximum(highest, scores[row])
        best[state], choice[state] = highest, winner
    return best, choice


@_loop
def back_up(
    table: Table,
    rewards: Array,
    first: Indices,
    discount: float,
    values: Array,
    choice: Indices,
    ceilings: Array,
    rise: float,
) -> Array:
    """Return max (r + discount P values) over each state's rows, and set `choice` to the first.

    ceilings : each row's result is at most its ceiling plus `rise`. A row that cannot reach the
        result of the present choice is skipped, and the others get new ceilings.
    """
    indptr, indices, data = table

    def evaluate(rows: Indices, totals: Array) -> None:
        # Scattered rows miss the cache. Reading their ends first lets those waits overlap.
        for i, row in enumerate(rows):
            start, stop = indptr[row], indptr[row + 1]
            if start < stop:
                ends = data[start] + data[stop - 1] + indices[start] + indices[stop - 1]
                totals[i] = rewards[row] + ends
        for i, row in enumerate(rows):
            total = 0.0
            for entry in range(indptr[row], indptr[row + 1]):
                total += data[entry] * values[indices[entry]]
            totals[i] = rewards[row] + discount * total
            ceilings[row] = totals[i] - rise

    # Rows are listed, summed and compared in separate loops, so that no branch waits on a read.
    backed, room = np.empty(len(values)), _BATCH
    for state in range(len(values)):
        room = max(room, _BATCH + first[state + 1] - first[state])
    rows, owners, totals = np.empty(room, np.intp), np.empty(room, np.intp), np.empty(room)
    count = 0
    for state in range(len(values)):
        if state % _BATCH == 0:
            evaluate(choice[state : state + _BATCH], backed[state : state + _BATCH])
        held, to_reach = choice[state], backed[state] - rise
        for row in range(first[state], first[state + 1]):
            rows[count], owners[count] = row, state
            count += (ceilings[row] >= to_reach) & (row != held)
        if count >= _BATCH or state == len(values) - 1:
            evaluate(rows[:count], totals)
            for i in range(count):
                owner, total = owners[i], totals[i]
                if total > backed[owner] or (total == backed[owner] and rows[i] < choice[owner]):
                    backed[owner], choice[owner] = total, rows[i]
            count = 0
    return backed


@_loop
def sweep_in_place(
    table: Table,
    rewards: Array,
    first: Indices,
    discount: float,
    values: Array,
    choice: Indices,
    order: Indices,
) -> None:
    """Improve the states of `order` in turn, each from the newest values of the others."""
    indptr, indices, data = table
    for state in order:
        best = -np.inf
        for row in range(first[state], first[state + 1]):
            total, stays = 0.0, 0.0
            for entry in range(indptr[row], indptr[row + 1]):
                if indices[entry] == state:
                    stays += data[entry]
                else:
                    total += data[entry] * values[indices[entry]]
            # Solving for the state's own value settles a loop in one sweep.
            if discount * stays < 1:
                total = (rewards[row] + discount * total) / (1 - discount * stays)
                if total > best:
                    best, choice[state], values[state] = total, row, total


@_loop
def evaluate_in_place(
    table: Table, rewards: Array, discount: float, values: Array, order: Indices, sweeps: int
) -> None:
    """Make Gauss-Seidel sweeps over the states of `order`, for which the table has a row each."""
    indptr, indices, data = table
    for _ in range(sweeps):
        for row in range(len(order)):
            total = 0.0
            for entry in range(indptr[row], indptr[row + 1]):
                total += data[entry] * values[indices[entry]]
            values[order[row]] = rewards[row] + discount * total


@_loop
def advantages(
    table: Table, rewards: Array, first: Indices, discount: float, values: Array
) -> tuple[Array, Array]:
    """Return each row's r + discount P v - v, and the sum of the sizes of its terms.

    It is taken as r - (1 - discount) v + discount P (v' - v), in which the part that the values
    have in common causes no rounding, and neither does a row's sum being a little off one.
    """
    indptr, indices, data = table
    gains, sizes = np.full(len(rewards), -np.inf), np.zeros(len(rewards))
    for state in range(len(values)):
        for row in range(first[state], first[state + 1]):
            if rewards[row] == -np.inf:
                continue
            total, size = 0.0, 0.0
            for entry in range(indptr[row], indptr[row + 1]):
                term = data[entry] * (values[indices[entry]] - values[state])
                total += term
                size += abs(term)
            lost = values[state] * (1.0 if indptr[row] == indptr[row + 1] else 1 - discount)
            gains[row] = rewards[row] - lost + discount * total
            sizes[row] = abs(rewards[row]) + abs(lost) + size
    return gains, sizes


@_loop
def prune(incoming: Table, owner: Indices, kept: Mask, counts: Indices) -> None:
    """Drop each kept row that can lead to a state with none, until no such row remains.

    incoming : for each state, the rows that can lead to it.
    counts : the number of kept rows of each state.
    """
    indptr, rows, _ = incoming
    emptied = [state for state in range(len(counts)) if counts[state] == 0]
    while emptied:
        state = emptied.pop()
        for entry in range(indptr[state], indptr[state + 1]):
            row = rows[entry]
            if kept[row]:
                kept[row] = False
                counts[owner[row]] -= 1
                if counts[owner[row]] == 0:
                    emptied.append(owner[row])


@_loop
def swap_rows(chain: Table, table: Table, choice: Indices, changed: Indices) -> bool:
    """Give the changed states of `chain` their new rows of `table`, unless one does not fit."""
    (starts, reached, chances), (indptr, indices, data) = chain, table
    for state in changed:
        place, row = starts[state], choice[state]
        if starts[state + 1] - place != indptr[row + 1] - indptr[row]:
            return False
        for step in range(starts[state + 1] - place):
            reached[place + step] = indices[indptr[row] + step]
            chances[place + step] = data[indptr[row] + step]
    return True


@_loop
def follow(chain: Table, rewards: Array, discount: float, values: Array) -> tuple[Array, Array]:
    """Return r + discount P values, and the least and the greatest change."""
    indptr, indices, data = chain
    backed, low, high = np.empty(len(values)), np.inf, -np.inf
    for state in range(len(values)):
        total = 0.0
        for entry in range(indptr[state], indptr[state + 1]):
            total += data[entry] * values[indices[entry]]
        backed[state] = rewards[state] + discount * total
        change = backed[state] - values[state]
        low, high = min(low, change), max(high, change)
    return backed, np.array([low, high])
