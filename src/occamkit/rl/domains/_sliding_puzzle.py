"""Shortest solutions of the sliding puzzle, by any mixture of A* and RBFS."""

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from occamkit._checks import check_count
from occamkit.errors import InputError
from occamkit.rl.recursive import RecursiveProblem, State, Steps

Tiles: TypeAlias = tuple[int, ...]


class _Node(NamedTuple):
    tiles: Tiles
    g: int  # moves made
    h: int  # a lower bound on the moves left
    parent: "_Node | None"

    def successors(self) -> Iterator["_Node"]:
        """Yield the positions one move on, without undoing the last move."""
        tiles, blank = self.tiles, self.tiles.index(0)
        distances, neighbours = _geometry(len(tiles))
        for cell in neighbours[blank]:
            if self.parent is None or self.parent.tiles[cell]:
                moved, tile = list(tiles), tiles[cell]
                moved[blank], moved[cell] = tile, 0
                h = self.h + distances[tile][blank] - distances[tile][cell]
                yield _Node(tuple(moved), self.g + 1, h, self)

    def moves(self) -> list[int]:
        node, moved = self, []
        while node.parent:
            moved.append(node.parent.tiles[node.tiles.index(0)])
            node = node.parent
        return moved[::-1]


class _Task(NamedTuple):
    """Find a solution through `node` of at most `limit` moves; none has fewer than `floor`.

    The result is the list of moves, or else a new floor above the limit.
    """

    node: _Node
    floor: float
    limit: float


@cache
def _geometry(n_cells: int) -> tuple[list[list[int]], list[list[int]]]:
    cells = np.array(np.divmod(np.arange(n_cells), math.isqrt(n_cells))).T
    distances = np.abs(cells[:, None] - cells).sum(axis=2)
    return distances.tolist(), [np.flatnonzero(row == 1).tolist() for row in distances]


def _a_star(task: _Task) -> tuple[list[int] | float, float]:
    cost = 0

    class Entry(tuple):
        def __lt__(self, other: Any) -> bool:
            nonlocal cost
            cost += 1
            return self[:2] < other[:2]

    root, floor = task.node, math.inf
    queue = [Entry((root.g + root.h, root.h, root))]
    fewest = {root.tiles: root.g}
    while queue:
        node = heapq.heappop(queue)[2]
        if node.h == 0:
            return node.moves(), cost
        cost += 1
        if node.g > fewest[node.tiles]:
            continue
        for child in node.successors():
            cost += 2
            if (f := child.g + child.h) > task.limit:
                floor = min(floor, f)
                continue
            cost += 1
            if child.g < fewest.get(child.tiles, math.inf):
                fewest[child.tiles] = child.g
                heapq.heappush(queue, Entry((f, child.h, child)))
    return floor, cost


def _best_first(task: _Task) -> Steps:
    children = list(task.node.successors())
    floors = [max(child.g + child.h, task.floor) for child in children]
    cost = 2 * len(children)
    while True:
        best, rival = 0, task.limit
        for k in range(1, len(children)):
            if floors[k] < floors[best]:
                best, k = k, best
            rival = min(rival, floors[k])
        cost += 2 * len(children) - 1
        if floors[best] > task.limit or floors[best] == math.inf:
            return floors[best], cost
        result = yield _Task(children[best], floors[best], rival)
        if isinstance(result, list):
            return result, cost
        floors[best] = result


@dataclass(frozen=True)
class SlidingPuzzle(RecursiveProblem):
    """Find a shortest list of tiles to slide, guided by their Manhattan distances.

    An instance lists a square's tiles row by row, with 0 for the gap; the goal is 0, 1, 2, ...
    A task is to search below a node up to a limit on the solution's length. Recursive best-first
    search ("rbfs") hands the most promising child on, limited by its rival; it keeps little, and
    repeats work. A* finishes the task alone, paying for a heap and a table of the positions seen.

    Making a node, comparing two lengths and consulting the table cost 1 each. The state is the
    number of moves away from the goal that the limit leaves room for, up to 4. Random instances
    are `size` x `size`, and up to `max_moves` random moves from the goal.
    """

    size: int = 3
    max_moves: int = 40

    def __post_init__(self) -> None:
        check_count(minimum=2, size=self.size)
        check_count(max_moves=self.max_moves)

    @property
    def algorithms(self) -> Mapping[str, Any]:
        return {"a_star": _a_star, "rbfs": _best_first}

    def sample(self, rng: np.random.Generator) -> Tiles:
        node = _Node(tuple(range(self.size**2)), 0, 0, None)
        for _ in range(rng.integers(1, self.max_moves + 1)):
            options = list(node.successors())
            node = options[rng.integers(len(options))]
        return node.tiles

    def prepare(self, instance: Sequence[int]) -> _Task:
        given, n = np.ravel(instance).tolist(), self.size**2
        if len(given) != n or set(given) != set(range(n)):
            raise InputError(
                f"The tiles are {given}. List each of 0 to {n - 1} once, or change size."
            )
        tiles = tuple(map(int, given))
        distances = _geometry(n)[0]
        # A move swaps two cells and takes the gap one step, so it changes both parities.
        inversions = sum(a > b for k, a in enumerate(tiles) for b in tiles[k:])
        if (inversions + distances[0][tiles.index(0)]) % 2:
            raise InputError(f"No moves solve {given}. Swap two tiles to make it solvable.")
        h = sum(distances[tile][cell] for cell, tile in enumerate(tiles) if tile)
        return _Task(_Node(tiles, 0, h, None), h, math.inf)

    def describe(self, task: _Task) -> State | None:
        node = task.node
        return (int(min(task.limit - node.g - node.h, 8)) // 2,) if node.h else None

    def answer(self, task: _Task) -> list[int]:
        return task.node.moves()
