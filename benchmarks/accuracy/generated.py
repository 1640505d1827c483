"""Small, wide, noisy and categorical tables, each as pairs of training and test rows."""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl
from sklearn import datasets
from statsmodels import datasets as classics

Generator = Callable[[int, np.random.Generator], dict[str, np.ndarray]]
_TEST_ROWS = 1000


def _named(X: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
    return {f"x{j}": column for j, column in enumerate(X.T)} | {"y": y}


def _friedman(n: int, rng: np.random.Generator, d: int = 10, noise: float = 1) -> dict:
    return _named(*datasets.make_friedman1(n, d, noise=noise, random_state=rng.integers(2**31)))


def _linear(n: int, rng: np.random.Generator, d: int, active: int) -> dict:
    X = rng.normal(size=(n, d))
    return _named(X, X[:, :active].sum(axis=1) / np.sqrt(active) + 0.4 * rng.normal(size=n))


def _uneven_noise(n: int, rng: np.random.Generator) -> dict:
    X = rng.uniform(-2, 2, (n, 4))
    return _named(X, np.sin(2 * X[:, 0]) + X[:, 1] + 0.3 * np.exp(X[:, 2]) * rng.normal(size=n))


def _outliers(n: int, rng: np.random.Generator) -> dict:
    X = rng.uniform(-2, 2, (n, 3))
    noise = np.where(rng.random(n) < 0.06, 5, 0.15) * rng.normal(size=n)
    return _named(X, np.sin(X[:, 0] * X[:, 1]) + X[:, 2] + noise)


def _categories(n: int, rng: np.random.Generator) -> dict:
    lot, site, x = rng.integers(25, size=n), rng.integers(4, size=n), rng.normal(size=n)
    y = np.sin(7.3 * lot) + (site - 1.5) * (1 + 0.4 * x) + x + 0.5 * rng.normal(size=n)
    labels = {"lot": lot, "site": site, "operator": rng.integers(8, size=n)}
    return {name: np.char.add("L", v.astype(str)) for name, v in labels.items()} | {"x": x, "y": y}


def _counts(n: int, rng: np.random.Generator) -> dict:
    X = rng.normal(size=(n, 4))
    return _named(X, 1.0 * rng.poisson(np.exp(1.5 + 0.7 * X[:, 0] - 0.5 * np.abs(X[:, 1]))))


def _steps(n: int, rng: np.random.Generator) -> dict:
    X = rng.uniform(-1, 1, (n, 5))
    y = 2 * (X[:, 0] > 0.2) + (X[:, 1] > 0) * X[:, 2] + 0.2 * rng.normal(size=n)
    return _named(X, y)


GENERATED: dict[str, tuple[int, Generator]] = {
    "line, 20 rows": (20, lambda n, rng: _linear(n, rng, 3, 2)),
    "line, 100 rows": (100, lambda n, rng: _linear(n, rng, 8, 8)),
    "Friedman, 50 rows": (50, _friedman),
    "Friedman, 200 rows": (200, _friedman),
    "Friedman, noisy": (150, lambda n, rng: _friedman(n, rng, noise=5)),
    "Friedman, 60 columns": (100, lambda n, rng: _friedman(n, rng, 60)),
    "sparse, 120 columns": (50, lambda n, rng: _linear(n, rng, 120, 3)),
    "dense, 60 columns": (50, lambda n, rng: _linear(n, rng, 60, 60)),
    "uneven noise": (200, _uneven_noise),
    "outliers": (150, _outliers),
    "categories": (150, _categories),
    "counts": (150, _counts),
    "steps": (200, _steps),
}
# Tables that ship with statsmodels, and their targets.
CLASSICS = {"engel": "foodexp", "grunfeld": "invest", "ccard": "AVGEXP", "statecrime": "murder"}
NAMES = [*GENERATED, *CLASSICS, "diabetes"]


def splits(name: str, n_splits: int) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Yield fresh draws of a generated table, or random thirds of a real one to test on."""
    for seed in range(n_splits):
        rng = np.random.default_rng(seed)
        if name in GENERATED:
            n, generate = GENERATED[name]
            table = pl.DataFrame(generate(n + _TEST_ROWS, rng))
        else:
            table = _real(name)
            table, n = table[rng.permutation(len(table))], 2 * len(table) // 3
        yield table[:n], table[n:]


def _real(name: str) -> pl.DataFrame:
    if name == "diabetes":
        return pl.DataFrame(_named(*datasets.load_diabetes(return_X_y=True, scaled=False)))
    frame = getattr(classics, name).load_pandas().data.rename(columns={CLASSICS[name]: "y"})
    return pl.DataFrame(frame.to_dict("list"))
