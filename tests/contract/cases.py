"""A small problem for each estimator.

An estimator of matrices that constructs without arguments needs no entry here.
"""

import copy
import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest
from sklearn.base import is_classifier

from occamkit import linear, rl

from .discovery import ESTIMATORS, ON_MATRICES, ON_TABLES, takes

CLASSES = ["low", "mid", "top"]
# Arguments that have no default.
REQUIRED = {
    "selection.AveragingRegressor": {
        "estimators": [linear.BayesianLinearRegression(), linear.ARDRegression()],
        "cv": 2,
    },
    "selection.AveragingClassifier": {
        "estimators": [linear.BayesianLogisticRegression(variance_scale=s) for s in (0.5, 1.0)],
        "cv": 2,
    },
    "rl.RCPI": {"classifier": linear.NaiveBayes()},
}
# For every estimator that takes them: a seed, and whatever switches more methods on.
WHEREVER_TAKEN = {"random_state": 0, "probability": True, "fit_inverse_transform": True}
# By the start of an estimator's name: settings that shorten a long fit.
QUICK = {
    "mlp.": {"hidden_layer_sizes": 16, "max_steps": 80, "learning_rate_init": 0.05},
    "nn.": {"epochs": 1, "hidden_size": 4, "width": 2, "context": 8, "device": "cpu"},
    "nn.Image": {"width": 0.1},
    "rl.": {"steps": 300, "max_steps": 30, "n_steps": 2000, "n_instances": 20},
    "rl.BinaryActionSearch": {"n_bits": 2},
    "rl.RCPI": {"n_states": 20, "n_rollouts": 2, "n_iter": 1, "n_episodes": 3},
    "Table": {"effort": "quick", "n_jobs": 1},
    "TableClassifier": {"models": "quadratic"},
    "TableRegressor": {"models": "linear"},
}


def default(name):
    """Return the estimator with no more arguments than it needs."""
    try:
        return ESTIMATORS[name](**copy.deepcopy(REQUIRED.get(name, {})))
    except TypeError as error:
        pytest.fail(f"{name} needs an entry in REQUIRED: {error}")


def configured(name, **settings):
    """Return the estimator, seeded and quick, with those of the settings that it takes."""
    chosen = dict(WHEREVER_TAKEN)
    for start, quick in QUICK.items():
        chosen |= quick if name.startswith(start) else {}
    model = default(name)
    return model.set_params(
        **{key: value for key, value in (chosen | settings).items() if takes(type(model), key)}
    )


@dataclass
class Problem:
    """The values of arguments by name: for `fit`, and where other methods get different ones."""

    seen: dict[str, Any]
    new: dict[str, Any]
    # Members that have no answer for such a problem.
    silent: tuple[str, ...] = ()

    def fit(self, model):
        return model.fit(**arguments_for(model.fit, self.seen))

    def converted(self, convert):
        """Return the problem with `convert` applied to a copy of each value."""
        seen, new = (
            {key: convert(value) for key, value in part.items()}
            for part in copy.deepcopy((self.seen, self.new))
        )
        return Problem(seen, new, self.silent)


def arguments_for(function, values):
    return {key: values[key] for key in inspect.signature(function).parameters if key in values}


def _numbers(rng, *shape):
    """Draw numbers that float32 holds exactly, though not their sums and products."""
    return rng.normal(size=shape).astype(np.float32).astype(float)


def _matrices(rng, model):
    X = _numbers(rng, 48, 4)
    y = (np.sin(X[:, 0]) + X[:, 1] + 0.5 * rng.normal(size=48)).astype(np.float32).astype(float)
    if is_classifier(model):
        y = np.array(CLASSES)[y.argsort().argsort() // 16]
    rows = {"X": X, "y": y, "sample_weight": 1 + np.arange(48) % 3 / 2}
    return Problem(*({key: rows[key][part] for key in rows} for part in np.s_[:40, 40:]))


def _images(rng, model):
    """A bright square, of one of two sizes, on a noisy ground."""
    corners, sides = rng.integers(0, 4, (12, 2)), 3 + 2 * (np.arange(12) % 2)
    boxes = np.hstack([corners, corners + sides[:, None]])
    masks = np.zeros((12, 8, 8), int)
    for mask, (left, top, right, bottom) in zip(masks, boxes, strict=True):
        mask[top:bottom, left:right] = 1
    sizes = np.where(sides == 3, "small", "large")
    rows = {"X": masks * 4.0 + rng.integers(0, 3, masks.shape), "y": sizes, "masks": masks}
    rows |= {"boxes": 1.0 * boxes[:, None], "keypoints": 1.0 * corners[:, None]}
    new = {key: values[:2] for key, values in rows.items()}
    return Problem(rows, new | {"min_score": 0, "max_length": 4})


def _measured_images(rng, model):
    """Also sequences, of rows of pixels."""
    problem = _images(rng, model)
    for part in (problem.seen, problem.new):
        part["y"] = 1.0 * part["masks"].sum(axis=(1, 2))
    return problem


def _texts(rng, model):
    words = ["".join(rng.choice(list("abc"), rng.integers(1, 6))) for _ in range(20)]
    y = [("a" in word if is_classifier(model) else word[::-1]) for word in words]
    new = {"X": words[:2], "y": y[:2], "max_length": 4}
    return Problem({"X": words, "y": y}, new)


def _one_text(rng, model):
    return Problem({"text": "abcabbac" * 20}, {"text": "abcab", "length": 5}, ("next_word",))


def _log(domain, episodes):
    log = rl.collect(domain, episodes, max_steps=12, random_state=0)
    return Problem(
        {"transitions": log}, {"states": log.states[:4].astype(np.float32).astype(float)}
    )


def _walks(rng, model):
    problem = _log(rl.domains.ChainWalk(4), 10)
    problem.seen["policy"] = np.array([1, 1, 0, 0])
    return problem


def _chain(rng, model):
    chain, cells = rl.domains.ChainWalk(4), np.arange(4.0)[:, None]
    seen = {"domain": chain, "simulator": chain, "policy": np.array([1, 1, 0, 0])}
    return Problem(seen, {"states": cells})


def _forces(rng, model):
    return _log(rl.domains.Pendulum(continuous=True), 6)


def _soccer(rng, model):
    soccer = rl.domains.Soccer(2, 2)
    problem = _log(soccer, 300)
    problem.seen["game"] = soccer
    return problem


def _sorting(rng, model):
    return Problem({"problem": rl.domains.Sorting(30)}, {"states": np.array([[3.0], [25.0]])})


def _table(rng, model):
    a, b, noise = rng.integers(-99, 99, (3, 30)) / 4
    table = {"a": a, "b": b, "site": ["NA", "DE", "FR"] * 10, "y": 2 * a + b + noise}
    new = {key: values[:6] for key, values in table.items()}
    asked = {"table": new, "maximize": True, "count": 1, "candidates": new, "repeats": True}
    return Problem({"table": table, "target": "y"}, asked, silent=("predict_proba",))


def _decision_table(rng, model):
    steps = np.arange(36)
    table = {"machine": steps // 6, "wear": steps % 3, "pay": rng.integers(0, 9, 36) / 4}
    table["do"] = ["mend" if step % 5 < 2 else "run" for step in steps]
    roles = {"state": ["wear"], "action": "do", "reward": "pay", "episode": "machine"}
    return Problem({"table": table, **roles}, {})


PROBLEMS = {
    _matrices: [*ON_MATRICES, *ON_TABLES],
    _images: [
        "nn.ImageClassifier",
        "nn.Detector",
        "nn.Segmenter",
        "nn.PoseEstimator",
        "nn.Captioner",
    ],
    _measured_images: ["nn.ImageRegressor", "nn.SequenceRegressor"],
    _texts: ["nn.SequenceClassifier", "nn.SequenceTagger", "nn.Translator"],
    _one_text: ["nn.LanguageModel"],
    _walks: ["rl.LSPI", "rl.LSTD", "rl.LSTDQ"],
    _chain: [
        "rl.ADP",
        "rl.MonteCarlo",
        "rl.TD",
        "rl.SARSA",
        "rl.QLearning",
        "rl.ActiveADP",
        "rl.RCPI",
    ],
    _forces: ["rl.BinaryActionSearch"],
    _soccer: ["rl.MinimaxQ", "rl.MinimaxLSPI"],
    _sorting: ["rl.AlgorithmSelector"],
    _table: ["TableModel"],
    _decision_table: ["workflow.policy.TablePolicy"],
}


def problem_for(name):
    for make, names in PROBLEMS.items():
        if name in names:
            return make(np.random.default_rng(0), default(name))
    pytest.fail(f"{name} needs an entry in PROBLEMS")
