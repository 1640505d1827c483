import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import eigh
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.covariance import oas
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB

from occamkit.errors import DataWarning, InputError
from occamkit.linear import FisherDiscriminant, GaussianDiscriminant, LeastSquaresClassifier

X, y = (values[15:] for values in load_iris(return_X_y=True))
MEANS = np.array([X[y == k].mean(axis=0) for k in range(3)])
WITHIN = np.cov((X - MEANS[y]).T, ddof=0)
KINDS = ("shared", "full", "diagonal")


@pytest.mark.parametrize("priors", [None, [0.2, 0.1, 0.7]])
def test_shared_and_diagonal_match_scikit_learn(priors):
    ours = GaussianDiscriminant(priors=priors).fit(X, y)
    if priors is None:
        peer = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y)
        assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-10)
    assert_allclose(X @ ours.coef_.T + ours.intercept_, ours.decision_function(X), atol=1e-10)
    ours = GaussianDiscriminant("diagonal", priors=priors).fit(X, y)
    peer = GaussianNB(priors=priors, var_smoothing=0).fit(X, y)
    assert_allclose(ours.predict_log_proba(X), peer.predict_log_proba(X), atol=1e-10)


def test_full_matches_scikit_learn():
    # Some releases divide by n - 1, which many copies of the rows make immaterial.
    peer = QuadraticDiscriminantAnalysis().fit(np.tile(X, (200, 1)), np.tile(y, 200))
    ours = GaussianDiscriminant("full").fit(X, y)
    assert_allclose(ours.predict_proba(X), peer.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("shrinkage", [0.0, 0.3])
@pytest.mark.parametrize(("kind", "n_parameters"), list(zip(KINDS, (24, 44, 26), strict=True)))
def test_densities_match_the_closed_form(kind, n_parameters, shrinkage):
    model = GaussianDiscriminant(kind, shrinkage=shrinkage).fit(X, y)
    own = np.array([np.cov(X[y == k].T, ddof=0) for k in range(3)])
    sample = {"shared": np.array([WITHIN] * 3), "full": own, "diagonal": own * np.eye(4)}[kind]
    covs = (1 - shrinkage) * sample + shrinkage * WITHIN * np.eye(4)
    joint = np.log(np.bincount(y) / len(y)) + np.column_stack(
        [multivariate_normal(mean, cov).logpdf(X) for mean, cov in zip(MEANS, covs, strict=True)]
    )
    stored = {"shared": covs[0], "full": covs, "diagonal": np.einsum("kii->ki", covs)}[kind]
    assert_allclose(model.covariance_, stored, atol=1e-12)
    assert_allclose(model.means_, MEANS)
    assert_allclose(model.score_samples(X), logsumexp(joint, axis=1), atol=1e-10)
    assert_allclose(model.log_likelihood_, joint[np.arange(len(y)), y].sum())
    assert (model.n_parameters_, model.n_samples_seen_) == (n_parameters, len(y))


def test_wide_density_is_that_of_the_whole_shrunk_covariance():
    rng = np.random.default_rng(0)
    rows, labels, new = rng.normal(size=(8, 12)), np.arange(8) % 2, rng.normal(size=(5, 12))
    model = GaussianDiscriminant(shrinkage=0.4).fit(rows, labels)
    means = np.array([rows[::2].mean(axis=0), rows[1::2].mean(axis=0)])
    sample = np.cov((rows - means[labels]).T, ddof=0)
    cov = 0.6 * sample + 0.4 * sample * np.eye(12)
    density = np.mean([multivariate_normal(mean, cov).pdf(new) for mean in means], axis=0)
    assert_allclose(model.covariance_, cov, atol=1e-12)
    assert_allclose(model.score_samples(new), np.log(density))


@pytest.mark.parametrize("d", [28, 29, 30])
@pytest.mark.parametrize("repeats", [False, True])
def test_a_nearly_square_table_gets_the_shrunk_covariance(d, repeats):
    rows, labels = np.random.default_rng(0).normal(size=(30, d)), np.arange(30) % 2
    rows[2] = rows[0 if repeats else 2]
    model = GaussianDiscriminant().fit(rows, labels)
    within, amount = np.cov((rows - model.means_[labels]).T, ddof=0), model.shrinkage_[0]
    expected = (1 - amount) * within + amount * np.diag(within.diagonal())
    assert_allclose(model.covariance_, expected, atol=1e-10)


def test_automatic_shrinkage_is_oas_of_the_correlations():
    residuals = (X - MEANS[y]) / np.sqrt(np.diag(WITHIN))
    # scikit-learn divides by n + 1, where three fitted means leave n - 3 + 1.
    expected = oas(residuals)[1] * (len(y) + 1) / (len(y) - 2)
    assert_allclose(GaussianDiscriminant(shrinkage="auto").fit(X, y).shrinkage_, expected)


@pytest.mark.parametrize("kind", KINDS)
def test_leaving_a_constant_column_is_novel(kind):
    wider = np.column_stack([X, np.full(len(X), 0.1)])
    model = GaussianDiscriminant(kind).fit(wider, y)
    assert_allclose(
        model.score_samples(wider), GaussianDiscriminant(kind).fit(X, y).score_samples(X)
    )
    assert model.score_samples([[*X[0], 0.2]]) == -np.inf


def test_bad_arguments_are_named():
    for arguments, message in [
        ({"covariance": "tied"}, "covariance must be one of"),
        ({"shrinkage": 1.5}, "shrinkage must be"),
        ({"priors": [0.5, 0.5]}, "priors has 2 entries"),
        ({"priors": [1, 1, 1]}, "sum to 1"),
        ({"priors": {0: 0.5, 1: 0.5}}, "lacks the class 2"),
    ]:
        with pytest.raises(InputError, match=message):
            GaussianDiscriminant(**arguments).fit(X, y)
    with pytest.raises(InputError, match="at most 2"):
        FisherDiscriminant(3).fit(X, y)
    with pytest.warns(DataWarning, match="singular"):
        GaussianDiscriminant("full", shrinkage=0).fit(X[::15], y[::15])


def test_fisher_solves_the_generalised_eigenproblem():
    values, vectors = eigh(np.cov(X.T, ddof=0) - WITHIN, WITHIN)
    values, vectors = values[:1:-1], vectors[:, :1:-1]
    vectors *= -np.sign((MEANS[0] - X.mean(axis=0)) @ vectors)
    model = FisherDiscriminant().fit(X, y)
    assert_allclose(model.eigenvalues_, values)
    assert_allclose(model.transform(X), (X - X.mean(axis=0)) @ vectors, atol=1e-10)
    first = FisherDiscriminant(1).fit(X, y)
    peer = LinearDiscriminantAnalysis(n_components=1).fit(X, y)
    assert_allclose(first.explained_variance_ratio_, peer.explained_variance_ratio_)


def test_least_squares_matches_the_pseudoinverse():
    design = np.column_stack([X, np.ones(len(X))])
    weights = np.linalg.pinv(design) @ np.eye(3)[y]
    model = LeastSquaresClassifier().fit(X, y)
    assert_allclose(np.column_stack([model.coef_, model.intercept_]), weights.T, atol=1e-12)
    assert_allclose(model.decision_function(X).sum(axis=1), 1)


def test_two_class_least_squares_points_along_fisher():
    direction = FisherDiscriminant().fit(X, y == 1).scalings_[:, 0]
    coef = LeastSquaresClassifier().fit(X, y == 1).coef_[0]
    assert_allclose(coef / np.linalg.norm(coef), direction / np.linalg.norm(direction))
