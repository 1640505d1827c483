import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from occamkit.distributions import Categorical, LogWarp, Mixture, Normal, StudentT, Transformed
from occamkit.errors import InputError

LOC = np.array([0.0, 1.0, 2.0])
PARTS = [Normal(-LOC, 0.5), StudentT(5 * LOC, 2, 5), Transformed(Normal(LOC, 0.7), LogWarp())]
REFERENCES = [stats.norm(-LOC, 0.5), stats.t(5, 5 * LOC, 2), stats.lognorm(0.7, scale=np.exp(LOC))]


@pytest.mark.parametrize("weights", [[0.2, 0.5, 0.3], [[1, 0, 0], [0.1, 0.2, 0.7], [0, 0.5, 0.5]]])
def test_matches_weighted_sums_of_scipy(weights):
    dist = Mixture(PARTS, weights)

    def average(method, *args):
        shares = np.transpose(weights)
        return sum(w * getattr(r, method)(*args) for w, r in zip(shares, REFERENCES, strict=True))

    y, q = np.array([[-3.0], [0.5], [12]]), np.array([[1e-30], [1e-6], [0.3], [0.5], [0.99]])
    assert_allclose(dist.logpdf(y), np.log(average("pdf", y)), rtol=1e-12)
    assert_allclose(dist.cdf(y), average("cdf", y), rtol=1e-12)
    assert_allclose(average("cdf", dist.icdf(q)) / q, 1, rtol=1e-10)
    assert_allclose(average("sf", dist.icdf(1 - 2.0**-45)), 2.0**-45, rtol=1e-10)
    assert_allclose(dist.mean(), average("mean"), rtol=1e-9)
    assert_allclose(dist.variance(), average("moment", 2) - average("mean") ** 2, rtol=1e-9)
    assert stats.kstest(average("cdf", dist.sample(2000, 0)).ravel(), "uniform").pvalue > 0.01
    assert_allclose(dist[[2, 0]].icdf(0.3), dist.icdf(0.3)[[2, 0]])
    assert dist[[]].icdf(0.3).shape == dist[[]].cdf(0.3).shape == (0,)


def test_quantiles_of_far_apart_and_narrow_components():
    rng = np.random.default_rng(0)
    loc = rng.normal(size=(3, 20_000)) * 10 ** rng.uniform(-3, 4, size=(3, 20_000))
    scale = 10 ** rng.uniform(-4, 3, size=loc.shape)
    weights, q = rng.dirichlet([0.3] * 3, size=20_000), rng.random(20_000)
    y = Mixture(map(Normal, loc, scale), weights).icdf(q)
    assert_allclose((weights.T * stats.norm.cdf(y, loc, scale)).sum(axis=0), q, atol=2e-8)


def test_quantiles_land_exactly_on_point_masses():
    dist = Mixture([Normal(-1, 0), Normal(0, 0), Normal(3, 0)], [0.25, 0.25, 0.5])
    assert_array_equal(dist.icdf([0, 0.1, 0.3, 0.6, 1]), [-1, -1, 0, 3, 3])
    spike = Mixture([Normal(1, 0), Normal(0, 1)], [0.5, 0.5])
    assert_allclose(spike.icdf([0.25, 0.5, 0.9]), [0, 1, 1], atol=1e-12)


def test_variance_survives_a_large_offset():
    assert_allclose(Mixture([Normal(1e9, 1), Normal(1e9 + 2, 1)], [0.5, 0.5]).variance(), 2)


def test_a_component_without_weight_has_no_effect():
    dist = Mixture([StudentT(0, 1, [1, 5]), PARTS[2][:2]], [[0, 1], [1, 0]])
    assert_allclose(dist.variance(), [REFERENCES[2].var()[0], 5 / 3])
    assert_array_equal(dist.icdf(0), [0, -np.inf])
    assert_array_equal(dist.tail_index(), [np.inf, 5])


@pytest.mark.parametrize(
    ("components", "weights", "message"),
    [
        ([], [], "same number of rows"),
        ([PARTS[0], Normal(0, 1)], [0.5, 0.5], "same number of rows"),
        (PARTS, [0.5, 0.5], "needs"),
        (PARTS, [1, 1, 1], "sum to 3"),
        (PARTS, [1, 1, -1], "zero or positive"),
        ([Categorical([[1.0]])], [1], "not a Categorical"),
    ],
)
def test_bad_input(components, weights, message):
    with pytest.raises(InputError, match=message):
        Mixture(components, weights)
