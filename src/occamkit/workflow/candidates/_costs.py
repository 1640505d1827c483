"""Rough costs of one fit, by the size of its table. They plan the work and promise nothing."""

from collections.abc import Callable
from typing import NamedTuple


class Cost(NamedTuple):
    """Seconds of one core, and the most float64 values held at once."""

    seconds: float
    values: float


# Takes the numbers of rows and of encoded columns.
Estimate = Callable[[int, int], Cost]


def linear(n: int, d: int, *, passes: float = 1) -> Cost:
    return Cost(passes * (0.004 + n * d * (2e-8 + 1e-10 * min(n, d))), 3 * n * d)


def features(n: int, d: int, *, width: int, passes: float) -> Cost:
    """Return the cost of a linear model on features that are made from the columns."""
    return linear(n, width, passes=passes)


def exact_gp(n: int, d: int, *, tuning_rows: int, steps: float) -> Cost:
    def step(rows: int) -> float:
        return 5e-4 + rows**2 * (2.5e-8 + 1e-10 * d) + 2e-11 * rows**3

    tuned = min(n, tuning_rows)
    return Cost(steps * step(tuned) + 0.5 * step(n), max(n**2, 5 * tuned**2))


def sparse_gp(n: int, d: int, *, inducing: int, tuning_rows: int) -> Cost:
    each_row = inducing * (1e-8 + 5e-11 * inducing)
    return Cost(each_row * (n + 150 * min(n, tuning_rows)), 2 * n * d + 8 * tuning_rows * inducing)


def network(n: int, d: int) -> Cost:
    return Cost(30 * (n / 1e6) ** 0.35, 2 * n * d)
