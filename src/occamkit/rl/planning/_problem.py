"""The form in which the planners see a model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from occamkit._types import Array, Indices, Mask
from occamkit.rl.planning import _sweeps
from occamkit.rl.planning._model import EPS, FiniteMDP


@dataclass(frozen=True, eq=False)
class Problem:
    """States with any number of rows each. A policy, called `choice`, is one row a state.

    rows : (n_rows, n_states). A row sums to one, or is empty and ends the process.
    rewards : (n_rows,), and -inf for a row that cannot be chosen.
    first : (n_states + 1,). State s has the rows from first[s] to before first[s + 1].
    rounding : bounds the error of a sum over a row, relative to the sizes of its terms. It
        includes the row's own distance from summing to one.
    reward_error : bounds the error that the rewards already have.
    """

    rows: csr_array
    rewards: Array
    first: Indices
    discount: float
    rounding: float
    reward_error: float = 0.0

    @classmethod
    def of(cls, mdp: FiniteMDP) -> Self:
        first = np.arange(mdp.n_states + 1) * mdp.n_actions
        rounding = rounding_of(mdp.transitions)
        return cls(mdp.transitions, mdp.rewards.ravel(), first, mdp.discount, rounding)

    @property
    def n_states(self) -> int:
        return len(self.first) - 1

    @cached_property
    def owner(self) -> Indices:
        """The state of each row."""
        return np.repeat(np.arange(self.n_states), np.diff(self.first))

    @cached_property
    def ends(self) -> Mask:
        """The rows that end the process."""
        return (np.diff(self.rows.indptr) == 0) & (self.rewards > -np.inf)

    @cached_property
    def can_end(self) -> bool:
        return bool(self.ends.any())

    @cached_property
    def arrays(self) -> tuple[_sweeps.Table, Array, Indices, float]:
        """The leading arguments of the compiled loops."""
        return _sweeps.as_table(self.rows), self.rewards, self.first, self.discount

    def back_up(self, values: Array) -> tuple[Array, Indices]:
        """Apply the Bellman optimality operator, and return the greedy choice too."""
        return Backups(self)(values)

    def advantages(self, values: Array) -> tuple[Array, Array]:
        """Return each row's r + discount P v - v, and a bound on the error in it."""
        gains, sizes = _sweeps.advantages(*self.arrays, values)
        return gains, self.rounding * sizes + self.reward_error

    def best(self, scores: Array) -> tuple[Array, Indices]:
        """Return the highest score among each state's rows, and the first row that has it."""
        return _sweeps.best_rows(scores, self.first)

    def keeping(self, rows: Indices) -> Self:
        """Return the problem with only the given rows, which are sorted."""
        first = np.searchsorted(rows, self.first)
        return replace(self, rows=self.rows[rows], rewards=self.rewards[rows], first=first)

    def paying(self, rewards: Array) -> Self:
        """Return the problem with other rewards, which are taken as exact."""
        return replace(self, rewards=rewards, reward_error=0.0)


class Backups:
    """The Bellman optimality operator, which remembers enough to skip the hopeless rows.

    No row's result grows by more than the discount times the largest growth of any value. Once
    the values settle, that rules out nearly every row but the best.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem, self._rise = problem, 0.0
        self._values, self._ceilings = np.zeros(problem.n_states), problem.rewards.copy()
        # At values of zero only the rewards count, so the table need not be read.
        self._backed, self._choice = problem.best(problem.rewards)

    def __call__(self, values: Array) -> tuple[Array, Indices]:
        """Return the backed-up values and the greedy choice."""
        problem, growth = self._problem, values - self._values
        if growth.any():
            most = max(growth.max(), 0) if problem.can_end else growth.max()
            size = largest(self._backed) + largest(self._values) + largest(values) + abs(self._rise)
            self._rise += problem.discount * float(most) + 4 * problem.rounding * size
            self._values = values.copy()
            self._backed = _sweeps.back_up(
                *problem.arrays, self._values, self._choice, self._ceilings, self._rise
            )
        return self._backed.copy(), self._choice.copy()


def rounding_of(rows: csr_array) -> float:
    """Return `Problem.rounding`: k terms err by k eps / 2, and their sum is within 3k eps / 2."""
    return (2 * int(np.diff(rows.indptr).max()) + 8) * EPS


def largest(values: Array) -> float:
    return float(max(values.max(), -values.min()))
