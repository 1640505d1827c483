"""Nadaraya-Watson regression with a bandwidth search, beside statsmodels' KernelReg."""

import time
import warnings
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.preprocessing import scale
from statsmodels.nonparametric.kernel_regression import KernelReg

from benchmarks.harness import best_time, goal, heading, row
from occamkit.smoothing import NadarayaWatson

N = 1000
# The peer's search over ten bandwidths is stopped here. Its time is then a lower bound, and
# its accuracy that of the best bandwidths it had tried.
PEER_SECONDS = 45


class OutOfTimeError(Exception):
    pass


class BoundedKernelReg(KernelReg):
    """Keeps the best bandwidths that its search has tried, and gives up at a deadline."""

    def search(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        self.deadline, self.tried = time.perf_counter() + PEER_SECONDS, []
        self.finished = False
        with suppress(OutOfTimeError):
            super().__init__(y, X, "c" * X.shape[1], reg_type="lc", bw="cv_ls")
            self.finished = True
        return min(self.tried, key=lambda trial: trial[0])[1]

    def cv_loo(self, bw: np.ndarray, func: object) -> float:
        error = super().cv_loo(bw, func)
        self.tried.append((np.nan_to_num(np.ravel(error)[0], nan=np.inf), np.abs(bw)))
        if time.perf_counter() > self.deadline:
            raise OutOfTimeError
        return error


def run() -> Iterator[bool]:
    X, y = map(scale, make_friedman1(2 * N, 10, noise=1, random_state=0))
    with warnings.catch_warnings():
        # The peer announces a change to a random generator that this search does not use.
        warnings.filterwarnings("ignore", "After 0.17", FutureWarning)
        for n_inputs in (1, 10):
            yield from search(X[:N, :n_inputs], y[:N], X[N:, :n_inputs], y[N:])


def search(X: np.ndarray, y: np.ndarray, X_new: np.ndarray, y_new: np.ndarray) -> Iterator[bool]:
    heading(f"Nadaraya-Watson with bandwidth search, n = {N:,}, d = {X.shape[1]}")

    def errors(bandwidth: np.ndarray) -> tuple[float, float]:
        """Return the leave-one-out and the held-out RMSE, both by the peer's own code."""
        judge = KernelReg(y, X, "c" * X.shape[1], reg_type="lc", bw=bandwidth)
        left_out = np.ravel(judge.cv_loo(bandwidth, judge.est["lc"]))[0]
        return np.sqrt(left_out), np.sqrt(np.mean((judge.fit(X_new)[0] - y_new) ** 2))

    ours, model = best_time(lambda: NadarayaWatson().fit(X, y))
    our_errors = errors(model.bandwidth_)
    accuracy = "RMSE {:.4f} leave-one-out, {:.4f} held out"
    row("occamkit", ours, accuracy.format(*our_errors))

    peer = BoundedKernelReg.__new__(BoundedKernelReg)
    theirs, bandwidth = best_time(lambda: peer.search(X, y))
    their_errors = errors(bandwidth)
    name = "statsmodels" if peer.finished else "statsmodels, unfinished"
    row(name, theirs, accuracy.format(*their_errors))

    yield goal("speed over statsmodels", theirs / ours, at_least=20)
    yield goal(
        "leave-one-out RMSE over statsmodels'", our_errors[0] / their_errors[0], at_most=1.002
    )
    yield goal("held-out RMSE over statsmodels'", our_errors[1] / their_errors[1], at_most=1.01)
