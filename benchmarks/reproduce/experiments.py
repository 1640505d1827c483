"""Choosing experiments with `suggest`, against choosing them at random."""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

import occamkit as ok
from benchmarks.harness import DATA, goal, heading

SEEDS, BLEND_SEEDS = 20, 20
BATCH, FIRST_ROWS, EVALUATIONS = 5, 10, 60
KNOWN, STRONGEST = 20, 10
TARGET, LIMIT, SPLITS = "strength_mpa", 35, 2

Function = Callable[[np.ndarray], np.ndarray]

_HARTMANN_HEIGHTS = np.array([1, 1.2, 3, 3.2])
_HARTMANN_RATES = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
_HARTMANN_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def branin(unit: np.ndarray) -> np.ndarray:
    x, y = 15 * unit[:, 0] - 5, 15 * unit[:, 1]
    valley = y - 5.1 / (4 * np.pi**2) * x**2 + 5 / np.pi * x - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x) + 10


def hartmann(unit: np.ndarray) -> np.ndarray:
    distances = np.sum(_HARTMANN_RATES * (unit[:, None] - _HARTMANN_CENTRES) ** 2, axis=2)
    return -np.exp(-distances) @ _HARTMANN_HEIGHTS


# Each function on the unit cube, with its dimension and its minimum.
FUNCTIONS = {"Branin": (branin, 2, 0.397887), "Hartmann-6": (hartmann, 6, -3.32237)}


def least_found(function: Function, d: int, seed: int, models: str | None) -> float:
    X = np.random.default_rng(seed).random((FIRST_ROWS, d))
    names = [f"x{i}" for i in range(d)]
    while len(X) < EVALUATIONS:
        table = pl.DataFrame(X, schema=names).with_columns(y=function(X))
        model = ok.TableModel(models=models, random_state=seed, n_jobs=1).fit(table, "y")
        batch = model.suggest(minimize=True, count=BATCH, random_state=seed)
        X = np.vstack([X, batch.select(names).to_numpy()])
    return function(X).min()


def least_at_random(function: Function, d: int) -> float:
    """Return the median over so many searches that it does not depend on their seeds."""
    values = function(np.random.default_rng(0).random((2000 * EVALUATIONS, d)))
    return np.median(values.reshape(-1, EVALUATIONS).min(axis=1))


def trials_to_a_strong_mix(concrete: pl.DataFrame, seed: int, models: str | None) -> int:
    """Start from rows that are not among the strongest. A batch counts in full."""
    strongest = set(np.argsort(concrete[TARGET].to_numpy())[-STRONGEST:].tolist())
    others = [row for row in range(concrete.height) if row not in strongest]
    known = np.random.default_rng(seed).choice(others, KNOWN, replace=False).tolist()
    candidates = concrete.drop(TARGET).with_row_index("row")
    while strongest.isdisjoint(known):
        model = ok.TableModel(models=models, random_state=seed, n_jobs=1)
        model.fit(concrete[known], TARGET)
        untried = candidates.filter(~pl.col("row").is_in(known))
        batch = model.suggest(maximize=True, count=BATCH, candidates=untried, random_state=seed)
        known += batch["row"].to_list()
    return len(known) - KNOWN


def sure_rows_that_pass(concrete: pl.DataFrame, split: int) -> np.ndarray:
    """Return whether each held-out row that was given at least 95% does exceed the limit."""
    splits = np.loadtxt(DATA / "splits" / "concrete.csv", delimiter=",", skiprows=1, dtype=int)
    held_out = np.isin(np.arange(concrete.height), splits[splits[:, 0] == split, 1])
    model = ok.TableModel().fit(concrete.filter(~held_out), TARGET)
    test = concrete.filter(held_out)
    sure = model.predict_table(test, above=LIMIT)["p_above"] >= 0.95
    return test.filter(sure)[TARGET].to_numpy() > LIMIT


def run() -> Iterator[bool]:
    heading(
        f"Regret after {EVALUATIONS} evaluations: {FIRST_ROWS} at random, then batches of {BATCH}; "
        f'models="gp", {SEEDS} seeds'
    )
    for name, (function, d, least) in FUNCTIONS.items():
        regrets = np.array([least_found(function, d, seed, "gp") for seed in range(SEEDS)]) - least
        low, median, high = np.quantile(regrets, [0.25, 0.5, 0.75])
        random = least_at_random(function, d) - least
        print(
            f"  {name}: median {median:.3g} (quartiles {low:.3g}, {high:.3g}); random {random:.3g}"
        )
        blend = [least_found(function, d, seed, None) - least for seed in range(BLEND_SEEDS)]
        print(f"  {name}, default models: {', '.join(f'{regret:.3g}' for regret in blend)}")
        yield goal(f"{name}, regret over random search's", median / random, at_most=1 / 3)

    heading(
        f"Concrete: trials from {KNOWN} known rows to one of the {STRONGEST} strongest, in batches "
        f'of {BATCH}; models="gp", {SEEDS} seeds'
    )
    concrete = ok.read_table(DATA / "concrete.csv")
    trials = [trials_to_a_strong_mix(concrete, seed, "gp") for seed in range(SEEDS)]
    # The first of k marked rows among n shuffled ones is expected at (n + 1) / (k + 1).
    random = (concrete.height - KNOWN + 1) / (STRONGEST + 1)
    print(f"  mean {np.mean(trials):.1f}, at most {max(trials)}; random picking {random:.1f}")
    blend = [trials_to_a_strong_mix(concrete, seed, None) for seed in range(BLEND_SEEDS)]
    print(f"  default models: {', '.join(map(str, blend))}")
    yield goal("trials over random picking's", np.mean(trials) / random, at_most=0.5)

    heading(f"Concrete: held-out rows given 95% or more of exceeding {LIMIT} MPa; {SPLITS} splits")
    passed = np.concatenate([sure_rows_that_pass(concrete, split) for split in range(SPLITS)])
    print(f"  {passed.sum()} of {len(passed)} do, with the default models")
    yield goal("share that exceed it", passed.mean(), at_least=0.93)
