"""The mountain car."""

import numpy as np

from occamkit._types import Array, Indices, Mask
from occamkit.rl._simulator import Simulator
from occamkit.rl.domains._cosines import Cosines

_WALL, _GOAL, _EDGE, _TOP_SPEED = -1.2, 0.5, 0.6, 0.07


class MountainCar(Simulator):
    """A car too weak to climb out of a valley, unless it first backs up the other side.

    The state is (x, v), and actions 0, 1 and 2 push with a = -1, 0 and 1:

        v <- clip(v + 0.001 a - 0.0025 cos 3x, ±0.07),  x <- clip(x + v, -1.2, 0.6)

    The wall at -1.2 stops the car. Each step pays -1, and x >= 0.5 ends the episode. The car
    starts at rest, in U[-0.6, -0.4]. These are the constants of Gymnasium's MountainCar-v0.
    """

    n_actions = 3
    discount = 0.99
    max_steps = 200
    low = np.array([_WALL, -_TOP_SPEED])
    high = np.array([_GOAL, _TOP_SPEED])

    def start(self, n: int, rng: np.random.Generator) -> Array:
        return np.column_stack([rng.uniform(-0.6, -0.4, n), np.zeros(n)])

    def step(
        self, states: Array, actions: Indices, rng: np.random.Generator
    ) -> tuple[Array, Array, Mask]:
        x, v = states.T
        v = v + (0.001 * (actions - 1) - 0.0025 * np.cos(3 * x))
        v = np.minimum(np.maximum(v, -_TOP_SPEED), _TOP_SPEED)
        x = np.minimum(np.maximum(x + v, _WALL), _EDGE)
        v[(x == _WALL) & (v < 0)] = 0
        return np.array([x, v]).T, np.full(len(x), -1.0), (x >= _GOAL) & (v >= 0)

    def standard_basis(self) -> Cosines:
        """Return 16 Fourier features."""
        return Cosines(self.low, self.high)
