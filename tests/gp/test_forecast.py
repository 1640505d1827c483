"""The Kalman filter against the dense Gaussian process that it stands for."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats

from occamkit.gp.forecast._fit import Evidence, Series
from occamkit.gp.forecast._model import States
from occamkit.gp.forecast._scales import ScaledForecasters
from occamkit.gp.forecast._seasons import Season, as_months, calendar_seasons, likely_seasons
from occamkit.gp.forecast._trend import Trend

SLOPE_MEMORY, MEMORY, PERIOD = 6.0, 3.0, 5.0


def plain_series(times, y):
    return Series(times, np.empty((len(y), 0)), np.empty(0, dtype=int), y, np.ones(len(y)))


@pytest.fixture
def evidence_and_kernel():
    """Irregular times, one of them twice, with weights and a feature. The last three are new."""
    rng = np.random.default_rng(0)
    t = np.append(0, rng.exponential(1, 27).cumsum())
    t[8] = t[7]
    x, weights = rng.normal(size=(28, 1)), np.append(rng.uniform(0.5, 2, 25), np.ones(3))
    series = Series(t[:25], x[:25], np.array([0]), rng.normal(size=25).cumsum(), weights[:25])
    states = States(Trend((SLOPE_MEMORY,), (MEMORY,)), (Season(PERIOD, (1, 2)),), 1.0)
    evidence, theta = Evidence(series, states, slice(None)), rng.normal(-1, 1, 8)

    noise, level, slope, departure, shape, detail, drift, effect = np.exp(theta)
    earlier, apart = np.minimum.outer(t, t), np.abs(t[:, None] - t)
    fade = np.exp(-t / SLOPE_MEMORY)
    # The double integral of an Ornstein-Uhlenbeck kernel.
    ends = fade[:, None] + fade - np.exp(-apart / SLOPE_MEMORY) - 1
    first, second = (np.cos(2 * np.pi * k * apart / PERIOD) for k in (1, 2))
    C = evidence.free[0] + level * earlier + departure * np.exp(-apart / MEMORY)
    C += slope * SLOPE_MEMORY * (2 * earlier + SLOPE_MEMORY * ends)
    C += (shape + drift * earlier) * first + (detail / 4 + drift / 2 * earlier) * second
    return evidence, theta, C + effect * x * x.T + np.diag(noise / weights), t, x


def test_the_evidence_is_that_of_the_kernels(evidence_and_kernel):
    evidence, theta, C, *_ = evidence_and_kernel
    dense = stats.multivariate_normal(cov=C[:25, :25]).logpdf(evidence.y)
    # The times between rows are rounded to six digits.
    assert_allclose(evidence(theta)[0] - 12.5 * np.log(2 * np.pi), dense, rtol=1e-5)


def test_the_gradient_matches_finite_differences(evidence_and_kernel):
    evidence, theta, *_ = evidence_and_kernel
    changes = [evidence(theta + d)[0] - evidence(theta - d)[0] for d in 1e-5 * np.eye(len(theta))]
    assert_allclose(evidence(theta)[1], np.array(changes) / 2e-5, atol=1e-5)


def test_a_forecast_is_the_conditional_gaussian(evidence_and_kernel):
    evidence, theta, C, t, x = evidence_and_kernel
    found = evidence.forecaster(theta).forecast(t[25:], x[25:])
    gains = linalg.solve(C[:25, :25], C[:25, 25:]).T
    assert_allclose(found.mean(), evidence.center + evidence.spread * gains @ evidence.y, atol=1e-4)
    variances = np.diag(C[25:, 25:] - gains @ C[:25, 25:])
    assert_allclose(found.variance(), evidence.spread**2 * variances, rtol=1e-5)


@pytest.mark.parametrize("power", [0.0, 1.0])
def test_the_evidence_tells_seasons_that_multiply_from_those_that_add(power):
    t, rng = np.arange(120.0), np.random.default_rng(0)
    z = 1 + 0.02 * t + 0.3 * np.sin(np.pi * t / 6)
    truth, y = (x if power else np.exp(x) for x in (z, z + 0.02 * rng.normal(size=120)))
    fit = ScaledForecasters.fit(plain_series(t[:96], y[:96]), [(Season.of(12, 1),)])
    assert fit.powers == (power,)
    assert_allclose(fit.forecast(t[96:], np.empty((24, 0))).mean(), truth[96:], rtol=0.03)


@pytest.mark.parametrize(
    ("step", "count", "periods"),
    [
        (1 / 24, 100, [1]),
        (1 / 24, 1000, [1, 7]),
        (1, 100, [7]),
        (1, 800, [7, 365]),
        (7, 200, [365]),
    ],
)
def test_dates_get_the_seasons_that_they_can_show(step, count, periods):
    seasons = calendar_seasons(step * np.arange(count), in_months=False)
    assert [round(one.period) for one in seasons] == periods


@pytest.mark.parametrize("row", [60, 87, 95])
def test_one_slip_does_not_return_every_year(row):
    t, rng = np.arange(120.0), np.random.default_rng(0)
    truth = 10 + 0.1 * t + np.sin(np.pi * t / 6)
    y = truth + 0.2 * rng.normal(size=120) + 30 * (t == row)
    fit = ScaledForecasters.fit(plain_series(t[:96], y[:96]), [(Season.of(12, 1),)])
    assert_allclose(fit.forecast(t[96:], np.empty((24, 0))).mean(), truth[96:], atol=0.6)


@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_a_forecast_does_not_depend_on_the_unit(unit):
    t = np.arange(40.0)
    y = 5 + t + np.random.default_rng(0).normal(size=40)
    fits = (ScaledForecasters.fit(plain_series(t, k * y), [()]) for k in (1, unit))
    usual, scaled = (fit.forecast(t + 40, np.empty((40, 0))) for fit in fits)
    assert_allclose(scaled.interval(), unit * np.array(usual.interval()), rtol=1e-3)


def test_months_are_equally_long():
    days = np.array(["1969-12-01", "2024-02-01", "2024-03-01", "2024-04-16"], "datetime64[D]")
    assert_allclose(as_months(days.astype(float)), [-1, 649, 650, 651.5])


@pytest.mark.parametrize("period", [4, 7, 12, 24, 17.3])
def test_a_period_is_found_without_a_calendar(period):
    t, rng = np.arange(200.0), np.random.default_rng(0)
    y = 0.1 * t + np.exp(np.sin(2 * np.pi * t / period)) + 0.2 * rng.normal(size=200)
    choices = [(), *((one,) for one in likely_seasons(t, y))]
    (season,) = ScaledForecasters.fit(plain_series(t, y), choices).forecasters[0].states.seasons
    assert_allclose(season.period, period, rtol=0.01)
