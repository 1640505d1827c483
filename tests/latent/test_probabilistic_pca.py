import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.stats import multivariate_normal
from sklearn.base import clone

from occamkit.errors import InputError
from occamkit.latent import BayesianPCA
from occamkit.latent.probabilistic._probabilistic_pca import ProbabilisticPCA


def low_rank(n, d, q, missing=0.0, noise=0.5):
    rng = np.random.default_rng(0)
    X = 3 + rng.normal(size=(n, q)) @ rng.normal(size=(q, d)) + noise * rng.normal(size=(n, d))
    return np.where(rng.random((n, d)) < missing, np.nan, X)


def covariance(model):
    return model.loadings_ @ model.loadings_.T + model.noise_variance_ * np.eye(len(model.mean_))


@pytest.mark.parametrize(("n", "d"), [(80, 7), (12, 40), (520, 510), (510, 520)])
def test_closed_form_matches_the_singular_values(n, d):
    X = low_rank(n, d, 3)
    model = ProbabilisticPCA(3).fit(X)
    _, sizes, axes = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    variances = sizes**2 / n
    assert_allclose(model.explained_variance_, variances[:3])
    assert_allclose(model.explained_variance_ratio_, variances[:3] / variances.sum())
    assert_allclose(model.noise_variance_, variances[3:].sum() / (d - 3))
    assert_allclose(np.abs(model.components_ @ axes[:3].T), np.eye(3), atol=1e-9)


def test_as_many_components_as_columns_give_the_sample_covariance():
    X = low_rank(50, 3, 2)
    model = ProbabilisticPCA(3).fit(X)
    assert_allclose(covariance(model), np.cov(X.T, bias=True))
    assert model.transform(X).shape == (50, 3)


@pytest.mark.parametrize("noise", [0.5, 1e-3])
def test_em_reaches_the_closed_form(noise):
    X = low_rank(200, 8, 3, noise=noise)
    exact = ProbabilisticPCA(3).fit(X)
    em = ProbabilisticPCA(3, solver="em", tol=1e-13, random_state=0).fit(X)
    assert_allclose(em.loadings_, exact.loadings_, atol=1e-5)
    assert_allclose(em.noise_variance_, exact.noise_variance_, rtol=1e-5)
    assert_allclose(em.log_likelihood_, exact.log_likelihood_, rtol=1e-9)


@pytest.mark.parametrize("missing", [0, 0.2, 0.6])
def test_em_never_lowers_the_likelihood(missing):
    model = ProbabilisticPCA(3, solver="em", random_state=0).fit(low_rank(150, 8, 4, missing))
    assert model.n_iter_ > 5
    assert np.diff(model.log_likelihood_path_).min() > -1e-9


def test_em_with_missing_cells_finds_what_a_general_optimiser_finds():
    X = low_rank(60, 3, 1, missing=0.25)
    patterns = [seen for seen in np.unique(~np.isnan(X), axis=0) if seen.any()]

    def loss(theta):
        cov = np.outer(theta[3:6], theta[3:6]) + np.exp(theta[6]) * np.eye(3)
        return -sum(
            multivariate_normal(theta[:3][seen], cov[np.ix_(seen, seen)])
            .logpdf(X[(np.isnan(X) != seen).all(axis=1)][:, seen])
            .sum()
            for seen in patterns
        )

    best = minimize(loss, [3, 3, 3, 1, 1, 1, 0])
    model = ProbabilisticPCA(1, tol=1e-12).fit(X)
    assert_allclose(model.log_likelihood_, -best.fun, rtol=1e-8)
    assert_allclose(model.mean_, best.x[:3], atol=1e-4)


@pytest.mark.parametrize("missing", [0, 0.5])
def test_density_imputation_and_posterior_match_gaussian_conditioning(missing):
    X = low_rank(60, 6, 2, missing)
    X = X[~np.isnan(X).all(axis=1)]
    model = ProbabilisticPCA(2).fit(X)
    cov, W = covariance(model), model.loadings_
    widened = model.impute(X, return_std=True)[1]
    del model._cell_errors_  # the parameters now count as exact
    scores, (filled, std) = model.score_samples(X), model.impute(X, return_std=True)
    z, z_cov = model.latent_posterior(X)
    for i, x in enumerate(X):
        seen = ~np.isnan(x)
        block, deviation = cov[np.ix_(seen, seen)], x[seen] - model.mean_[seen]
        gain, z_gain = np.linalg.solve(block, cov[seen]).T, np.linalg.solve(block, W[seen]).T
        assert_allclose(scores[i], multivariate_normal(cov=block).logpdf(deviation))
        assert_allclose(filled[i], model.mean_ + gain @ deviation)
        assert_allclose(std[i] ** 2, np.diag(cov - gain @ cov[seen]), atol=1e-10)
        assert_allclose(z[i], z_gain @ deviation)
        assert_allclose(z_cov[i], np.eye(2) - z_gain @ W[seen], atol=1e-10)
    assert ((widened > std) == np.isnan(X)).all()
    assert_allclose(model.log_likelihood_, scores.sum())
    assert_allclose(model.transform(X), z, atol=1e-13)
    assert_allclose(model.inverse_transform(z)[np.isnan(X)], filled[np.isnan(X)])


def test_rows_are_treated_alike_in_any_block(monkeypatch):
    X = low_rank(50, 6, 2, missing=0.1)
    model = ProbabilisticPCA(2).fit(X)
    expected = (*model.impute(X, return_std=True), *model.latent_posterior(X))
    monkeypatch.setattr("occamkit.latent.probabilistic._base._BLOCK_DOUBLES", 40)
    blocked = (*model.impute(X, return_std=True), *model.latent_posterior(X))
    for ours, theirs in zip(blocked, expected, strict=True):
        assert_allclose(ours, theirs, atol=1e-12)


def test_samples_have_the_models_moments():
    model = ProbabilisticPCA(2).fit(low_rank(100, 4, 2))
    rows = model.sample(100_000, random_state=0)
    assert_allclose(rows.mean(axis=0), model.mean_, atol=0.03)
    assert_allclose(np.cov(rows.T), covariance(model), rtol=0.02, atol=0.03)


@pytest.mark.parametrize(("d", "q", "missing"), [(10, 3, 0), (10, 3, 0.2), (30, 13, 0)])
def test_cross_validation_finds_the_dimension(d, q, missing):
    X = low_rank(200, d, q, missing)
    model = ProbabilisticPCA("cv", random_state=0).fit(X)
    assert model.n_components_ == q == model.cv_dimensions_[model.cv_scores_.argmax()]


def test_cross_validation_scores_are_held_out_densities():
    # With five rows the folds are the single rows, whatever the seed.
    X = 100 * low_rank(5, 3, 1)
    expected = [ProbabilisticPCA(1).fit(np.delete(X, i, 0)).score(X[[i]]) for i in range(5)]
    assert_allclose(ProbabilisticPCA("cv").fit(X).cv_scores_[0], np.mean(expected))


def test_cross_validation_accepts_a_column_seen_once():
    X = low_rank(100, 6, 2)
    X[1:, 0] = np.nan
    assert np.isfinite(ProbabilisticPCA("cv", random_state=0).fit(X).cv_scores_).all()


@pytest.mark.parametrize("missing", [0, 0.1])
def test_wide_data_form_no_square_matrix(missing):
    ProbabilisticPCA(2).fit(low_rank(20, 5, 2, missing))
    X = low_rank(20, 4000, 2, missing)
    tracemalloc.start()
    model = ProbabilisticPCA(2).fit(X)
    model.impute(X, return_std=True)
    model.sample(3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * X.nbytes


@pytest.mark.parametrize("n_components", [0, 5, 1.5, "mle", None])
def test_a_bad_dimension_is_named(n_components):
    with pytest.raises(InputError, match="n_components"):
        ProbabilisticPCA(n_components).fit(low_rank(20, 4, 2))


def test_em_does_not_depend_on_the_blocks_of_rows(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2)) @ rng.normal(size=(2, 5)) + rng.normal(size=(600, 5))
    X[rng.random(X.shape) < 0.2] = np.nan
    whole = ProbabilisticPCA().fit(X)
    monkeypatch.setattr("occamkit.latent.probabilistic._em._BLOCK_DOUBLES", 1)
    assert_allclose(ProbabilisticPCA().fit(X).log_likelihood_path_, whole.log_likelihood_path_)


def test_intervals_hold_when_twin_columns_go_missing_together():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 4)) @ rng.normal(size=(4, 4))
    X = np.column_stack([X, X[:, 3] + 0.01 * rng.normal(size=2000)])
    gappy = X.copy()
    gappy[:600, 3:] = np.nan
    filled, std = ProbabilisticPCA(4).fit(gappy).impute(gappy, return_std=True)
    assert 0.92 < np.mean((np.abs(filled - X) < 1.96 * std)[:600, 3:]) < 0.98


def test_a_long_table_fits_as_it_does_row_by_row(monkeypatch):
    rng = np.random.default_rng(0)
    X = 50 + rng.normal(size=(400, 2)) @ rng.normal(size=(2, 5)) + 0.3 * rng.normal(size=(400, 5))
    plain, bayesian = ProbabilisticPCA().fit(X), BayesianPCA().fit(X)
    assert_allclose(plain.log_likelihood_, plain.score_samples(X).sum())
    assert_allclose(plain.transform(X), plain.latent_posterior(X)[0], atol=1e-9)
    monkeypatch.setattr("occamkit.latent.probabilistic._cells._MOST_CONDENSED_COLUMNS", 0)
    assert_allclose(plain.loadings_, ProbabilisticPCA().fit(X).loadings_)
    assert_allclose(bayesian.lower_bound_path_, BayesianPCA().fit(X).lower_bound_path_)


@pytest.mark.parametrize(("n", "d"), [(10, 6), (12, 40)])
def test_intervals_hold_on_few_rows(n, d):
    rng, covered = np.random.default_rng(3), []
    for _ in range(30):
        truth = rng.normal(size=(60, 2)) @ rng.normal(size=(2, d)) + 0.5 * rng.normal(size=(60, d))
        hidden = rng.random((60 - n, d)) < 0.25
        model = ProbabilisticPCA(2).fit(truth[:n])
        filled, std = model.impute(np.where(hidden, np.nan, truth[n:]), return_std=True)
        covered.extend((np.abs(filled - truth[n:]) < 1.96 * std)[hidden])
    assert 0.92 < np.mean(covered) < 0.98


@pytest.mark.parametrize(("n", "missing"), [(500, 0), (60, 0.15)])
@pytest.mark.parametrize("model", [BayesianPCA(), ProbabilisticPCA("cv", random_state=0)])
def test_constant_and_duplicated_columns_change_nothing(model, n, missing):
    def padded(rows):
        return np.c_[np.full(len(rows), 7.0), rows, 32 - 1.8 * rows[:, 1], rows[:, 1]]

    X = low_rank(n, 5, 2, missing)
    plain, model = clone(model).fit(X), clone(model).fit(padded(X))
    assert model.n_components_ == plain.n_components_ == 2
    assert_allclose(model.noise_variance_, plain.noise_variance_)
    assert_allclose(model.components_ @ model.components_.T, np.eye(2), atol=1e-12)
    expected = padded(plain.inverse_transform(plain.transform(X)))
    assert_allclose(model.inverse_transform(model.transform(padded(X))), expected)
    assert_allclose(rows := model.sample(5), padded(rows[:, 1:6]))

    X[:9, 1] = np.nan
    filled, std = model.impute(padded(X), return_std=True)
    plain_filled, plain_std = plain.impute(X, return_std=True)
    assert_allclose(filled, padded(plain_filled))
    assert_allclose(std[:, 1:7], np.c_[plain_std, 1.8 * plain_std[:, 1]])
    # A copy supplies its source, and a row that breaks the rule is unusual.
    row = padded(plain_filled[:1])
    assert_allclose(model.impute(np.where(np.arange(8) == 2, np.nan, row)), row)
    assert model.score(row + 9 * np.eye(8)[7]) < model.score(row) - 50
    assert model.fit(X).impute(X).shape == X.shape
