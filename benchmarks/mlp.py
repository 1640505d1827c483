"""The multilayer perceptron on MNIST beside scikit-learn's, and on up to a million rows."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn import neural_network
from sklearn.datasets import make_friedman1

from benchmarks._mnist import load_mnist
from benchmarks.harness import DATA, best_time, goal, heading, peak_bytes, row
from occamkit.mlp import MLPClassifier, MLPRegressor


def mnist() -> Iterator[bool]:
    heading("MNIST: 10,000 images to train on, 5,000 to test on")
    if not DATA.is_dir():
        print(f"  skipped: {DATA} does not exist")
        return
    images, digits, new_images, new_digits = load_mnist()
    X, X_new = (each.reshape(len(each), -1) / 255 for each in (images, new_images))
    models = {
        "scikit-learn, 100 units": neural_network.MLPClassifier(random_state=0),
        "scikit-learn, 256 units": neural_network.MLPClassifier(256, random_state=0),
        "MLPClassifier()": MLPClassifier(random_state=0),
    }
    times, accuracies = [], []
    for name, model in models.items():
        times.append(best_time(partial(model.fit, X, digits))[0])
        accuracies.append(model.score(X_new, new_digits))
        row(name, times[-1], f"accuracy {accuracies[-1]:.2%}")
    yield goal("accuracy", accuracies[-1], at_least=max(accuracies[:-1]))
    yield goal("time over that of the faster peer", times[-1] / min(times[:-1]), at_most=2 / 3)


def many_rows() -> Iterator[bool]:
    heading("Friedman 1: 20 columns, noise of standard deviation 1")
    X, y = make_friedman1(10**6, 20, noise=1, random_state=0)
    X_new, truth = make_friedman1(20_000, 20, random_state=1)
    times, errors = [], []
    for n in (10**5, 10**6):
        start = time.perf_counter()
        model = MLPRegressor(random_state=0).fit(X[:n], y[:n])
        times.append(time.perf_counter() - start)
        errors.append(np.sqrt(np.mean((model.predict(X_new) - truth) ** 2)))
        row(f"{n:,} rows", times[-1], f"RMSE to the true function {errors[-1]:.4f}")
    yield goal("time for ten times the rows", times[1] / times[0], at_most=10)
    yield goal("error for ten times the rows", errors[1] / errors[0], at_most=1)
    peak = peak_bytes(lambda: MLPRegressor(max_steps=100).fit(X, y))
    yield goal("peak memory over the size of X", peak / X.nbytes, at_most=1.25)


def run() -> Iterator[bool]:
    yield from mnist()
    yield from many_rows()
