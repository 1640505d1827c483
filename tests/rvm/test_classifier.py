import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag
from scipy.special import softmax
from sklearn.datasets import load_iris, make_classification
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel

from occamkit.errors import InputError
from occamkit.rvm import RVMClassifier

GAMMA = 0.3


def blobs(n_classes):
    y = np.arange(90) % n_classes
    centers = np.array([[0, 0], [2, 0], [0, 2], [2, 2]])
    return centers[y] + np.random.default_rng(0).normal(size=(90, 2)), y


class DenseLaplace:
    """The approximation written out in full, with one row for each pair of a row and a class."""

    def __init__(self, model, X, y):
        n, k = len(y), len(model.classes_)
        basis = np.column_stack([rbf_kernel(X, gamma=GAMMA), np.ones(n)])
        scored = np.eye(k)[:, 1:] if k == 2 else np.eye(k)
        self.design = np.einsum("cs,nj->ncsj", scored, basis).reshape(n * k, -1)
        weights = np.zeros((scored.shape[1], n + 1))
        precisions = np.full(weights.shape, np.inf)
        kept = np.append(model.relevance_, n)
        weights[:, kept] = np.column_stack([model.dual_coef_, model.intercept_])
        precisions[:, kept] = np.column_stack(
            [model.weight_precisions_, model.intercept_precision_]
        )
        self.used = used = np.isfinite(precisions.ravel())
        self.weights, self.precisions = weights.ravel()[used], precisions.ravel()[used]

        probs = softmax((self.design @ weights.ravel()).reshape(n, k), axis=1)
        self.log_likelihood = np.log(probs[np.arange(n), y]).sum()
        self.gradient = self.design.T @ (np.eye(k)[y] - probs).ravel()
        bends = block_diag(*(np.diag(p) - np.outer(p, p) for p in probs))
        self.curvature = self.design.T @ bends @ self.design
        self.covariance = np.linalg.inv(self.curvature[used][:, used] + np.diag(self.precisions))


@pytest.fixture(scope="module", params=[2, 3, 4])
def fitted(request):
    X, y = blobs(request.param)
    model = RVMClassifier(gamma=GAMMA, augment=False, tol=1e-9).fit(X, y)
    return model, DenseLaplace(model, X, y), X


def test_weights_are_the_mode_and_evidence_is_laplaces(fitted):
    model, dense, _ = fitted
    assert_allclose(dense.gradient[dense.used], dense.precisions * dense.weights, atol=1e-6)
    log_det = np.linalg.slogdet(dense.covariance * dense.precisions)[1]
    expected = dense.log_likelihood + (log_det - dense.precisions @ dense.weights**2) / 2
    assert_allclose(model.log_evidence_, expected)


def test_every_precision_is_stationary(fitted):
    _, dense, _ = fitted
    well_determinedness = 1 - dense.precisions * dense.covariance.diagonal()
    assert_allclose(dense.precisions, well_determinedness / dense.weights**2, rtol=2e-3)
    cross = dense.curvature[dense.used]
    sparsity = dense.curvature.diagonal() - np.sum(cross * (dense.covariance @ cross), axis=0)
    assert (dense.gradient**2 / sparsity)[~dense.used].max() < 1 + 1e-3


def test_latent_values_follow_the_posterior(fitted):
    model, dense, X = fitted
    k = len(model.classes_)
    rows = dense.design[:, dense.used].reshape(len(X), k, -1)
    if k == 2:
        pairs = [(model.predict_latent(X), rows[:, 1])]
    else:
        centered = rows - rows.mean(axis=1, keepdims=True)
        pairs = zip(model.predict_latent(X), centered.swapaxes(0, 1), strict=True)
    for latent, row in pairs:
        assert_allclose(latent.mean(), row @ dense.weights, atol=1e-10)
        assert_allclose(latent.variance(), np.sum(row @ dense.covariance * row, axis=1))


def test_probabilities_agree_with_sampling_the_posterior(fitted):
    model, dense, X = fitted
    covariance = model.variance_scale_ * dense.covariance
    draws = np.random.default_rng(0).multivariate_normal(dense.weights, covariance, 2000)
    scores = (draws @ dense.design[:, dense.used].T).reshape(2000, len(X), -1)
    assert_allclose(model.predict_proba(X), softmax(scores, axis=2).mean(axis=0), atol=0.03)


def test_no_class_is_special():
    X, y = blobs(3)
    model, renamed = (RVMClassifier(gamma=GAMMA).fit(X, labels) for labels in (y, 2 - y))
    assert_allclose(model.predict_proba(X), renamed.predict_proba(X)[:, ::-1], atol=1e-6)


def test_is_unsure_far_from_the_data():
    X = np.random.default_rng(0).normal(size=(150, 2))
    y = np.hypot(*X.T) < 0.8
    textbook, model = (RVMClassifier(gamma=1, augment=a).fit(X, y) for a in (False, True))
    assert textbook.predict_proba([[50, 50]]).max() > 0.99
    assert model.predict_proba([[50, 50]]).max() < 0.9
    assert model.predict_proba([[0, 0]]).max() > 0.99


def test_defaults_give_sharp_probabilities_on_iris():
    X, y = load_iris(return_X_y=True)
    model = RVMClassifier().fit(X[::2], y[::2])
    assert log_loss(y[1::2], model.predict_proba(X[1::2])) < 0.2
    assert len(model.relevance_) <= 8


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(3))
def test_converges_where_undamped_steps_oscillate(seed):
    X, y = make_classification(200, 10, n_informative=6, n_classes=4, random_state=seed)
    assert RVMClassifier(gamma=0.05).fit(X, y).score(X, y) > 0.8


def test_one_class_is_refused():
    with pytest.raises(InputError, match="only one class"):
        RVMClassifier().fit([[0], [1]], ["a", "a"])


@pytest.mark.parametrize(
    ("name", "gamma", "max_error", "max_vectors"), [("synth", 4, 0.105, 6), ("pima", 0.05, 0.22, 8)]
)
def test_ripleys_data(shared_data, name, gamma, max_error, max_vectors):
    tables = [pl.read_csv(shared_data / f"{name}_{part}.csv") for part in ("train", "test")]
    (X, y), (new, labels) = ((t[:, :-1].to_numpy(), t[:, -1].to_numpy()) for t in tables)
    if name == "pima":
        X, new = ((part - X.mean(axis=0)) / X.std(axis=0) for part in (X, new))
    model = RVMClassifier(gamma=gamma).fit(X, y)
    assert np.mean(model.predict(new) != labels) <= max_error
    assert len(model.relevance_vectors_) <= max_vectors
