"""Held-out accuracy over the standard splits of five tables, and on many small ones.

The expert's GP is scikit-learn's, set up as a practitioner would: standardised inputs, a
normalised target, and an ARD Matern 5/2 kernel with an amplitude and a noise term.
"""

import time
import warnings
from collections.abc import Callable, Iterator

import numpy as np
import polars as pl
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as peer
from sklearn.linear_model import BayesianRidge
from sklearn.preprocessing import StandardScaler

from benchmarks.accuracy import generated
from benchmarks.harness import DATA, goal, heading, row
from occamkit import TableModel, metrics
from occamkit.distributions import Normal, Predictive
from occamkit.gp import GPRegressor

# The highest RMSE and the lowest log score that TableModel() may have.
GOALS = {
    "yacht": (0.32, 0.80),
    "energy": (0.38, -0.25),
    "concrete": (4.1, -2.60),
    "power-plant": (3.2, -2.40),
    "kin8nm": (0.073, 1.21),
}
_WITH_PEERS = ("yacht", "energy", "concrete")
_SMALL_SPLITS = 3

Method = Callable[[np.ndarray, np.ndarray, np.ndarray], Predictive]


def expert(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> Predictive:
    scaler = StandardScaler().fit(X)
    kernel = peer.ConstantKernel() * peer.Matern(np.ones(X.shape[1]), nu=2.5) + peer.WhiteKernel()
    with warnings.catch_warnings(action="ignore"):
        model = GaussianProcessRegressor(kernel, normalize_y=True).fit(scaler.transform(X), y)
    return Normal(*model.predict(scaler.transform(new), return_std=True))


def line(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> Predictive:
    scaler = StandardScaler().fit(X)
    model = BayesianRidge().fit(scaler.transform(X), y)
    return Normal(*model.predict(scaler.transform(new), return_std=True))


def ngboost(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> Predictive:
    from ngboost import NGBRegressor

    found = NGBRegressor(verbose=False, random_state=0).fit(X, y).pred_dist(new).params
    return Normal(found["loc"], found["scale"])


def gp(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> Predictive:
    return GPRegressor().fit(X, y).predict_dist(new)


def table_model(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> Predictive:
    def columns(rows: np.ndarray) -> dict[str, np.ndarray]:
        return {f"x{j}": column for j, column in enumerate(rows.T)}

    return TableModel().fit({**columns(X), "y": y}, target="y").predict_dist(columns(new))


def score(label: str, method: Method, name: str) -> tuple[float, float, float]:
    """Print and return the means over the splits of the RMSE, the log score and the coverage."""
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
    row(label, seconds, f"RMSE {rmse:.4g}   log score {log_score:.3f}   coverage {coverage:.1%}")
    return rmse, log_score, coverage


def run_table_model(name: str) -> Iterator[bool]:
    heading(name)
    rmse, log_score, coverage = score("TableModel()", table_model, name)
    yield goal("RMSE", rmse, at_most=GOALS[name][0])
    yield goal("log score", log_score, at_least=GOALS[name][1])
    yield goal("coverage of the 95% interval", coverage, at_least=0.92, at_most=0.98)


def run_peers() -> Iterator[bool]:
    for name in _WITH_PEERS:
        heading(f"{name}: the peers, and GPRegressor alone")
        score("NGBoost", ngboost, name)
        their_rmse, their_log_score, _ = score("expert's GP", expert, name)
        rmse, log_score, _ = score("GPRegressor()", gp, name)
        yield goal("GPRegressor's RMSE over the expert's", rmse / their_rmse, at_most=1.03)
        yield goal("its log score less the expert's", log_score - their_log_score, at_least=-0.05)


def run_small_tables() -> Iterator[bool]:
    heading("Log scores on small tables: linear, expert's GP, TableModel(); its gain and coverage")
    gains = []
    for name in generated.NAMES:
        results = [_small_split(*pair) for pair in generated.splits(name, _SMALL_SPLITS)]
        *theirs, ours, coverage = np.mean(results, axis=0)
        gains.append(ours - max(theirs))
        scores = "".join(f"{value:9.2f}" for value in (*theirs, ours))
        print(f"  {name:<22}{scores}{gains[-1]:+9.2f}{coverage:7.0%}", flush=True)
    yield goal("mean gain over the better peer", float(np.mean(gains)), at_least=0.1)


def _small_split(train: pl.DataFrame, test: pl.DataFrame) -> list[float]:
    X = pl.concat([train, test]).drop("y").to_dummies(pl.selectors.string()).to_numpy()
    n, y = len(train), train["y"].to_numpy()
    dists = [method(1.0 * X[:n], y, 1.0 * X[n:]) for method in (line, expert)]
    dists.append(TableModel().fit(train, "y").predict_dist(test))
    scores = [metrics.log_score(dist, test["y"]) for dist in dists]
    return [*scores, metrics.coverage(dists[-1], test["y"])]
