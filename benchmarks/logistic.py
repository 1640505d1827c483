"""Logistic regression, beside scikit-learn."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import log_expit
from sklearn import linear_model

from benchmarks.harness import best_time, goal, heading, row
from occamkit.linear import BayesianLogisticRegression, LogisticRegression


def run() -> Iterator[bool]:
    yield from many_rows()
    sparse_and_wide()


def objective(model: Any, X: Any, y: np.ndarray) -> float:
    """Return the log loss plus |coef|^2 / 2, which both sides minimise."""
    margins = (2.0 * y - 1) * model.decision_function(X)
    return float(np.sum(model.coef_**2) / 2 - log_expit(margins).sum())


def timed(name: str, model: Any, X: Any, y: np.ndarray) -> tuple[float, float]:
    seconds, _ = best_time(lambda: model.fit(X, y))
    reached = objective(model, X, y)
    row(name, seconds, f"objective {reached:.6f}")
    return seconds, reached


def many_rows() -> Iterator[bool]:
    n, d = 200_000, 100
    rng = np.random.default_rng(0)
    X, truth, noise = rng.normal(size=(n, d)), rng.normal(size=d), rng.logistic(size=n)
    # The strength of the signal sets the conditioning, and so the number of L-BFGS steps.
    for name, size in (("strong", 1.0), ("weak", d**-0.5)):
        heading(f"Logistic regression, {n:,} x {d}, {name} signal")
        y = X @ (size * truth) + noise > 0
        ours, reached = timed("occamkit", LogisticRegression(), X, y)
        rough, _ = timed("scikit-learn", linear_model.LogisticRegression(), X, y)
        # Its default stops some hundredths of a nat short of the optimum.
        theirs, peer = timed(
            "scikit-learn, tol=1e-8", linear_model.LogisticRegression(tol=1e-8), X, y
        )
        row("occamkit, Bayesian", best_time(partial(BayesianLogisticRegression().fit, X, y))[0])
        print(f"          time over scikit-learn's default: {ours / rough:.4g}")
        yield goal("objective above scikit-learn's", reached - peer, at_most=1e-6)
        yield goal("time over scikit-learn's at equal accuracy", ours / theirs, at_most=1.2)


def sparse_and_wide() -> None:
    n, d, per_row = 20_000, 50_000, 40
    heading(f"Logistic regression, sparse, {n:,} x {d:,}")
    rng = np.random.default_rng(0)
    # Columns as unevenly used as the words of a text.
    columns = (d ** rng.uniform(size=n * per_row)).astype(np.int32) - 1
    rows = np.arange(n, dtype=np.int32).repeat(per_row)
    X = sparse.csr_array((np.full(n * per_row, per_row**-0.5), (rows, columns)), shape=(n, d))
    scores = X @ rng.normal(scale=3, size=d)
    y = scores - scores.mean() + rng.logistic(size=n) > 0
    timed("occamkit", LogisticRegression(), X, y)
    timed("scikit-learn", linear_model.LogisticRegression(), X, y)
    tight = linear_model.LogisticRegression(tol=1e-9, max_iter=5000)
    timed("scikit-learn, tol=1e-9", tight, X, y)
