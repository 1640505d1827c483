"""Choosing runs that both fill a space and pin down a quadratic model.

Runs are exchanged one at a time, to raise

    log det(F'F + prior) / p  -  (discrepancy^2 / that of random runs)^2  +  c log(least distance)

F holds p main effects and squares, and then products: Bayesian D-optimality (DuMouchel and Jones).
The discrepancy is Hickernell's centred one. It is measured against rows that cover the space
evenly, so it serves any constraints. The least distance is smoothed as by Morris and Mitchell.
"""

from itertools import combinations

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from occamkit._types import Array, Indices
from occamkit.workflow.space._space import Space, distinct

_FROM_POOL, _NEIGHBOURS, _EVEN = 300, 700, 1000
# In ranges, the size of the moves that each round tries.
_MOVES = (0.4, 0.2, 0.1) * 4 + (0.1, 0.05, 0.02) * 2
# The prior precisions of main effects, squares and products, in the order that few runs serve them.
_MAIN, _SQUARE, _PRODUCT = 1e-4, 1e-2, 1.0
_MOST_PRODUCTS = 100
_DISTANCE_WEIGHT, _DISTANCE_POWER = 0.4, 8


class Exchange:
    """pool : distinct rows from all over the space.

    n_coefficients : how many main effects and squares can be told apart, with the constant.
    """

    def __init__(self, space: Space, pool: Array, rng: np.random.Generator) -> None:
        self._space, self._pool, self._rng = space, pool, rng
        points = space.to_unit(pool)
        self._low, self._size = points.min(axis=0), np.ptp(points, axis=0)
        terms, precisions = self._terms(pool)
        self.n_coefficients = int(np.linalg.matrix_rank(terms[:, precisions < _PRODUCT], rtol=1e-8))
        self._even = space.sample(_EVEN, rng, edges=False)
        self._even_kernel = self._kernel(self._even, self._even).mean()
        self._by_chance = self._kernel(self._even).mean() - self._even_kernel

    def choose(self, count: int, earlier: Array) -> Array:
        """Return `count` new rows that complement the distinct `earlier` ones."""
        rng, m = self._rng, len(earlier)
        runs = distinct(np.vstack([earlier, self._pool]))[m : m + count]
        for scale in _MOVES:
            parents = np.repeat(runs, -(-_NEIGHBOURS // count), axis=0)
            near = self._space.neighbours(parents, scale, rng)
            far = rng.permutation(self._pool)[:_FROM_POOL]
            rows = distinct(np.vstack([earlier, runs, near, far]))
            runs = rows[self._sweep(rows, m, m + count)[m:]]
        return runs

    def _sweep(self, rows: Array, m: int, n: int) -> Indices:
        """Keep the first m rows, and replace each further one up to n by the best of all."""
        chosen, (F, precisions), p = np.arange(n), self._terms(rows), min(self.n_coefficients, n)
        # With V = F M^-1 and v = V F', row c in place of i multiplies det M by
        # (1 + v_cc) (1 - v_ii) + v_ci^2.
        V = linalg.solve(F[:n].T @ F[:n] + np.diag(precisions), F.T, assume_a="pos").T
        own, spots = self._kernel(rows)[:, 0], self._spots(rows)
        alone = own / n**2 - 2 * self._kernel(rows, self._even).mean(axis=1) / n
        kernel, crowding = self._kernel(rows, rows[:n]), _crowding(spots, spots[:n])
        for i in m + self._rng.permutation(n - m):
            variances, old, others = np.einsum("ij,ij->i", V, F), chosen[i], np.delete(chosen, i)
            gains = np.maximum((1 + variances) * (1 - variances[old]) + (V @ F[old]) ** 2, 1e-300)
            kernel[:, i] = crowding[:, i] = 0
            shared, crowded = kernel.sum(axis=1) / n**2, crowding.sum(axis=1)
            rest = self._even_kernel + np.sum((alone + shared - own / n**2)[others])
            ratios = n * (rest + alone + 2 * shared) / self._by_chance
            distances = -np.log(crowded + crowded[others].sum() / 2 + 1e-300) / _DISTANCE_POWER
            scores = np.log(gains) / p - ratios**2 + _DISTANCE_WEIGHT * distances
            scores[others] = -np.inf
            chosen[i] = new = scores.argmax()
            for row, sign in ((new, 1), (old, -1)) if new != old else ():
                column = V @ F[row]
                V -= np.outer(column, V[row] * sign / (1 + sign * column[row]))
            kernel[:, i] = self._kernel(rows, rows[new, None])[:, 0]
            crowding[:, i] = _crowding(spots, spots[new, None])[:, 0]
        return chosen

    def _points(self, rows: Array) -> Array:
        """Return rows with the part of each range that the constraints leave as -1 to 1."""
        sizes = np.where(self._size > 0, self._size, 1)
        return 2 * (self._space.to_unit(rows) - self._low) / sizes - 1

    def _indicators(self, rows: Array) -> list[Array]:
        factors, places = self._space.factors, np.flatnonzero(self._space.is_level)
        return [1.0 * (rows[:, i, None] == factors[i].settings) for i in places]

    def _spots(self, rows: Array) -> Array:
        """Return points among which another level is about as far as most of a range."""
        return np.hstack([self._points(rows)[:, ~self._space.is_level], *self._indicators(rows)])

    def _terms(self, rows: Array) -> tuple[Array, Array]:
        """Return F (n, p), and each column's prior precision."""
        numbers = np.flatnonzero((self._size > 0) & ~self._space.is_level)
        x = self._points(rows)[:, numbers]
        main = np.hstack([np.ones((len(rows), 1)), x, *self._indicators(rows)])
        bends = [self._space.factors[i].n_values > 2 for i in numbers]
        pairs = np.array(list(combinations(range(len(numbers)), 2)), dtype=int).reshape(-1, 2)
        pairs = pairs[: len(pairs) * (len(pairs) <= _MOST_PRODUCTS)]
        blocks = main, 2 * x[:, bends] ** 2 - 1, x[:, pairs[:, 0]] * x[:, pairs[:, 1]]
        precisions = np.repeat([_MAIN, _SQUARE, _PRODUCT], [block.shape[1] for block in blocks])
        return np.hstack(blocks), precisions

    def _kernel(self, rows: Array, others: Array | None = None) -> Array:
        """Return the discrepancy's kernel (n, m), or without `others` its diagonal (n, 1)."""
        first = second = (self._points(rows).T / 2).astype(np.float32)[:, :, None]
        if others is not None:
            second = (self._points(others).T / 2).astype(np.float32)[:, None]
        kernel = np.ones((len(rows), second.shape[2]), dtype=np.float32)
        for i in np.flatnonzero(self._size):
            x, y = first[i], second[i]
            if self._space.is_level[i]:
                kernel *= 1 + np.float32(0.5) * (x == y)
            else:
                kernel *= 1 + np.minimum(np.abs(x), np.abs(y)) * (x * y > 0)
        return kernel.astype(float)


def _crowding(spots: Array, others: Array) -> Array:
    """Return each pair's distance to a negative power, and 0 for a row with itself."""
    squares = cdist(spots, others, "sqeuclidean")
    return np.where(squares > 0, squares, np.inf) ** (-_DISTANCE_POWER / 2)
