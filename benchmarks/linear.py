"""Linear models, beside scikit-learn."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import blas
from sklearn.linear_model import BayesianRidge

from benchmarks.harness import best_time, goal, heading, row
from occamkit.linear import BayesianLinearRegression


def run() -> Iterator[bool]:
    yield from bayesian_regression()


def bayesian_regression() -> Iterator[bool]:
    n, d = 500_000, 100
    heading(f"Bayesian linear regression, {n:,} x {d}")
    rng = np.random.default_rng(0)
    X, truth = rng.normal(size=(n, d)), rng.normal(size=d)
    y = X @ truth + rng.normal(size=n)

    row("floor: dsyrk", best_time(lambda: blas.dsyrk(1.0, X.T))[0])
    ours, model = best_time(lambda: BayesianLinearRegression().fit(X, y))
    row("occamkit", ours, f"largest weight error {np.abs(model.coef_ - truth).max():.6f}")
    theirs, peer = best_time(lambda: BayesianRidge().fit(X, y))
    row("scikit-learn", theirs, f"largest weight error {np.abs(peer.coef_ - truth).max():.6f}")

    yield goal("weights' largest difference", np.abs(model.coef_ - peer.coef_).max(), at_most=1e-5)
    yield goal("speed over scikit-learn", theirs / ours, at_least=10)
