"""From stated factors and constraints to a table of first runs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from occamkit import _checks
from occamkit._caller import warn
from occamkit._numerals import count as counted
from occamkit._types import Seed
from occamkit.errors import DataWarning, InputError
from occamkit.workflow._training_data import as_names
from occamkit.workflow.space._constraints import read_constraints
from occamkit.workflow.space._exchange import Exchange
from occamkit.workflow.space._space import Space
from occamkit.workflow.space._stated import read_factors

_POOL = 4000
_MOST_RUNS, _MOST_FACTORS, _MOST_LEVELS = 500, 100, 500
_LEAST_RUNS, _SPARE_RUNS = 8, 3


def design(
    factors: Mapping[str, Any] | Sequence[str],
    constraints: str | Sequence[str] | None = None,
    count: int | None = None,
    *,
    target: str | Sequence[str] | None = None,
    random_state: Seed = 0,
) -> pl.DataFrame:
    """Return a first batch of experiments, in random order.

    The runs fill the space, and estimate each factor's effect and curvature well.

    factors : by name, a range `(20, 180)`, one with a step `(20, 180, 5)` or on a log scale
        `(0.01, 10, "log")`, or a list of values `["air", "oven"]`.
    constraints : linear, such as "a + b + c = 100" or "2*a + b <= 300". They hold exactly.
    count : by default, half as many again as there are effects and curvatures to estimate.
    target : the names of empty columns to add, for the results.
    """
    stated, targets = read_factors(factors), list(dict.fromkeys(as_names(target)))
    if not 0 < len(stated) <= _MOST_FACTORS:
        raise InputError(
            f"A design needs 1 to {_MOST_FACTORS} factors, such as heat=20:180, not {len(stated)}."
        )
    if sum(len(factor.levels or ()) for factor in stated) > _MOST_LEVELS:
        raise InputError(
            f"A design has at most {_MOST_LEVELS} levels in all. Screen them in parts."
        )
    for name in targets:
        if name.casefold() in (factor.name.casefold() for factor in stated):
            raise InputError(f"{name} cannot be both a factor and a result. Rename one.")
    if count is not None:
        _checks.check_count(count=count)
        if count > _MOST_RUNS:
            raise InputError(f"A design holds at most {_MOST_RUNS} runs, not {count:,}.")
    rng = _checks.check_random_state(random_state)

    space = Space.of(stated, read_constraints(constraints, stated)).checked()
    pool = space.sample(_POOL, rng)
    exchange = Exchange(space, pool, rng)
    needed = exchange.n_coefficients
    count = count or min(max(needed + max(needed // 2, _SPARE_RUNS), _LEAST_RUNS), _MOST_RUNS)
    repeats, rest = divmod(count, len(pool))
    if count > len(pool):
        _warn(f"The factors allow only {counted(len(pool), 'different run')}, so some repeat.")
    elif count < needed:
        _warn(
            f"With {counted(count, 'run')}, not every factor's effect and curvature can be told "
            f"apart. That takes a count of {needed}."
        )
    rows = np.vstack([*[pool] * repeats, exchange.choose(rest) if rest else pool[:0]])
    results = [pl.lit(None, pl.Float64).alias(name) for name in targets]
    return space.table(rng.permutation(rows)).with_columns(results)


def _warn(message: str) -> None:
    warn(message, DataWarning)
