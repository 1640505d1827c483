"""Probabilistic PCA with missing cells, beside ppca-rs and ppca-py."""

from collections.abc import Iterator

import numpy as np
import ppca
import ppca_rs
from scipy.linalg import cho_factor, cho_solve

from benchmarks.harness import best_time, goal, heading, row
from occamkit.latent import ProbabilisticPCA

N, D, Q, MISSING = 10_000, 100, 10, 0.2


def log_likelihood(X: np.ndarray, mean: np.ndarray, loadings: np.ndarray, noise: float) -> float:
    """Return the mean log density of the observed cells, by one dense formula for every fit."""
    cov = loadings @ loadings.T + noise * np.eye(D)
    total = 0.0
    for deviation in X - np.ravel(mean):
        seen = ~np.isnan(deviation)
        factor = cho_factor(cov[np.ix_(seen, seen)])
        total -= deviation[seen] @ cho_solve(factor, deviation[seen]) / 2
        total -= np.log(np.diag(factor[0])).sum() + seen.sum() * np.log(2 * np.pi) / 2
    return total / len(X)


def run() -> Iterator[bool]:
    heading(f"PPCA, {N:,} x {D}, {Q} components, {MISSING:.0%} missing")
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, Q)) @ rng.normal(size=(Q, D)) + rng.normal(size=(N, D))
    X[rng.random(X.shape) < MISSING] = np.nan

    ours, model = best_time(lambda: ProbabilisticPCA(Q).fit(X))
    our_score = log_likelihood(X, model.mean_, model.loadings_, model.noise_variance_)
    row("occamkit", ours, f"log likelihood {our_score:.6f} a row")

    # ppca-rs has no stopping rule. Ten iterations, as in its manual, leave it short of the maximum.
    rs_time, rs = best_time(
        lambda: ppca_rs.PPCATrainer(ppca_rs.Dataset(X)).train(state_size=Q, n_iters=10, quiet=True)
    )
    rs_score = log_likelihood(X, rs.mean, rs.transform, rs.isotropic_noise**2)
    row("ppca-rs, 10 iterations", rs_time, f"log likelihood {rs_score:.6f} a row")

    py_time, py = best_time(lambda: ppca.PPCA(Q, random_state=0).fit(X))
    fitted = py.get_params()
    py_score = log_likelihood(X, fitted["mean"], fitted["components"].T, fitted["noise_variance"])
    row("ppca-py", py_time, f"log likelihood {py_score:.6f} a row")

    yield goal("speed over the faster peer", min(rs_time, py_time) / ours, at_least=5)
    yield goal("nats a row above the better peer", our_score - max(rs_score, py_score), at_least=0)
