"""Zero-sum matrix games, solved in batches."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linprog

from occamkit._arrays import as_float_array, check_finite
from occamkit._jit import compiled
from occamkit._types import Array
from occamkit.errors import InputError

# Both are relative to a game's range of payoffs.
_NEGLIGIBLE = 1e-11
_LARGEST_GAP = 1e-8


def solve_matrix_game(payoffs: ArrayLike) -> tuple[Array, Array, Array]:
    """Return the value of a game, and the mixed strategies of its two players.

        value = max_p min_q p^T payoffs q

    payoffs : (..., n_moves, n_replies), paid to the player who picks the row.

    >>> from occamkit import rl
    >>> value, rows, columns = rl.solve_matrix_game([[2, -1], [-1, 1]])
    >>> print(round(value, 3), rows.round(3))
    0.2 [0.4 0.6]
    """
    payoffs = as_float_array(payoffs)
    if payoffs.ndim < 2 or 0 in payoffs.shape[-2:]:
        raise InputError(
            f"payoffs has shape {payoffs.shape}. Give a row for each move of the first player "
            "and a column for each of the second."
        )
    check_finite(payoffs, "payoffs")
    *batch, m, n = payoffs.shape
    games = payoffs.reshape(-1, m, n)
    lowest = games.min(axis=(1, 2), keepdims=True)
    spread = games.max(axis=(1, 2), keepdims=True) - lowest
    scaled = 1 + (games - lowest) / np.where(spread > 0, spread, 1)

    tableaus = np.ones((len(games), m + 1, n + 1))
    tableaus[:, :m, :n], tableaus[:, m, :n], tableaus[:, m, n] = scaled, -1, 0
    weights = np.zeros((len(games), n + m))
    _simplex(tableaus, np.empty(n + m, dtype=np.intp), weights)
    columns, rows = weights[:, :n], weights[:, n:]
    with np.errstate(invalid="ignore"):
        rows, columns = (side / side.sum(axis=1, keepdims=True) for side in (rows, columns))

    # The strategies bound the value from both sides, which exposes a pivot spoiled by rounding.
    floor = np.einsum("gm,gmn->gn", rows, scaled).min(axis=1)
    ceiling = np.einsum("gmn,gn->gm", scaled, columns).max(axis=1)
    for game in np.flatnonzero(~(ceiling - floor <= _LARGEST_GAP)):
        rows[game], columns[game] = _solve_with_highs(scaled[game])
    values = np.einsum("gm,gmn,gn->g", rows, games, columns)
    # An indifferent player has no reason to be predictable.
    flat = spread.ravel() == 0
    rows[flat], columns[flat] = 1 / m, 1 / n
    return values.reshape(batch)[()], rows.reshape(*batch, m), columns.reshape(*batch, n)


def _solve_with_highs(positive: Array) -> tuple[Array, Array]:
    m, n = positive.shape
    tolerances = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
    result = linprog(-np.ones(n), positive, np.ones(m), options=tolerances)
    rows, columns = np.maximum(-result.ineqlin.marginals, 0), np.maximum(result.x, 0)
    return rows / rows.sum(), columns / columns.sum()


@compiled(nogil=True, error_model="numpy")
def _simplex(tableaus: Array, labels: Array, weights: Array) -> None:
    """Maximise sum(y) subject to G y <= 1 and y >= 0; `weights` receives y and its duals.

    A call to HiGHS costs a thousand times as much as the few pivots of a small game.
    """
    m, n = tableaus.shape[1] - 1, tableaus.shape[2] - 1
    for game in range(len(tableaus)):
        table = tableaus[game]
        for k in range(n + m):
            labels[k] = k
        for _ in range(10 * (m + n)):
            column = 0
            for j in range(n):
                if table[m, j] < table[m, column]:
                    column = j
            row, least = -1, np.inf
            for i in range(m):
                if table[i, column] > _NEGLIGIBLE and table[i, n] / table[i, column] < least:
                    row, least = i, table[i, n] / table[i, column]
            if table[m, column] > -_NEGLIGIBLE or row < 0:
                break
            pivot = table[row, column]
            table[row, column] = 1
            for j in range(n + 1):
                table[row, j] /= pivot
            for i in range(m + 1):
                if i != row:
                    factor, table[i, column] = table[i, column], 0
                    for j in range(n + 1):
                        table[i, j] -= factor * table[row, j]
            labels[column], labels[n + row] = labels[n + row], labels[column]
        for j in range(n):
            if labels[j] >= n and table[m, j] > 0:
                weights[game, labels[j]] = table[m, j]
        for i in range(m):
            if labels[n + i] < n and table[i, n] > 0:
                weights[game, labels[n + i]] = table[i, n]
