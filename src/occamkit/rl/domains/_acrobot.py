"""The acrobot."""

import math

import numpy as np

from occamkit._jit import compiled
from occamkit._types import Array, Indices, Mask
from occamkit.rl._simulator import Simulator
from occamkit.rl.domains._cosines import Cosines

_SECONDS = 0.2


class Acrobot(Simulator):
    """Two hanging links, with a motor only between them, that must swing above the bar.

    The state is the two angles, which are 0 when hanging, and their rates. Actions 0, 1 and 2
    hold a torque of -1, 0 and 1 for one Runge-Kutta step of 0.2 s. Angles wrap to ±π, and rates
    are clipped to ±4π and ±9π. Each step pays -1, except the last: the one that lifts the tip
    a link's length above the bar. Each variable starts in U[-0.1, 0.1]. These are the constants
    of Gymnasium's Acrobot-v1, which shows the angles' cosines and sines instead.
    """

    n_actions = 3
    discount = 1.0
    max_steps = 500
    high = np.pi * np.array([1.0, 1.0, 4.0, 9.0])
    low = -high

    def start(self, n: int, rng: np.random.Generator) -> Array:
        return rng.uniform(-0.1, 0.1, (n, 4))

    def step(
        self, states: Array, actions: Indices, rng: np.random.Generator
    ) -> tuple[Array, Array, Mask]:
        torques = np.asarray(actions, dtype=np.float64) - 1
        after = _swing(np.ascontiguousarray(states, dtype=np.float64), torques)
        ended = -np.cos(after[:, 0]) - np.cos(after[:, 0] + after[:, 1]) > 1
        return after, np.where(ended, 0.0, -1.0), ended

    def standard_basis(self) -> Cosines:
        """Return 256 Fourier features."""
        return Cosines(self.low, self.high)


@compiled()
def _accelerations(
    angle1: float, angle2: float, rate1: float, rate2: float, torque: float
) -> tuple[float, float]:
    """For unit masses, lengths and inertias, centres of mass half way along, and g = 9.8."""
    cos2, sin2 = math.cos(angle2), math.sin(angle2)
    d1, d2 = 3.5 + cos2, 1.25 + 0.5 * cos2
    p2 = 4.9 * math.sin(angle1 + angle2)
    p1 = -0.5 * rate2 * (rate2 + 2 * rate1) * sin2 + 14.7 * math.sin(angle1) + p2
    second = (torque + p1 * d2 / d1 - 0.5 * rate1 * rate1 * sin2 - p2) / (1.25 - d2 * d2 / d1)
    return -(d2 * second + p1) / d1, second


@compiled()
def _swing(states: Array, torques: Array) -> Array:
    after = states.copy()
    for i in range(len(states)):
        s, out = states[i], after[i]
        slope = (0.0, 0.0, 0.0, 0.0)
        for ahead, weight in ((0.0, 1 / 6), (0.5, 1 / 3), (0.5, 1 / 3), (1.0, 1 / 6)):
            h = ahead * _SECONDS
            rate1, rate2 = s[2] + h * slope[2], s[3] + h * slope[3]
            first, second = _accelerations(
                s[0] + h * slope[0], s[1] + h * slope[1], rate1, rate2, torques[i]
            )
            slope = (rate1, rate2, first, second)
            for j in range(4):
                out[j] += _SECONDS * weight * slope[j]
        for j, top in enumerate((4 * math.pi, 9 * math.pi)):
            out[j] = (out[j] + math.pi) % (2 * math.pi) - math.pi
            out[j + 2] = min(max(out[j + 2], -top), top)
    return after
