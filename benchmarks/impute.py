"""Filling 30% of the oil flow data's cells, beside scikit-learn's IterativeImputer."""

import warnings
from collections.abc import Iterator

import numpy as np
import polars as pl
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

from benchmarks.harness import DATA, best_time, goal, heading, row
from occamkit.workflow import impute_table


def run() -> Iterator[bool]:
    heading("Imputing the oil flow data, 30% of the measurements hidden")
    if not (path := DATA / "oilflow_train.csv").exists():
        print(f"  skipped: {path} does not exist")
        return
    table = pl.read_csv(path).drop("flow")
    truth = table.to_numpy()
    hidden = np.random.default_rng(0).random(truth.shape) < 0.3
    holed = np.where(hidden, np.nan, truth)

    seconds, result = best_time(lambda: impute_table(pl.DataFrame(holed, table.columns)))
    filled, stds = np.hsplit(result.table.to_numpy(), 2)
    errors = (filled - truth)[hidden]
    coverage = np.mean(np.abs(errors) <= 1.96 * stds[hidden])
    row("occamkit", seconds, f"RMSE {(ours := np.sqrt(np.mean(errors**2))):.4f}")
    print(f"          {result.notes[-1]}")
    with warnings.catch_warnings(action="ignore"):
        seconds, filled = best_time(lambda: IterativeImputer(random_state=0).fit_transform(holed))
    theirs = np.sqrt(np.mean((filled - truth)[hidden] ** 2))
    row("IterativeImputer", seconds, f"RMSE {theirs:.4f}")

    yield goal("RMSE over IterativeImputer's", ours / theirs, at_most=1)
    yield goal("coverage of the 95% intervals", coverage, at_least=0.9, at_most=0.98)
