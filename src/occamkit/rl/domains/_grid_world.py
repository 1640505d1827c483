"""The grid world."""

from collections.abc import Collection, Mapping

import numpy as np
from scipy.sparse import coo_array

from occamkit._checks import check_count, check_non_negative
from occamkit.errors import InputError
from occamkit.rl.planning import FiniteMDP, MDPSimulator

Cell = tuple[int, int]


class GridWorld(MDPSimulator):
    """A walk on a slippery grid. The defaults give the classic 4 × 3 world.

    States: the cells (x, y) that are not `walls`, counted from (1, 1) at the bottom left, row
    by row. `cells[state]` is a state's cell, and `index[cell]` a cell's state.
    Actions: up, right, down and left. A move goes to each side with probability `slip`, and
    one into a wall or off the grid stays.
    Reward: `step_reward` on each step, except that a cell of `exits` pays its own reward on one
    last step, which ends the episode. The default exits pay +1 at the top right and -1 below it.
    """

    moves = ((0, 1), (1, 0), (0, -1), (-1, 0))

    def __init__(
        self,
        width: int = 4,
        height: int = 3,
        *,
        walls: Collection[Cell] = ((2, 2),),
        exits: Mapping[Cell, float] | None = None,
        start: Cell = (1, 1),
        step_reward: float = -0.04,
        slip: float = 0.1,
        discount: float = 1.0,
    ) -> None:
        check_count(width=width, height=height)
        check_non_negative(slip=slip)
        if slip > 0.5:
            raise InputError(
                f"slip must be at most 0.5, since a move can slip to either side, not {slip!r}."
            )
        self.width, self.height, blocked = width, height, set(walls)
        self.exits = {(width, height): 1.0, (width, height - 1): -1.0} if exits is None else exits
        grid = ((x, y) for y in range(1, height + 1) for x in range(1, width + 1))
        self.cells = [cell for cell in grid if cell not in blocked]
        self.index = {cell: state for state, cell in enumerate(self.cells)}
        for cell in (start, *self.exits):
            if cell not in self.index:
                raise InputError(f"The cell {cell} is a wall or off the grid. Choose an open one.")
        terminal = [self.index[cell] for cell in self.exits]
        rewards = np.full(len(self.cells), step_reward, dtype=np.float64)
        rewards[terminal] = list(self.exits.values())
        mdp = FiniteMDP(
            self._transitions(slip),
            rewards,
            discount,
            terminal=np.isin(np.arange(len(rewards)), terminal),
            state_names=self.cells,
            action_names=("up", "right", "down", "left"),
        )
        super().__init__(mdp, self.index[start], max_steps=20 * (width + height))

    def _transitions(self, slip: float) -> coo_array:
        n = len(self.cells)
        reached = np.array(
            [
                [self.index.get((x + dx, y + dy), state) for dx, dy in self.moves]
                for state, (x, y) in enumerate(self.cells)
            ]
        )
        # Each action goes straight on, or a quarter turn either way.
        outcomes = reached[:, [[0, 1, 3], [1, 2, 0], [2, 3, 1], [3, 0, 2]]].ravel()
        chances = np.tile([1 - 2 * slip, slip, slip], 4 * n)
        return coo_array((chances, (np.arange(4 * n).repeat(3), outcomes)), shape=(4 * n, n))
