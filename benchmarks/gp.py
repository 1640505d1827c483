"""Gaussian process regression with an ARD RBF kernel, beside scikit-learn and GPy."""

import warnings
from collections.abc import Iterator

import GPy
import numpy as np
from scipy.linalg import lapack
from sklearn.datasets import make_friedman1
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as peer
from sklearn.preprocessing import scale

from benchmarks.harness import best_time, goal, heading, peak_bytes, row
from occamkit.gp import GPRegressor
from occamkit.inference._gp_evidence import GPEvidence
from occamkit.kernels import RBF

N, D = 2000, 10


def run() -> Iterator[bool]:
    X, y = map(scale, make_friedman1(N, D, noise=1, random_state=0))
    with warnings.catch_warnings():
        # The peers warn that the length scales of irrelevant inputs reach their bounds.
        warnings.filterwarnings("ignore", module="sklearn|GPy|paramz")
        yield from evaluation(X, y)
        yield from fit(X, y)


def evaluation(X: np.ndarray, y: np.ndarray) -> Iterator[bool]:
    heading(f"GP evidence and gradient, n = {N:,}")
    lengths, noise = np.full(D, 2.0), 0.1
    kernel = 1.0 * RBF(lengths)

    covariance = np.asfortranarray(kernel(X) + noise * np.eye(N))
    work = covariance.copy(order="F")

    def invert() -> None:
        factor, _ = lapack.dpotrf(work, lower=True, clean=False, overwrite_a=True)
        lapack.dpotri(factor, lower=True, overwrite_c=True)

    floor, _ = best_time(invert, prepare=lambda: np.copyto(work, covariance))
    row("floor: potrf + potri", floor)

    evidence = GPEvidence(X, y)
    ours, (value, gradient) = best_time(lambda: evidence.value_and_gradient(kernel, noise))
    row("occamkit", ours, f"evidence {value:.6f}")

    theirs = 1.0 * peer.RBF(lengths) + peer.WhiteKernel(noise)
    fixed = GaussianProcessRegressor(theirs, alpha=0, optimizer=None).fit(X, y)
    sklearn_time, (their_value, their_gradient) = best_time(
        lambda: fixed.log_marginal_likelihood(theirs.theta, eval_gradient=True)
    )
    row("scikit-learn", sklearn_time, f"evidence {their_value:.6f}")

    gpy_kernel = GPy.kern.RBF(D, lengthscale=lengths, ARD=True)
    gpy = GPy.models.GPRegression(X, y[:, None], gpy_kernel, noise_var=noise)
    # Setting the parameters, as its optimiser does, empties GPy's caches and evaluates.
    gpy_time, _ = best_time(lambda: setattr(gpy, "optimizer_array", gpy.optimizer_array + 1e-13))
    row("GPy", gpy_time, f"evidence {gpy.log_likelihood():.6f}")

    error = np.abs(gradient / their_gradient - 1).max()
    yield goal("gradient's relative difference from scikit-learn's", error, at_most=1e-8)
    yield goal("time over the floor", ours / floor, at_most=1.6)
    yield goal("speed over scikit-learn", sklearn_time / ours, at_least=5)
    yield goal("speed over GPy", gpy_time / ours, at_least=2.5)


def fit(X: np.ndarray, y: np.ndarray) -> Iterator[bool]:
    heading(f"GP fit, n = {N:,}")
    model = GPRegressor(RBF())
    ours, _ = best_time(lambda: model.fit(X, y))
    row("occamkit", ours, f"evidence {model.log_evidence_:.2f}")

    theirs = GaussianProcessRegressor(1.0 * peer.RBF(np.ones(D)) + peer.WhiteKernel())
    sklearn_time, _ = best_time(lambda: theirs.fit(X, y))
    row("scikit-learn", sklearn_time, f"evidence {theirs.log_marginal_likelihood_value_:.2f}")

    def fit_gpy() -> float:
        gpy = GPy.models.GPRegression(X, y[:, None], GPy.kern.RBF(D, ARD=True))
        gpy.optimize()
        return gpy.log_likelihood()

    gpy_time, gpy_evidence = best_time(fit_gpy)
    row("GPy", gpy_time, f"evidence {gpy_evidence:.2f}")

    shortfall = theirs.log_marginal_likelihood_value_ - model.log_evidence_
    doubles = peak_bytes(lambda: GPRegressor(RBF()).fit(X, y)) / 8
    yield goal("speed over scikit-learn", sklearn_time / ours, at_least=8)
    yield goal("nats of evidence below scikit-learn's", shortfall, at_most=5)
    yield goal("peak memory in n^2 doubles", doubles / N**2, at_most=3)
