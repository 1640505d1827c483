"""In simulation: is the error that `fit` claims the error on fresh rows, and do intervals hold?"""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from benchmarks.harness import goal, heading
from occamkit import TableModel

_FRESH_ROWS = 500
# Rows, and how many tables of that size are drawn.
_SIZES = {10: 60, 15: 40, 30: 30, 60: 16, 150: 8, 500: 4}


def _friedman(X: np.ndarray) -> np.ndarray:
    return 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3]


# The columns, and the function beneath noise of size 1.
TABLES: dict[str, tuple[int, Callable[[np.ndarray], np.ndarray]]] = {
    "narrow": (4, _friedman),
    "narrow, linear": (3, lambda X: 6 * X[:, 0] - 3 * X[:, 1]),
    "wide": (40, lambda X: 6 * X[:, 0] + 3 * np.sin(5 * X[:, 1]) + X[:, 2:10].sum(axis=1)),
    "pure noise": (4, lambda X: 0 * X[:, 0]),
    "pure noise, wide": (40, lambda X: 0 * X[:, 0]),
}
# Each is fitted from 0 to 1, and asked about 1 to 2.
CURVES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "line": lambda x: 2 * x - 1,
    "square": lambda x: x**2,
    "cube": lambda x: (x - 0.3) ** 3,
    "root": np.sqrt,
    "logarithm": lambda x: np.log(x + 0.1),
    "growth": lambda x: np.exp(2 * x),
    "decay": lambda x: np.exp(-3 * x),
    "saturation": lambda x: x / (x + 0.3),
    "logistic": lambda x: 1 / (1 + np.exp(6 - 6 * x)),
    "slow wave": lambda x: np.sin(1.5 * x),
    "wave": lambda x: np.sin(7 * x),
    "peak": lambda x: np.exp(-4 * (x - 1) ** 2),
}


def _claim(name: str, n: int, seed: int) -> tuple[float, float, float, bool]:
    """Return the claimed RMSE, that on fresh rows, the coverage there, and any claim of skill."""
    (d, truth), rng = TABLES[name], np.random.default_rng([n, seed])
    X = rng.uniform(size=(n + _FRESH_ROWS, d))
    table = pl.DataFrame(X).with_columns(y=truth(X) + rng.normal(size=len(X)))
    model = TableModel(n_jobs=1).fit(table[:n], "y")
    fresh, skill = model.evaluate(table[n:]), model.describe()["beats_guessing"]
    return model.evaluation_["rmse"], fresh["rmse"], fresh["coverage"], skill


def run_claims() -> Iterator[bool]:
    heading(f"Claimed over fresh RMSE, and coverage, at {', '.join(map(str, _SIZES))} rows")
    false_claims = []
    for name in TABLES:
        found = [
            np.array([_claim(name, n, s) for s in range(count)]) for n, count in _SIZES.items()
        ]
        ratios = [each[:, 0].mean() / each[:, 1].mean() for each in found]
        cells = (
            f"{r:5.2f} {each[:, 2].mean():4.0%}" for r, each in zip(ratios, found, strict=True)
        )
        print(f"  {name:<18}{'  '.join(cells)}", flush=True)
        yield goal(f"{name}, mean", float(np.mean(ratios)), at_least=0.95, at_most=1.05)
        if "noise" in name:
            false_claims += [skill for each in found for skill in each[:, 3]]
    yield goal("share of noise tables with a claim of skill", np.mean(false_claims), at_most=0.05)


def run_extrapolation() -> Iterator[bool]:
    heading("Coverage of the 95% interval, up to twice the training range")
    shares, rng = [], np.random.default_rng(0)
    for name, curve in CURVES.items():
        own = []
        for n, noise in ((20, 0.1), (60, 0.02), (200, 0.05)):
            x = np.append(rng.uniform(0, 1, n), rng.uniform(1, 2, _FRESH_ROWS))
            y = curve(x) + noise * curve(x[:n]).std() * rng.normal(size=len(x))
            table = pl.DataFrame({"x": x, "other": rng.normal(size=len(x)), "y": y})
            own.append(TableModel(n_jobs=1).fit(table[:n], "y").evaluate(table[n:])["coverage"])
        print(f"  {name:<18}{'  '.join(f'{share:4.0%}' for share in own)}", flush=True)
        shares += own
    yield goal("coverage beyond the range", float(np.mean(shares)), at_least=0.9)
