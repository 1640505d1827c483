"""Held-out accuracy over the standard splits of three tables, beside an expert's GP.

The expert's GP is scikit-learn's, set up as a practitioner would: standardised inputs, a
normalised target, and an ARD Matern 5/2 kernel with an amplitude and a noise term.
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as peer
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import describe_machine, finish, goal, heading, row
from occamkit import TableModel, metrics
from occamkit.distributions import Normal, Predictive
from occamkit.gp import GPRegressor

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
TABLES = ("yacht", "energy", "concrete")

Method = Callable[[np.ndarray, np.ndarray, np.ndarray], Predictive]


def expert(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> Predictive:
    scaler = StandardScaler().fit(X)
    kernel = peer.ConstantKernel() * peer.Matern(np.ones(X.shape[1]), nu=2.5) + peer.WhiteKernel()
    with warnings.catch_warnings(action="ignore"):
        model = GaussianProcessRegressor(kernel, normalize_y=True).fit(scaler.transform(X), y)
    return Normal(*model.predict(scaler.transform(new), return_std=True))


def gp(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> Predictive:
    return GPRegressor().fit(X, y).predict_dist(new)


def table_model(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> Predictive:
    def columns(rows: np.ndarray) -> dict[str, np.ndarray]:
        return {f"x{j}": column for j, column in enumerate(rows.T)}

    return TableModel().fit({**columns(X), "y": y}, target="y").predict_dist(columns(new))


def score(label: str, method: Method, name: str) -> tuple[float, float]:
    """Print the means over the splits, and return the RMSE and the log score."""
    table = np.loadtxt(DATA / f"{name}.csv", delimiter=",", skiprows=1)
    splits = np.loadtxt(DATA / "splits" / f"{name}.csv", delimiter=",", skiprows=1, dtype=int)
    results = []
    for split in np.unique(splits[:, 0]):
        rows = splits[splits[:, 0] == split, 1]
        train, test = np.delete(table, rows, axis=0), table[rows]
        start = time.perf_counter()
        dist = method(train[:, :-1], train[:, -1], test[:, :-1])
        seconds = time.perf_counter() - start
        rules = (metrics.rmse, metrics.log_score, metrics.coverage)
        results.append([seconds, *(rule(dist, test[:, -1]) for rule in rules)])
    seconds, rmse, log_score, coverage = np.mean(results, axis=0)
    row(label, seconds, f"RMSE {rmse:.3f}   log score {log_score:.3f}   coverage {coverage:.1%}")
    return rmse, log_score


def run(name: str) -> Iterator[bool]:
    heading(name)
    their_rmse, their_log_score = score("expert's GP", expert, name)
    rmse, log_score = score("GPRegressor()", gp, name)
    score("TableModel()", table_model, name)
    yield goal("GPRegressor's RMSE over the expert's", rmse / their_rmse, at_most=1.03)
    yield goal("its log score less the expert's", log_score - their_log_score, at_least=-0.05)


if __name__ == "__main__":
    if not DATA.is_dir():
        sys.exit(f"{DATA} does not exist. docs/benchmarks.md says what to put there.")
    describe_machine()
    finish([met for name in sys.argv[1:] or TABLES for met in run(name)])
