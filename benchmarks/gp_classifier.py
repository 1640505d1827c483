"""Gaussian process classification by Laplace's approximation, beside scikit-learn."""

from collections.abc import Iterator

import numpy as np
from sklearn.datasets import make_classification
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process import kernels as peer
from sklearn.preprocessing import scale

from benchmarks.harness import best_time, goal, heading, row
from occamkit.gp.classification._labels import Labels
from occamkit.gp.classification._laplace import LaplaceEvidence
from occamkit.kernels import RBF

N, D = 1000, 20


def run() -> Iterator[bool]:
    heading(f"GP classifier evidence and gradient, n = {N:,}")
    X, y = make_classification(N, D, n_informative=10, flip_y=0.02, random_state=0)
    X, lengths, amplitude = scale(X), np.full(D, np.sqrt(D)), 4.0

    # A new object each time, so that Newton's method starts from zero as the peer's does.
    kernel, labels = amplitude * RBF(lengths), Labels.of(y, center=False)
    ours, (value, gradient) = best_time(
        lambda: LaplaceEvidence(X, labels).value_and_gradient(kernel)
    )
    row("occamkit", ours, f"evidence {value:.6f}")

    theirs = amplitude * peer.RBF(lengths)
    fixed = GaussianProcessClassifier(theirs, optimizer=None).fit(X, y)
    sklearn_time, (their_value, their_gradient) = best_time(
        lambda: fixed.log_marginal_likelihood(theirs.theta, eval_gradient=True)
    )
    row("scikit-learn", sklearn_time, f"evidence {their_value:.6f}")

    error = np.abs(gradient - their_gradient).max() / np.abs(their_gradient).max()
    yield goal("evidence's difference from scikit-learn's", abs(value - their_value), at_most=1e-6)
    yield goal("gradient's relative difference from scikit-learn's", error, at_most=1e-6)
    yield goal("speed over scikit-learn", sklearn_time / ours, at_least=5)
