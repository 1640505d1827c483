"""The multilayer perceptron over the standard splits of kin8nm, a robot arm's kinematics."""

from collections.abc import Iterator

import numpy as np

from benchmarks.accuracy.classic import score
from benchmarks.harness import goal, heading
from occamkit.distributions import Predictive
from occamkit.mlp import MLPRegressor


def network(X: np.ndarray, y: np.ndarray, new: np.ndarray) -> Predictive:
    return MLPRegressor(random_state=0).fit(X, y).predict_dist(new)


def run() -> Iterator[bool]:
    heading("kin8nm")
    _, log_score, _ = score("MLPRegressor()", network, "kin8nm")
    yield goal("log score", log_score, at_least=1.15)
