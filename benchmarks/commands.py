"""Every command that does a job, on a small and a large file, from the start of its process.

SEED=7 draws other tables. `serve` has a suite of its own.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

from benchmarks.harness import goal, heading

_SMALL, _LARGE = 60, 10_000
# In order: later commands read what earlier ones write.
_COMMANDS = {
    "fit": "fit number.csv --target y",
    "fit, a workbook": "fit number.xlsx --target y --out workbook.occam",
    "fit, classes": "fit classes.csv --target y",
    "fit, censored": "fit censored.csv --target y --event seen",
    "fit, counts": "fit counts.csv --target y --task count",
    "fit, proportions": "fit proportions.csv --target y --trials trials",
    "fit, grades": "fit grades.csv --target y --order low,fair,high",
    "fit, groups": "fit groups.csv --target y --groups site",
    "fit, a forecast": "fit series.csv --target y --time day",
    "fit, two targets": "fit two.csv --target y --target z",
    "fit, an equation": "fit number.csv --target y --models linear --out equation.occam",
    "predict": "predict number.occam number.csv --out predicted.csv",
    "predict, censored": "predict censored.occam censored.csv --out predicted.csv",
    "predict, counts": "predict counts.occam counts.csv --out predicted.csv",
    "evaluate": "evaluate number.occam new.csv",
    "describe": "describe number.occam",
    "explain 20 rows": "explain number.occam new.csv --out explained.csv",
    "suggest": "suggest number.occam --goal y=max --count 5",
    "suggest, two goals": "suggest two.occam --goal y=max --goal z=min --count 5",
    "compare": "compare groups.csv --target y --by kind --groups site",
    "embed": "embed number.csv --out map.csv",
    "impute": "impute holes.csv --out filled.csv",
    "solve": "solve transitions.csv --discount 0.95",
    "policy": "policy log.csv --state x0,x1 --action job --reward y --episode site --discount 0.9",
    "design": "design --factor a=0:1 --factor b=20:180:5 --factor c=x,y,z --count {runs}",
}


def _tables(n: int, rng: np.random.Generator) -> dict[str, pl.DataFrame]:
    X, kind, site = rng.normal(size=(n, 8)), rng.integers(3, size=n), np.arange(n) // 10
    latent = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] / 2 + X[:, 3] / 2 + kind / 3
    y = latent + 0.3 * rng.normal(size=n)
    inputs = pl.DataFrame(X.round(3), [f"x{j}" for j in range(8)])
    inputs = inputs.with_columns(kind=np.array(["oak", "ash", "elm"])[kind])
    third, life = y.argsort().argsort() * 3 // n, np.exp(y)
    sites, steps = np.char.add("s", site.astype(str)), np.arange(n)
    columns = {
        "number": {"y": y},
        "two": {"y": y, "z": X[:, 0] - X[:, 4] ** 2 + 0.3 * rng.normal(size=n)},
        "classes": {"y": np.array(["red", "green", "blue"])[third]},
        "grades": {"y": np.array(["low", "fair", "high"])[third]},
        "censored": {"y": life.clip(max=3), "seen": (life < 3).astype(int)},
        "counts": {"y": rng.poisson(2 * np.exp(latent / 2))},
        "proportions": {"y": rng.binomial(20, expit(latent)), "trials": np.full(n, 20)},
        "groups": {"y": y + rng.normal(size=n)[site], "site": sites},
        "log": {"y": y, "site": sites, "job": rng.choice(["run", "mend"], n)},
    }
    tables = {name: inputs.with_columns(**added) for name, added in columns.items()}
    holes = np.where(rng.random(X.shape) < 0.1, np.nan, X @ rng.normal(size=(8, 8)))
    tables["holes"] = pl.DataFrame(holes, nan_to_null=True)
    days = [date(1990, 1, 1) + timedelta(day) for day in range(n)]
    series = np.sin(2 * np.pi * steps / 7) + 0.1 * rng.normal(size=n).cumsum()
    tables["series"] = pl.DataFrame({"day": days, "y": series})
    moves = {
        "state": steps // 4,
        "action": steps // 2 % 2,
        "next_state": rng.integers(n // 4, size=n),
    }
    tables["transitions"] = pl.DataFrame(moves).with_columns(probability=0.5, reward=y)
    return tables


def _time_all(n: int, seed: int) -> dict[str, float]:
    rng, seconds = np.random.default_rng([seed, n]), {}
    with tempfile.TemporaryDirectory() as folder:
        tables = _tables(n, rng) | {"new": _tables(20, rng)["number"]}
        for name, table in tables.items():
            table.write_csv(Path(folder, f"{name}.csv"))
        tables["number"].write_excel(Path(folder, "number.xlsx"))
        for name, line in _COMMANDS.items():
            words = shlex.split(line.format(runs=min(n // 4, 200)))
            start = time.perf_counter()
            done = subprocess.run(
                [sys.executable, "-m", "occamkit", *words], cwd=folder, capture_output=True
            )
            seconds[name] = time.perf_counter() - start
            if done.returncode:
                raise RuntimeError(f"occamkit {line}\n{done.stderr.decode()}")
    return seconds


def run() -> Iterator[bool]:
    heading(f"Seconds for each command, on {_SMALL} and on {_LARGE:,} rows of 9 inputs")
    seed = int(os.environ.get("SEED", "0"))
    small, large = _time_all(_SMALL, seed), _time_all(_LARGE, seed)
    for name in _COMMANDS:
        print(f"  {name:<28}{small[name]:7.1f}{large[name]:7.1f}", flush=True)
    for size, seconds in (("small", small), ("large", large)):
        slowest = max(seconds, key=seconds.__getitem__)
        ratio = seconds[slowest] / seconds["fit"]
        yield goal(f"the slowest on a {size} file ({slowest}), over a plain fit", ratio, at_most=3)
