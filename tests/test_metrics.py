import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from occamkit import metrics
from occamkit.distributions import Categorical, LogWarp, Mixture, Normal, StudentT, Transformed
from occamkit.errors import InputError, NumericalError

LOC, SCALE, Y = np.array([0.0, 1, -2, 4]), np.array([1, 0.1, 3, 2]), np.array([0.2, 1.5, -2, 1])
DIST = Normal(LOC, SCALE)
CLASSES = Categorical([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]], ["b", "a", "c"])


def test_scores_of_numbers():
    assert_allclose(metrics.log_score(DIST, Y), stats.norm.logpdf(Y, LOC, SCALE).mean())
    assert_allclose(metrics.pit(DIST, Y), stats.norm.cdf(Y, LOC, SCALE))
    assert_allclose(metrics.rmse(DIST, Y), np.sqrt((0.04 + 0.25 + 9) / 4))
    assert metrics.coverage(DIST, Y) == 0.75
    assert metrics.coverage(DIST, Y, level=0.5) == 0.5
    assert metrics.log_score(Normal([0, 0], 0), [0, 1]) == -np.inf


def test_scores_of_classes():
    assert_allclose(metrics.log_score(CLASSES, ["b", "a"]), np.log(0.7 * 0.3) / 2)
    assert_allclose(metrics.brier(CLASSES, ["b", "a"]), (0.14 + 0.86) / 2)
    assert metrics.accuracy(CLASSES, ["b", "a"]) == 0.5


@pytest.mark.parametrize("df", [0.8, 1, 1.01, 3, 1e7, None])
def test_crps_matches_its_defining_integral(df):
    dist, unit = (Normal(1, 2), stats.norm) if df is None else (StudentT(1, 2, df), stats.t(df))
    below = integrate.tanhsinh(lambda t: unit.cdf(t) ** 2, -np.inf, 1.5).integral
    above = integrate.tanhsinh(lambda t: unit.sf(t) ** 2, 1.5, np.inf).integral
    assert_allclose(metrics.crps(dist, [4]), 2 * (below + above), rtol=1e-7)


def test_crps_of_hard_normal_mixtures_matches_the_closed_form():
    rng = np.random.default_rng(0)
    loc = rng.normal(size=(3, 600)) * 10 ** rng.uniform(-1, 2, size=(3, 600))
    scale, y = 10 ** rng.uniform(-4, 1, size=loc.shape), 30 * rng.normal(size=600)
    weights = rng.dirichlet([1, 1, 1], size=600).T

    def mean_distance(mean, sd):
        return mean * (2 * stats.norm.cdf(mean / sd) - 1) + 2 * sd * stats.norm.pdf(mean / sd)

    between = mean_distance(loc - loc[:, None], np.hypot(scale, scale[:, None]))
    expected = (weights * mean_distance(y - loc, scale)).sum(axis=0)
    expected -= (weights * weights[:, None] * between).sum(axis=(0, 1)) / 2
    dist = Mixture(map(Normal, loc, scale), weights.T)
    assert_allclose(metrics.crps(dist, y), expected.mean(), rtol=1e-7)
    assert_allclose([metrics.crps(dist[i], y[i]) for i in range(10)], expected[:10], rtol=1e-6)


@pytest.mark.parametrize("scale", [1e-3, 0.5, 3])
@pytest.mark.parametrize("y", [-2.0, 1.001, 1e4])
def test_crps_of_a_log_normal_matches_the_closed_form(scale, y):
    t, cdf = np.log(y) / scale if y > 0 else -np.inf, stats.norm.cdf
    tails = cdf(t - scale) - cdf(-scale / np.sqrt(2))
    expected = y * (2 * cdf(t) - 1) - 2 * np.exp(scale**2 / 2) * tails
    assert_allclose(metrics.crps(Transformed(Normal(0, scale), LogWarp()), [y]), expected)


def test_crps_of_a_bounded_student_matches_sampling():
    dist = Transformed(StudentT(0, 0.5, 3), LogWarp(), (0.01, 50))
    draws = np.exp(0.5 * np.random.default_rng(0).standard_t(3, size=(400_000, 2)).clip(-99, 99))
    a, b = draws[((draws > 0.01) & (draws < 50)).all(axis=1)].T
    assert_allclose(metrics.crps(dist, [2]), np.mean(abs(a - 2) - abs(a - b) / 2), rtol=0.01)


def test_crps_of_point_masses():
    for dist in (Normal([1, 1], 0), StudentT([1, 1], 0, 3), Mixture([Normal([1, 1], 0)], [1])):
        assert metrics.crps(dist, [1, 4]) == 1.5
    coin = Mixture([Normal(0, 0), Normal(1, 0)], [0.3, 0.7])
    assert_allclose(metrics.crps(coin, [1]), 0.09, rtol=1e-5)


@pytest.mark.parametrize(("offset", "unit"), [(0, 1e-9), (0, 1e9), (1.7e9, 1)])
def test_crps_by_quadrature_follows_the_units(offset, unit):
    dist = Mixture([Normal(offset + unit * LOC, unit * SCALE)], [1])
    assert_allclose(metrics.crps(dist, offset + unit * Y) / unit, metrics.crps(DIST, Y), rtol=1e-6)


def test_an_infinite_crps_is_refused():
    with pytest.raises(NumericalError, match="finite bounds"):
        metrics.crps(Transformed(StudentT(0, 0.1, 50), LogWarp()), [1])


@pytest.mark.parametrize("name", [name for name in metrics.__all__ if name.islower()])
def test_a_column_of_outcomes_is_refused(name):
    dist, y = (CLASSES, np.array(["a", "b"])) if name in ("brier", "accuracy") else (DIST, Y)
    predictions = {"kaplan_meier": (), "concordance": (LOC,)}.get(name, (dist,))
    with pytest.raises(InputError, match="ravel"):
        getattr(metrics, name)(*predictions, y[:, None])


@pytest.mark.parametrize(
    ("score", "dist", "y", "message"),
    [
        (metrics.rmse, DIST, [1], "one outcome per row"),
        (metrics.pit, LOC, Y, "predict_dist"),
        (metrics.crps, DIST, [0, np.nan, 0, 0], "row 1"),
        (metrics.log_score, DIST[[]], [], "no rows"),
        (metrics.crps, CLASSES, ["a", "b"], "for numbers"),
        (metrics.brier, DIST, Y, "for classes"),
        (metrics.accuracy, CLASSES, ["a", "z"], "'z' is not one of the classes"),
    ],
)
def test_bad_input(score, dist, y, message):
    with pytest.raises(InputError, match=message):
        score(dist, y)
