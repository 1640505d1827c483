"""Every estimator of matrices, on tiny, wide, long and many-class tables, beside scikit-learn.

SEED=7 draws other tables, and ESTIMATORS="Ridge SVC" picks estimators. On a busy machine,
CLOCK=cpu counts processor time.
"""

import inspect
import math
import os
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn import (
    cluster,
    decomposition,
    discriminant_analysis,
    gaussian_process,
    kernel_ridge,
    linear_model,
    naive_bayes,
    neighbors,
    neural_network,
    preprocessing,
    svm,
)
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

import occamkit as ok
from benchmarks.harness import goal, heading

_FAMILIES = ("basis", "linear", "gp", "svm", "rvm", "smoothing", "latent", "mlp")
# Rows, columns and classes. Each is varied by up to a fifth.
_SHAPES = {
    "tiny": (30, 4, 2),
    "wide": (60, 600, 2),
    "long": (20_000, 12, 2),
    "classes": (400, 10, 7),
}
# Methods that cost the square or the cube of the rows get shorter tables.
_LONGEST = {"gp": 400, "rvm": 500, "svm": 2000, "smoothing": 2000, "mlp": 2000}
_LONGEST |= {"KernelPCA": 2000, "GPLVM": 150, "MixturePPCA": 2000}
_NEW_ROWS, _SLACK_SECONDS, _ENOUGH_SECONDS = 200, 0.0005, 0.1
_clock = time.process_time if os.environ.get("CLOCK") == "cpu" else time.perf_counter


def _peers(d: int) -> dict[str, tuple[dict[str, Any], Any]]:
    """Return our arguments, and the estimator of scikit-learn that does the same job."""
    matern = ConstantKernel() * Matern(np.ones(d), nu=2.5)
    two, rbf = {"n_components": 2}, {"kernel": "rbf", "gamma": 1 / d}
    return {
        "Polynomial": ({"degree": 2}, preprocessing.PolynomialFeatures(2)),
        "Spline": ({}, preprocessing.SplineTransformer()),
        "LeastSquares": ({}, linear_model.LinearRegression()),
        "Ridge": ({"alpha": 1.0}, linear_model.Ridge()),
        "Lasso": ({"alpha": 0.05}, linear_model.Lasso(0.05)),
        "BayesianLinearRegression": ({}, linear_model.BayesianRidge()),
        "ARDRegression": ({}, linear_model.ARDRegression()),
        "LMSRegressor": ({}, linear_model.SGDRegressor()),
        "LogisticRegression": ({}, linear_model.LogisticRegression()),
        "Perceptron": ({}, linear_model.Perceptron()),
        "LeastSquaresClassifier": ({}, linear_model.RidgeClassifier()),
        "GaussianDiscriminant": ({}, discriminant_analysis.LinearDiscriminantAnalysis()),
        "FisherDiscriminant": ({}, discriminant_analysis.LinearDiscriminantAnalysis()),
        "NaiveBayes": ({}, naive_bayes.GaussianNB()),
        "GPRegressor": (
            {},
            gaussian_process.GaussianProcessRegressor(matern + WhiteKernel(), normalize_y=True),
        ),
        "GPClassifier": ({}, gaussian_process.GaussianProcessClassifier(matern)),
        **{name: ({}, getattr(svm, name)()) for name in ("SVC", "SVR", "NuSVC", "NuSVR")},
        "KernelRidge": ({"alpha": 1.0, **rbf}, kernel_ridge.KernelRidge(**rbf)),
        "NeighborsClassifier": ({"n_neighbors": 5}, neighbors.KNeighborsClassifier()),
        "ParzenDensity": ({"bandwidth": 1.0}, neighbors.KernelDensity()),
        "PCA": (two, decomposition.PCA(2)),
        "ProbabilisticPCA": (two, decomposition.PCA(2)),
        "KernelPCA": (two | rbf, decomposition.KernelPCA(2, **rbf)),
        "KMeans": ({"n_clusters": 4}, cluster.KMeans(4)),
        "MLPRegressor": ({}, neural_network.MLPRegressor()),
        "MLPClassifier": ({}, neural_network.MLPClassifier()),
    }


def _estimators() -> Iterator[tuple[str, str, type]]:
    chosen = os.environ.get("ESTIMATORS", "").split()
    for family in _FAMILIES:
        for name in getattr(ok, family).__all__:
            found = getattr(getattr(ok, family), name)
            is_estimator = inspect.isclass(found) and issubclass(found, BaseEstimator)
            if is_estimator and (not chosen or {name, family} & set(chosen)):
                yield family, name, found


def _table(shape: tuple[int, int, int], seed: int, *, classes: bool) -> tuple:
    rng = np.random.default_rng([seed, *shape])
    n, d = (round(size * rng.uniform(0.8, 1.2)) for size in shape[:2])
    X = rng.normal(size=(n + _NEW_ROWS, d))
    y = X[:n, :3] @ rng.normal(size=3) + np.sin(2 * X[:n, 0]) + 0.5 * rng.normal(size=n)
    return X[:n], y.argsort().argsort() * shape[2] // n if classes else y, X[n:]


def _seconds(job: Callable[[], Any]) -> float:
    """Return the best time of up to twenty runs. The first counts only if it is very slow."""
    times: list[float] = []
    while len(times) < 2 or (sum(times[1:]) < _ENOUGH_SECONDS and len(times) < 20):
        start = _clock()
        job()
        times.append(_clock() - start)
        if times[0] > 3:
            break
    return min(times)


def _jobs(model: Any, X: np.ndarray, y: np.ndarray, new: np.ndarray) -> dict[str, Callable]:
    method = next(m for m in ("predict", "transform", "score_samples") if hasattr(model, m))
    jobs = {"fit": partial(model.fit, X, y), "predict": partial(getattr(model, method), new)}
    jobs["one row"] = partial(getattr(model, method), new[:1])
    if hasattr(model, "predict_dist"):
        jobs["dist"] = partial(model.predict_dist, new)
    elif hasattr(model, "predict_proba"):
        jobs["dist"] = partial(model.predict_proba, new)
    elif method == "predict" and "return_std" in inspect.signature(model.predict).parameters:
        jobs["dist"] = partial(model.predict, new, return_std=True)
    return jobs


def _compare(model: Any, peer: Any, table: tuple) -> Iterator[tuple[str, float, float | None]]:
    theirs = {} if peer is None else _jobs(clone(peer), *table)
    for name, job in _jobs(model, *table).items():
        try:
            ours = _seconds(job)
        except ok.errors.OccamError:
            # Such as intervals from least squares with no row to spare.
            return
        yield name, ours, _seconds(theirs[name]) if name in theirs else None


def run() -> Iterator[bool]:
    heading("Milliseconds, and in brackets the ratio to scikit-learn's. * is over the goal")
    seed, ratios, n_slow = int(os.environ.get("SEED", "0")), [], 0
    warnings.simplefilter("ignore")
    for family, name, estimator in _estimators():
        has_classes, longest = is_classifier(estimator()), _LONGEST.get(name, _LONGEST.get(family))
        for label, (n, d, k) in _SHAPES.items():
            if k > 2 and not has_classes:
                continue
            # Products of columns, and a length scale for each, are for dozens of them at most.
            shape = min(n, longest or n), min(d, 40) if family in ("basis", "gp") else d, k
            table = _table(shape, seed, classes=has_classes)
            arguments, peer = _peers(table[0].shape[1]).get(name, ({}, None))
            cells = []
            for job, ours, theirs in _compare(estimator(**arguments), peer, table):
                cells.append(f"{job} {1000 * ours:.3g}")
                if theirs is not None:
                    ratios.append(ours / theirs)
                    n_slow += (is_slow := ours > 1.2 * theirs + _SLACK_SECONDS)
                    cells[-1] += f" ({ratios[-1]:.2f}{'*' * is_slow})"
            print(f"  {name:27}{label:8}", *(cell.ljust(23) for cell in cells), flush=True)
    yield goal(
        f"timings over 1.2 times plus half a millisecond, of {len(ratios)}", n_slow, at_most=0
    )
    yield goal("geometric mean of the ratios", math.exp(np.mean(np.log(ratios))), at_most=0.5)
