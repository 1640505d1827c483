"""What the probabilistic PCAs have in common: their handling of hard inputs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from occamkit.errors import ConvergenceWarning, DataWarning, InputError, NumericalError
from occamkit.latent.probabilistic._bayesian_pca import BayesianPCA
from occamkit.latent.probabilistic._mixture_ppca import MixturePPCA
from occamkit.latent.probabilistic._ppca_classifier import PPCAClassifier
from occamkit.latent.probabilistic._probabilistic_pca import ProbabilisticPCA

KINDS = [ProbabilisticPCA, BayesianPCA, MixturePPCA, PPCAClassifier]
each_kind = pytest.mark.parametrize("kind", KINDS)


def fit(kind, X, **settings):
    return kind(random_state=0, **settings).fit(X, np.arange(len(X)) % 2)


def gappy():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 2)) @ rng.normal(size=(2, 5)) + 0.3 * rng.normal(size=(100, 5))
    return np.where(rng.random(X.shape) < 0.15, np.nan, X)


@pytest.mark.parametrize(("offset", "dtype"), [(1e4, np.float32), (1.7e9, np.float64)])
def test_pca_offset(offset, dtype):
    X = (np.random.default_rng(0).normal(size=(2000, 3)) * [3, 2, 1] + offset).astype(dtype)
    variances = np.linalg.eigvalsh(np.cov(X.T.astype(np.float64), bias=True))[::-1]
    assert_allclose(ProbabilisticPCA(3).fit(X).explained_variance_, variances, rtol=1e-4)


@each_kind
@pytest.mark.parametrize(("offset", "unit"), [(1.7e9, 1), (0, 1e-9), (0, 1e9)])
def test_offset_and_units_change_nothing(kind, offset, unit):
    X = gappy()
    moved = offset + unit * X
    model, other = fit(kind, X), fit(kind, moved)
    filled, std = model.impute(X, return_std=True)
    other_filled, other_std = other.impute(moved, return_std=True)
    assert_allclose((other_filled - offset) / unit, filled, atol=1e-4)
    assert_allclose(other_std / unit, std, atol=1e-4)
    jacobian = (~np.isnan(X)).sum(axis=1) * np.log(unit)
    assert_allclose(other.score_samples(moved) + jacobian, model.score_samples(X), atol=1e-3)


@pytest.mark.parametrize("kind", KINDS[:3])
def test_pca_constant(kind):
    with pytest.raises(InputError, match="zero variance"):
        fit(kind, np.ones((20, 3)))


@each_kind
def test_iteration_cap(kind):
    with pytest.warns(ConvergenceWarning, match="max_iter=1 "):
        fit(kind, gappy(), max_iter=1)


def test_argmax():
    X, y = np.random.default_rng(0).normal(size=(200, 3)), np.arange(200) % 2
    X[:, 0] += 2 * y
    model = PPCAClassifier().fit(X[:10], y[:10])
    assert_array_equal(model.predict(X), model.predict_proba(X).argmax(axis=1))


@pytest.mark.parametrize("kind", [ProbabilisticPCA, BayesianPCA, PPCAClassifier])
def test_collinear_columns_warn_and_are_filled_exactly(kind):
    truth = np.random.default_rng(0).normal(size=(60, 1)) * [1, 2, 3]
    X = truth.copy()
    X[::7, 1] = np.nan
    with pytest.warns(DataWarning, match="noise variance"):
        model = fit(kind, X, n_components=1)
    assert_allclose(model.impute(X), truth, atol=1e-5)


@each_kind
def test_observed_cells_are_untouched_and_empty_rows_get_the_prior(kind):
    X = gappy()
    X[3] = np.nan
    before, seen = X.copy(), ~np.isnan(X)
    model = fit(kind, X)
    filled, std = model.impute(X, return_std=True)
    assert_array_equal(X, before)
    assert_array_equal(filled[seen], X[seen])
    assert_array_equal(std > 0, ~seen)
    assert_allclose(model.score_samples(X)[3], 0, atol=1e-12)
    rows = model.sample(50_000)
    assert_allclose(filled[3], rows.mean(axis=0), atol=0.03)
    assert_allclose(std[3], rows.std(axis=0), rtol=0.05)


@each_kind
def test_unusable_cells_are_named(kind):
    X = gappy()
    model = fit(kind, X)
    with pytest.raises(NumericalError, match="Row 0 of X is too far"):
        model.impute(X * 1e200)
    X[:, 2] = np.nan
    with pytest.raises(InputError, match="Column 2"):
        fit(kind, X)
    X[7, 1] = np.inf
    for call in (model.impute, lambda X: fit(kind, X)):
        with pytest.raises(InputError, match="infinity at row 7, column 1"):
            call(X)


def test_constant_inputs_leave_the_classes_shares():
    with pytest.warns(DataWarning, match="No column of X varies"):
        model = PPCAClassifier().fit(np.ones((20, 3)), np.arange(20) < 5)
    assert_allclose(model.predict_proba([[1, 1, 1], [4, np.nan, 0]]), [[0.75, 0.25]] * 2)
