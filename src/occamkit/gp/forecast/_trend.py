"""The trend's kernel terms as states: a level, slopes that feed it, and departures that fade.

The level is a random walk. Each slope and departure is an Ornstein-Uhlenbeck process, whose
kernel is exp(-|t - t'| / memory).
"""

from dataclasses import dataclass

import numpy as np

from occamkit._types import Array


@dataclass(frozen=True)
class Trend:
    """slopes, departures : the memory of each, in steps."""

    slopes: tuple[float, ...]
    departures: tuple[float, ...]

    @property
    def loadings(self) -> Array:
        """What each of the m states adds to the target."""
        return np.repeat([1.0, 0.0, 1.0], [1, len(self.slopes), len(self.departures)])

    def over(self, lengths: Array) -> tuple[Array, Array]:
        """Return the transition (g, m, m) over each length of time, and the shocks (m, g, m, m)
        that each term gives when its variance is 1."""
        m = len(self.loadings)
        A, Q = np.zeros((len(lengths), m, m)), np.zeros((m, len(lengths), m, m))
        A[:, 0, 0], Q[0, :, 0, 0] = 1, lengths
        for i, memory in enumerate((*self.slopes, *self.departures), start=1):
            x = lengths / memory
            lost = -np.expm1(-x)
            A[:, i, i], Q[i, :, i, i] = 1 - lost, lost * (2 - lost)
            if i <= len(self.slopes):
                A[:, 0, i] = memory * lost
                Q[i, :, 0, i] = Q[i, :, i, 0] = memory * lost**2
                # For small x the difference cancels, and its leading term serves.
                cubic = np.where(x < 1e-4, 2 * x**3 / 3, 2 * (x - lost) - lost**2)
                Q[i, :, 0, 0] = memory**2 * cubic
        return A, Q
