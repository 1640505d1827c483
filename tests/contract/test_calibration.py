"""Each regressor's predictive distribution is calibrated on data drawn from its own model."""

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.base import is_classifier

from .cases import configured
from .discovery import ESTIMATORS

pytestmark = pytest.mark.filterwarnings("ignore::occamkit.errors.OccamWarning")

N_NEW = 100
WINDOWS = {"bandwidth": 0.3, "target_bandwidth": 0.6}
BRIEFLY = {"validation_fraction": 0.8, "epochs": 8, "learning_rate": 0.05}
LEVELS, QUANTILES = np.array([0.5, 0.8, 0.95]), np.array([0.05, 0.25, 0.5, 0.75, 0.95])


def plane(rng, n):
    X = rng.normal(size=(n, 3))
    return X, rng.normal() + X @ rng.normal(size=3) + 0.5 * rng.normal(size=n)


def sparse_plane(rng, n):
    """Each weight has a precision of its own, and about half of them are infinite."""
    X, spreads = rng.normal(size=(n, 6)), rng.exponential(size=6) * (rng.random(6) < 0.5)
    return X, X @ rng.normal(0, spreads) + 0.5 * rng.normal(size=n)


def matern_process(rng, n):
    X = rng.uniform(0, 4, (n, 1))
    r = np.sqrt(5) * cdist(X, X)
    covariance = (1 + r + r**2 / 3) * np.exp(-r) + 0.3**2 * np.eye(n)
    return X, np.linalg.cholesky(covariance) @ rng.normal(size=n)


def bumps(rng, n, noise=None):
    """A few Gaussian kernels on training rows."""
    X = rng.normal(size=(n, 1))
    mean = np.exp(-cdist(X, X[:3], "sqeuclidean")) @ rng.normal(size=3)
    return X, mean + 0.3 * (rng.normal(size=n) if noise is None else noise)


def bumps_with_heavy_tails(rng, n):
    return bumps(rng, n, noise=rng.standard_t(5, n))


def gaussian_windows(rng, n):
    """The model's joint density is a window on each training row, so new rows come from those."""
    known = rng.normal(size=(n - N_NEW, 2)) @ [[1, 1], [0, 1]]
    new = rng.choice(known, N_NEW) + rng.normal(size=(N_NEW, 2)) * list(WINDOWS.values())
    rows = np.vstack([known, new])
    return rows[:, :1], rows[:, 1]


def small_network(rng, n):
    X = rng.normal(size=(n, 2))
    hidden = X @ rng.normal(size=(2, 4)) + rng.normal(size=4)
    return X, hidden / (1 + np.exp(-hidden)) @ rng.normal(0, 0.5, 4) + 0.5 * rng.normal(size=n)


def plane_as_images(rng, n):
    X, y = plane(rng, n)
    return X[:, None], y


def either_plane(rng, n):
    return (plane if rng.random() < 0.5 else sparse_plane)(rng, n)


# The generator, the rows to learn from, the replications, and the estimator's settings.
STUDIES = {
    "linear.LeastSquares": (plane, 8, 200, {}),
    "linear.BayesianLinearRegression": (plane, 30, 1000, {}),
    "linear.GeneralizedLinearModel": (plane, 30, 60, {}),
    "linear.ARDRegression": (sparse_plane, 60, 40, {}),
    "gp.GPRegressor": (matern_process, 60, 30, {}),
    "gp.GeneralizedGPRegressor": (matern_process, 60, 30, {}),
    "gp.SparseGPRegressor": (matern_process, 60, 30, {"n_inducing": 15}),
    "rvm.RVMRegressor": (bumps, 80, 25, {}),
    "svm.SVR": (bumps_with_heavy_tails, 100, 30, {}),
    "svm.NuSVR": (bumps_with_heavy_tails, 100, 30, {}),
    "smoothing.NadarayaWatson": (gaussian_windows, 12, 15, WINDOWS),
    "mlp.MLPRegressor": (small_network, 300, 30, {}),
    "nn.ImageRegressor": (plane_as_images, 250, 30, BRIEFLY),
    "nn.SequenceRegressor": (plane, 250, 30, BRIEFLY | {"batch_size": 200}),
    "selection.AveragingRegressor": (either_plane, 60, 25, {}),
    "TableModel": (plane, 100, 15, {"models": "linear"}),
    "TableRegressor": (plane, 100, 15, {}),
}


def predictions(name, seed):
    """Return the distribution predicted for new rows, and their targets."""
    generate, n, _, settings = STUDIES[name]
    X, y = generate(np.random.default_rng(seed), n + N_NEW)
    model = configured(name, **settings)
    if name != "TableModel":
        return model.fit(X[:n], y[:n]).predict_dist(X[n:]), y[n:]
    known, new = ({f"x{j}": x for j, x in enumerate(part.T)} for part in (X[:n], X[n:]))
    return model.fit(known | {"y": y[:n]}, "y").predict_dist(new), y[n:]


def errors(dist, intervals, y):
    """Return the error of each interval's coverage, then of the PIT's distribution function."""
    covered = [np.mean((low <= y) & (y <= high)) for low, high in intervals]
    below = np.mean(dist.cdf(y)[:, None] <= QUANTILES, axis=0)
    return np.concatenate([covered - LEVELS, below - QUANTILES])


def standard_errors_from_zero(replications):
    """Rows that share a fit are dependent, so the sampling error is that between fits."""
    return np.abs(np.mean(replications, axis=0)) / stats.sem(replications)


def gives_distributions_of_numbers(name):
    cls = ESTIMATORS[name]
    # A tagger's labels are classes, though scikit-learn would not call it a classifier.
    labels = is_classifier(configured(name)) or name == "nn.SequenceTagger"
    return hasattr(cls, "predict_dist") and not labels


@pytest.mark.parametrize("name", [*filter(gives_distributions_of_numbers, ESTIMATORS)])
def test_calibrated_on_data_from_its_own_model(name):
    assert name in STUDIES, f"{name} has predict_dist, so it needs a generator in STUDIES"
    honest, narrow = [], []
    for seed in range(STUDIES[name][2]):
        dist, y = predictions(name, seed)
        intervals, median = [dist.interval(level) for level in LEVELS], dist.icdf(0.5)
        honest.append(errors(dist, intervals, y))
        # Stretching the errors is the same as narrowing every interval by a fifth.
        narrow.append(errors(dist, intervals, median + (y - median) / 0.8))
    # A calibrated model exceeds this in one study of a hundred at most.
    limit = stats.t.isf(0.01 / 2 / len(honest[0]), df=len(honest) - 1)
    assert standard_errors_from_zero(honest).max() < limit, np.mean(honest, axis=0).round(3)
    assert standard_errors_from_zero(narrow).max() > limit, "too few replications to tell"
