"""From stated factors and constraints to a table of first runs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from occamkit import _checks
from occamkit._caller import warn
from occamkit._numerals import count as counted
from occamkit._types import Array, Seed
from occamkit.errors import DataWarning, InputError
from occamkit.tables import as_raw_table
from occamkit.workflow._training_data import as_names
from occamkit.workflow.space._constraints import read_constraints
from occamkit.workflow.space._exchange import Exchange
from occamkit.workflow.space._space import Space, distinct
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
    after: Any = None,
    random_state: Seed = 0,
) -> pl.DataFrame:
    """Plan a batch of experiments without a model, and return its runs in random order.

    The runs are spread over all that the factors and constraints allow, and estimate each
    factor's main effect and curvature precisely.

    factors : maps each input's name to the values that it may take: a range `(20, 180)`, a range
        with a step `(20, 180, 5)` or on a log scale `(0.01, 10, "log")`, or a list of numbers or
        levels `["air", "oven"]`. The command's texts, such as `["heat=20:180"]`, work too.
    constraints : one or more linear rules, such as "a + b + c = 100" or "2*a + b <= 300". They
        hold exactly for the rounded values.
    count : the number of runs. By default, 1.5 times the number of coefficients in a model of
        main effects and curvatures, and at least 8.
    target : the names of empty columns to add, for the results.
    after : a table of earlier runs, with a column for each factor. The new runs fill the gaps
        between them, and repeat none. Their results are not used.
    random_state : decides the runs and their order.

    >>> import occamkit as ok
    >>> parts = {"resin": (40, 80), "hardener": (10, 40), "filler": (0, 30)}
    >>> runs = ok.design(parts, "resin + hardener + filler = 100", count=8, target="strength")
    >>> runs.shape, runs.columns
    ((8, 4), ['resin', 'hardener', 'filler', 'strength'])
    >>> runs.sum_horizontal().round(6).unique().to_list()
    [100.0]
    """
    stated, targets = read_factors(factors), list(dict.fromkeys(as_names(target)))
    if not 0 < len(stated) <= _MOST_FACTORS:
        raise InputError(
            f"A design needs 1 to {_MOST_FACTORS} factors, and this has {len(stated)}. Give each "
            "input's name and range, as in --factor heat=20:180."
        )
    if sum(len(factor.levels or ()) for factor in stated) > _MOST_LEVELS:
        raise InputError(
            f"The categories of a design may have at most {_MOST_LEVELS} levels in all. "
            "Split the levels among several designs."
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
    earlier = pool[:0] if after is None else _earlier_runs(space, after)
    untried = distinct(np.vstack([earlier, pool]))[len(earlier) :]
    if not len(untried):
        raise InputError(
            "The earlier runs include every run that the factors allow. Widen a range, use finer "
            "steps, or add levels."
        )
    repeats, rest = divmod(count, len(untried))
    if count > len(untried):
        different = counted(len(untried), "new run" if len(earlier) else "different run")
        warn(f"The factors allow only {different}, so some are repeated.", DataWarning)
    elif count + len(earlier) < needed:
        warn(
            f"With {counted(count + len(earlier), 'run')}, the main effects and curvatures of the "
            f"factors cannot all be estimated. That takes a count of {needed - len(earlier)}.",
            DataWarning,
        )
    rows = np.vstack([*[untried] * repeats, exchange.choose(rest, earlier) if rest else pool[:0]])
    results = [pl.lit(None, pl.Float64).alias(name) for name in targets]
    return space.table(rng.permutation(rows)).with_columns(results)


def _earlier_runs(space: Space, table: Any) -> Array:
    """Return a table's distinct rows that lie within the factors' ranges."""
    rows = space.read(as_raw_table(table))
    low, high = np.array([(factor.low, factor.high) for factor in space.factors]).T
    return distinct(rows[np.all((rows >= low) & (rows <= high), axis=1)])[-_MOST_RUNS:]
