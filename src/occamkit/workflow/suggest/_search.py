"""Choosing a batch one row at a time, from a table of candidates or from a whole space."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from occamkit._types import Array, Indices, Mask
from occamkit.linear.columns._constraints import MOST_COLUMNS
from occamkit.workflow._hashing import fingerprints
from occamkit.workflow.space import Space
from occamkit.workflow.space._space import distinct
from occamkit.workflow.suggest._acquisition import Acquisition
from occamkit.workflow.suggest._inputs import Inputs

_RESCORED, _MOST_SCORED = 128, 4096
_POOL, _POOL_CELLS, _CHILDREN, _PARENTS, _NEAREST = 1600, 400_000, 96, 8, 4
# In ranges: the sizes of moves as the search closes in, and the least gap within a batch.
_MOVES = (0.25, 0.15, 0.08, 0.04, 0.02, 0.01, 0.004)
_APART = 0.05
# A front may be short, and each row that fills a gap in it adds something.
_APART_ON_A_FRONT = 0.005
# A larger batch is spread out anyway, so finding each row's exact place gains nothing.
_MOST_REFINED = 24


def choose_among(score: Acquisition, rows: Array, same: tuple[int, ...], count: int) -> Indices:
    """Return the places of up to `count` rows that share some inputs, in the order of choice."""
    groups = np.unique(fingerprints(rows[:, list(same)]), return_inverse=True)[1]
    sizes = np.bincount(groups)[groups]
    scores, chosen = np.where(sizes >= min(count, sizes.max()), np.inf, -np.inf), list[int]()
    while len(chosen) < count and scores.max() > -np.inf:
        if chosen:
            score.add(rows[chosen[-1]])
        _rescore(score, rows, scores)
        chosen.append(int(scores.argmax()))
        scores[groups != groups[chosen[0]]] = scores[chosen[-1]] = -np.inf
    return np.array(chosen)


def _rescore(score: Acquisition, rows: Array, scores: Array) -> Indices:
    """Update scores, in place, until the highest is up to date. Return the places of those."""
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > -np.inf)]
    done, size, best = 0, _RESCORED if scores.max() < np.inf else _MOST_SCORED, -np.inf
    while done < len(order) and scores[order[done]] > best:
        some = order[done : done + size]
        scores[some] = score(rows[some])
        done, size = done + len(some), min(2 * size, _MOST_SCORED)
        best = max(best, scores[some].max())
    return order[:done]


class Search:
    """Scores a pool of rows from all over a space, then breeds the best by ever smaller moves."""

    def __init__(self, inputs: Inputs, rng: np.random.Generator, *, repeats: bool) -> None:
        self._inputs, self._rng, self._repeats = inputs, rng, repeats
        self._size = max(min(_POOL, _POOL_CELLS // len(inputs.space.factors)), _CHILDREN)
        self.sample = inputs.space.sample(self._size, rng)

    def choose(self, score: Acquisition, count: int) -> Array:
        """Return `count` rows, or all that are left."""
        space = self._inputs.space
        least_gap = _APART_ON_A_FRONT if score.seeks_front else _APART
        self._apart = min(least_gap, 0.25 / (count + len(space.pending)))
        self._taken, chosen = np.vstack([space.pending, space.failed]), self.sample[:0]
        # Among very many inputs, small moves gain next to nothing.
        is_fine = len(space.factors) <= MOST_COLUMNS and count <= _MOST_REFINED
        pool = self._pool(space, self.sample)
        scores = np.full(len(pool), np.inf)
        while len(pool):
            fresh = _rescore(score, pool, scores)
            bred, theirs = pool[fresh], scores[fresh]
            for size in _MOVES if is_fine else _MOVES[1:3]:
                parents = np.resize(_leaders(space.to_unit(bred), theirs, size), _CHILDREN)
                if len(children := self._open(space.neighbours(bred[parents], size, self._rng))):
                    bred, theirs = np.vstack([bred, children]), np.append(theirs, score(children))
            self._taken = np.vstack([self._taken, row := bred[theirs.argmax()]])
            if len(chosen := np.vstack([chosen, row])) == count:
                break
            score.add(row)
            if space.same and len(chosen) == 1:
                space = space.like(row)
                pool = self._pool(space, space.sample(self._size, self._rng))
                scores = np.full(len(pool), np.inf)
                continue
            # Of the bred rows, only the best stay.
            best = len(fresh) + np.argsort(-theirs[len(fresh) :])[:_RESCORED]
            pool, scores = np.vstack([pool, bred[best]]), np.append(scores, theirs[best])
            kept = ~self._crowds(pool, row[None])
            pool, scores = pool[kept], scores[kept]
        return chosen

    def _pool(self, space: Space, sample: Array) -> Array:
        """Add the observed rows and their surroundings, which a sample of many inputs misses."""
        starts = space.settle(space.observed)
        made = [sample, starts]
        if len(starts) > 1:
            parents = starts[self._rng.integers(len(starts), size=self._size // 4)]
            # Halfway to a near row lie the gaps in a front.
            ranks = self._rng.integers(1, min(len(starts), _NEAREST + 1), len(parents))
            near = KDTree(space.to_unit(starts)).query(space.to_unit(parents), _NEAREST + 1)[1]
            partners = starts[near[np.arange(len(parents)), ranks]]
            made += [space.settle(np.where(space.is_level, parents, (parents + partners) / 2))]
            made += [space.neighbours(parents, _MOVES[2], self._rng)]
        return self._open(np.vstack(made))

    def _open(self, rows: Array) -> Array:
        rows = distinct(rows)
        closed = self._crowds(rows, self._taken)
        return rows[~(closed if self._repeats else closed | self._inputs.is_tried(rows))]

    def _crowds(self, rows: Array, others: Array) -> Mask:
        gaps = cdist(*map(self._inputs.space.to_unit, (rows, others)), "chebyshev")
        return np.any(gaps < self._apart, axis=1)


def _leaders(spots: Array, scores: Array, size: float) -> Indices:
    """Return the best rows that are at least a move apart, the better ones more often."""
    order, leaders = np.argsort(-scores)[: 2 * _RESCORED], list[int]()
    while len(order) and len(leaders) < _PARENTS:
        leaders += [order[0]]
        order = order[np.abs(spots[order] - spots[order[0]]).max(axis=1) > size]
    return np.array(leaders + leaders[:3] + leaders[:1])
