"""Linear models, beside scikit-learn."""

import json
import subprocess
import sys
from collections.abc import Iterator

import numpy as np
from scipy.linalg import blas
from sklearn import linear_model

from benchmarks.harness import best_time, goal, heading, row
from occamkit.linear import ARDRegression, BayesianLinearRegression, Lasso

# A process of its own, so that its peak memory is that of the stream alone.
_STREAM = """
import json, sys, time
import numpy as np
from benchmarks.harness import peak_resident
from occamkit.linear import LeastSquares

rng, truth, model, seconds = np.random.default_rng(0), np.linspace(-1, 1, 50), LeastSquares(), 0
for _ in range(int(sys.argv[1]) // 100_000):
    X = rng.standard_normal((100_000, 50))
    y = np.einsum("ij,j->i", X, truth) + rng.standard_normal(len(X))
    start = time.perf_counter()
    model.partial_fit(X, y)
    seconds += time.perf_counter() - start
peak = peak_resident()
print(json.dumps([seconds, peak, np.abs((model.coef_ - truth) / model.coef_std_).max()]))
"""


def run() -> Iterator[bool]:
    yield from bayesian_regression()
    # scikit-learn's time grows with the columns that it keeps, so both ends are measured.
    yield from ard_regression(every=1)
    yield from ard_regression(every=10)
    yield from lasso()
    yield from streaming()


def bayesian_regression() -> Iterator[bool]:
    n, d = 500_000, 100
    heading(f"Bayesian linear regression, {n:,} x {d}")
    rng = np.random.default_rng(0)
    X, truth = rng.normal(size=(n, d)), rng.normal(size=d)
    y = X @ truth + rng.normal(size=n)

    row("floor: dsyrk", best_time(lambda: blas.dsyrk(1.0, X.T))[0])
    ours, model = best_time(lambda: BayesianLinearRegression().fit(X, y))
    row("occamkit", ours, f"largest weight error {np.abs(model.coef_ - truth).max():.6f}")
    theirs, peer = best_time(lambda: linear_model.BayesianRidge().fit(X, y))
    row("scikit-learn", theirs, f"largest weight error {np.abs(peer.coef_ - truth).max():.6f}")

    yield goal("weights' largest difference", np.abs(model.coef_ - peer.coef_).max(), at_most=1e-5)
    yield goal("speed over scikit-learn", theirs / ours, at_least=10)


def linear_problem(n: int, d: int, every: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return Gaussian X, y and the true weights, of which one in `every` is not zero."""
    rng = np.random.default_rng(0)
    X, truth = rng.normal(size=(n, d)), rng.normal(size=d) * (np.arange(d) % every == 0)
    return X, X @ truth + rng.normal(size=n), truth


def ard_regression(every: int) -> Iterator[bool]:
    n, d = 20_000, 300
    heading(f"ARD regression, {n:,} x {d}, {d // every} columns relevant")
    X, y, truth = linear_problem(n, d, every)

    def error(coef: np.ndarray) -> float:
        # With unit inputs and noise, this is the expected RMSE on new rows.
        return float(np.sqrt(1 + np.sum((coef - truth) ** 2)))

    row("floor: dsyrk", best_time(lambda: blas.dsyrk(1.0, X.T))[0])
    ours, model = best_time(lambda: ARDRegression().fit(X, y))
    row("occamkit", ours, f"RMSE on new rows {error(model.coef_):.5f}")
    theirs, peer = best_time(lambda: linear_model.ARDRegression().fit(X, y))
    row("scikit-learn", theirs, f"RMSE on new rows {error(peer.coef_):.5f}")

    yield goal("RMSE over scikit-learn's", error(model.coef_) / error(peer.coef_), at_most=1.005)
    if every == 1:
        yield goal("speed over scikit-learn", theirs / ours, at_least=8)
    else:
        # The peer prunes early here, and an eighth of its time is little more than the floor.
        print(f"          speed over scikit-learn: {theirs / ours:.4g} (no goal)")


def lasso() -> Iterator[bool]:
    n, d, alpha = 20_000, 1_000, 0.05
    heading(f"Lasso, {n:,} x {d:,}, alpha {alpha}")
    X, y, _ = linear_problem(n, d, every=10)

    def objective(model: Lasso) -> float:
        return np.mean((y - model.predict(X)) ** 2) / 2 + alpha * np.abs(model.coef_).sum()

    ours, model = best_time(lambda: Lasso(alpha).fit(X, y))
    row("occamkit", ours, f"objective {objective(model):.10f}")
    theirs, peer = best_time(lambda: linear_model.Lasso(alpha).fit(X, y))
    row("scikit-learn", theirs, f"objective {objective(peer):.10f}")

    yield goal("objective less scikit-learn's", objective(model) - objective(peer), at_most=1e-12)
    yield goal("time over scikit-learn", ours / theirs, at_most=1.2)


def streaming() -> Iterator[bool]:
    heading("Least squares by partial_fit, 50 columns, chunks of 100,000 rows")
    times = []
    for n in (1_000_000, 10_000_000):
        output = subprocess.check_output([sys.executable, "-c", _STREAM, str(n)])
        seconds, peak, error = json.loads(output)
        row(f"{n:,} rows", seconds, f"peak {peak / 1e9:.2f} GB")
        times.append(seconds)

    yield goal("largest weight error, in standard errors", error, at_most=4)
    yield goal("peak memory, GB", peak / 1e9, at_most=1)
    yield goal("time for ten times the rows", times[1] / times[0], at_most=13)
