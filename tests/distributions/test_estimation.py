from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.mixture import GaussianMixture

from occamkit.distributions import MultivariateNormal, fit_gaussian
from occamkit.errors import InputError, NumericalError

X = np.random.default_rng(0).normal(size=(30, 3)) @ [[1, 2, 0], [0, 1, 0], [1, 0, 5]] + 4


@pytest.mark.parametrize(
    ("ours", "theirs"), [("full", "full"), ("diagonal", "diag"), ("isotropic", "spherical")]
)
def test_each_form_matches_a_mixture_of_one(ours, theirs):
    peer = GaussianMixture(1, covariance_type=theirs, reg_covar=0, init_params="random").fit(X)
    assert_allclose(fit_gaussian(X, ours).logpdf(X), peer.score_samples(X))


def test_the_bias_over_every_sample_of_three_coin_tosses():
    samples = list(product([-1.0, 1.0], repeat=3))
    assert_allclose(np.mean([fit_gaussian(x).cov for x in samples]), 2 / 3)
    assert_allclose(np.mean([fit_gaussian(x, unbiased=True).cov for x in samples]), 1)


def test_a_large_offset_costs_no_digits():
    whole = np.round(X)
    assert_allclose(fit_gaussian(whole + 1e15, unbiased=True).cov, np.cov(whole.T))


def test_mahalanobis_distance_and_root():
    gaussian, cov = fit_gaussian(X, unbiased=True), np.cov(X.T)
    expected = cdist(X, [X.mean(axis=0)], "mahalanobis", VI=np.linalg.inv(cov))[:, 0]
    assert_allclose(gaussian.mahalanobis(X), expected)
    assert_allclose(gaussian.root @ gaussian.root.T, cov)


@pytest.mark.parametrize(
    ("rows", "message"),
    [([1.0], "at least 2 rows"), ([1.0, np.nan], r"X\[1\]"), (X[None], "shape")],
)
def test_bad_rows_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        fit_gaussian(rows)


def test_a_root_keeps_a_narrow_direction_that_the_covariance_loses():
    normal = MultivariateNormal.from_root([0, 0], [[1e9, 1], [1e9, -1]])
    assert_allclose(normal.mahalanobis([[3, -3], [2e9, 2e9]]), [3, 2], rtol=1e-6)
    assert_allclose(normal.entropy(), np.log(2e9 * 2 * np.pi * np.e), rtol=1e-6)
    for singular in ([[1], [3]], [[1, 2], [3, 6]]):
        with pytest.raises(NumericalError, match="no density"):
            MultivariateNormal.from_root([0, 0], singular).entropy()
