"""Distributions of counts, proportions and grades, against scipy's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from occamkit import metrics
from occamkit.distributions import Beta, BetaBinomial, LogNormal, NegativeBinomial, Ordinal
from occamkit.errors import InputError

RATES, TRIALS, P = np.array([0.01, 3, 5e4]), np.array([1, 30, 5000]), np.array([0.2, 0.9, 0.4])
PAIRS = [
    (NegativeBinomial(RATES), stats.poisson(RATES)),
    (NegativeBinomial(RATES, 0.5), stats.nbinom(2, 2 / (2 + RATES))),
    (NegativeBinomial(TRIALS * P, -1 / TRIALS), stats.binom(TRIALS, P)),
    (BetaBinomial(TRIALS, P), stats.binom(TRIALS, P)),
    (BetaBinomial(TRIALS, P, 0.2), stats.betabinom(TRIALS, 5 * P, 5 * (1 - P))),
    (BetaBinomial(TRIALS, P, 1e-4), stats.betabinom(TRIALS, 1e4 * P, 1e4 * (1 - P))),
    (Beta(P, 0.2), stats.beta(5 * P, 5 * (1 - P))),
    (LogNormal(P, 0.7), stats.lognorm(0.7, scale=np.exp(P))),
]


@pytest.mark.parametrize(("ours", "theirs"), PAIRS)
def test_agrees_with_scipy(ours, theirs):
    q = np.array([[0.001], [0.03], [0.51], [0.975]])
    y = theirs.ppf(q)
    logs = theirs.logpmf(y) if hasattr(theirs.dist, "pmf") else None
    assert_allclose(ours.icdf(q), y, rtol=1e-8)
    assert_allclose(ours.cdf(y), theirs.cdf(y), atol=1e-6)
    assert_allclose(ours.logpdf(y), theirs.logpdf(y) if logs is None else logs, atol=1e-7)
    assert_allclose([ours.mean(), ours.variance()], theirs.stats(), rtol=1e-7)
    errors = ours.sample(4000, 0).mean(axis=0) - theirs.mean()
    assert np.all(np.abs(errors) < 4 * theirs.std() / np.sqrt(4000))
    assert_array_equal(ours[1:].cdf(y[2, 1:]), ours.cdf(y[2])[1:])


def test_a_mixture_lives_on_the_whole_numbers():
    dist = NegativeBinomial([[1.0], [20.0]], 0.1, [0.3, 0.7])
    k = np.arange(300.0)[:, None]
    masses = 0.3 * stats.nbinom.pmf(k, 10, 10 / 11) + 0.7 * stats.nbinom.pmf(k, 10, 1 / 3)
    assert_allclose(dist.cdf(k + 0.5), masses.cumsum(axis=0))
    assert_allclose(dist.variance(), (masses * k**2).sum() - (masses * k).sum() ** 2)
    assert np.isneginf(dist.logpdf([[-1], [0.5], [np.inf]])).all()
    assert dist.icdf([[0], [1]]).ravel().tolist() == [0, np.inf]
    crps = np.sum((masses.cumsum(axis=0) - (k >= 7)) ** 2)
    assert_allclose(metrics.crps(dist, [7]), crps, rtol=1e-6)


def test_a_fraction_of_a_trial_is_the_chance_of_one_more():
    dist, k = NegativeBinomial(2.6, -1 / 3.25), np.arange(6.0)[:, None]
    masses = 0.75 * stats.binom.pmf(k, 3, 0.8) + 0.25 * stats.binom.pmf(k, 4, 0.8)
    assert_allclose([np.exp(dist.logpdf(k)), dist.cdf(k)], [masses, masses.cumsum(axis=0)])
    assert_allclose([dist.mean(), dist.variance()], [[2.6], [np.sum(masses * (k - 2.6) ** 2)]])
    assert_allclose(np.mean(dist.sample(4000, 0) == 4), masses[4], atol=0.02)


def test_crps_of_large_counts_is_that_of_their_gamma():
    draws = stats.gamma(2, scale=5e5).ppf((np.arange(2000) + 0.5) / 2000)
    expected = np.abs(draws - 7e5).mean() - np.abs(draws - draws[:, None]).mean() / 2
    assert_allclose(metrics.crps(NegativeBinomial(1e6, 0.5), [7e5]), expected, rtol=2e-3)


def test_grades_have_quantiles_in_their_own_order():
    dist = Ordinal([[0.2, 0.5, 0.3], [0.6, 0.3, 0.1]], ["low", "mid", "high"])
    assert_allclose(dist.cdf("mid"), [0.7, 0.9])
    assert dist.icdf(0.5).tolist() == ["mid", "low"]
    assert dist[1:].interval(0.9)[1].tolist() == ["high"]


@pytest.mark.parametrize(
    "make",
    [
        lambda: NegativeBinomial(-1),
        lambda: NegativeBinomial(3, -0.5),
        lambda: NegativeBinomial([[1], [2]]),
        lambda: NegativeBinomial([1, 2], [1, 2, 3]),
        lambda: BetaBinomial(2.5, 0.5),
        lambda: Beta(1.5, 0.1),
    ],
)
def test_impossible_parameters_are_refused(make):
    with pytest.raises(InputError):
        make()
