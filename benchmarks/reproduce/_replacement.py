"""A replacement problem whose values are known exactly.

A machine earns less as it wears, and breaks down more often. A breakdown is costly and brings a
new machine, or in one setting ends the episode. The staff replace it at random, sooner when worn.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.stats import gamma

from occamkit._types import Array
from occamkit.errors import DataWarning
from occamkit.workflow.policy import TablePolicy

DISCOUNT, WORST, PRICE, BREAKDOWN = 0.9, 8, 14.0, 40.0
ROLES = {"state": "wear", "action": "job", "reward": "profit", "episode": "machine", "time": "week"}
_GROWTH = gamma(3, scale=0.25)

Habit = Callable[[Array], Array]


def usual(wear: Array) -> Array:
    """Return the chance that the staff replace a machine."""
    return 0.08 + 0.025 * wear


def hazard(wear: Array) -> Array:
    return 0.3 * (wear / WORST) ** 2


@dataclass(frozen=True)
class Plant:
    """continuous : wear grows by a gamma amount, or else by 0, 1 or 2. fatal : breakdowns end."""

    continuous: bool = False
    fatal: bool = False

    def log(self, seed: int, machines: int, weeks: int, habit: Habit = usual) -> pl.DataFrame:
        """Simulate new machines. Every log uses the same names and weeks."""
        rng, rows = np.random.default_rng(seed), []
        wear, alive = np.zeros(machines), np.ones(machines, dtype=bool)
        for week in range(weeks):
            renew = rng.random(machines) < habit(wear)
            broke = ~renew & (rng.random(machines) < hazard(wear))
            profit = np.where(renew, -PRICE, 10 - 1.5 * wear - BREAKDOWN * broke)
            profit += rng.normal(size=machines)
            cells = np.arange(machines), np.full(machines, week), wear, renew, profit, broke
            rows.append(np.column_stack(cells)[alive])
            if self.continuous:
                growth = _GROWTH.rvs(machines, random_state=rng)
            else:
                growth = rng.binomial(2, 0.4, machines)
            wear = np.where(renew | broke, 0, np.minimum(wear + growth, WORST))
            alive &= ~(broke & self.fatal)
        names = ["machine", "week", "wear", "job", "profit", "broke"]
        return pl.DataFrame(np.vstack(rows), names, orient="row").with_columns(
            job=pl.when(pl.col("job") > 0).then(pl.lit("replace")).otherwise(pl.lit("run")),
            broke=pl.col("broke") > 0,
        )

    def learn(self, log: pl.DataFrame) -> TablePolicy:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DataWarning)
            return TablePolicy(DISCOUNT).fit(log, **ROLES, terminal="broke" if self.fatal else None)

    def gains(self, policy: TablePolicy) -> tuple[Array, Array]:
        """Return levels of wear and the exact gain from each. Continuous wear is on a grid."""
        wear = np.linspace(0, WORST, 801 if self.continuous else WORST + 1)
        # The chance of wearing to at most each level.
        room = wear[:-1] + wear[1] / 2 - wear[:, None]
        if self.continuous:
            below = _GROWTH.cdf(room)
        else:
            below = np.select([room > 2, room > 1, room > 0], [1, 0.84, 0.36])
        worn, new = np.diff(below, prepend=0, append=1), wear == 0
        risk = hazard(wear)[:, None]
        running = (1 - risk) * worn + (0 if self.fatal else risk * new)

        def values(renew: Array) -> Array:
            moves = renew[:, None] * new + (1 - renew[:, None]) * running
            profit = -renew * PRICE + (1 - renew) * (10 - 1.5 * wear - BREAKDOWN * hazard(wear))
            return np.linalg.solve(np.eye(len(wear)) - DISCOUNT * moves, profit)

        return wear, values(1.0 * (policy.predict({"wear": wear}) == "replace")) - values(
            usual(wear)
        )

    def true_gain(self, policy: TablePolicy) -> float:
        return float(self.gains(policy)[1][0])
