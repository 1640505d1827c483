from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from occamkit.distributions import LogWarp
from occamkit.gp import GPRegressor, SparseGPRegressor
from occamkit.gp.table._fit import Budget, Recipe
from occamkit.gp.table._prior import Term
from occamkit.gp.table._screening import Screened
from occamkit.kernels import RBF, MixedMatern
from occamkit.linear import ARDRegression, BayesianLinearRegression
from occamkit.smoothing._additive import AdditiveRegressor
from occamkit.workflow.encoding._encoder import Design
from occamkit.workflow.ensemble._calibrator import Calibrator
from occamkit.workflow.ensemble._numbers import NumberMember, NumberStack
from occamkit.workflow.suggest import _draws
from occamkit.workflow.suggest._front import Undominated, expected_excess
from occamkit.workflow.suggest._members import LatentPosterior
from occamkit.workflow.suggest._posteriors import Posterior
from occamkit.workflow.suggest._search import choose_among

X = np.array([[0.0], [1], [2], [4], [5]])
Y = np.array([0.0, 1, 0.5, 0.8, -1])


def design(values):
    rows = np.reshape(values, (-1, 1)) * 1.0
    return Design(rows, rows, rows)


def blend(model, warp=None):
    member = NumberMember("m", model, "plain", 5, warp)
    return NumberStack((member,), np.ones(1), Calibrator(df=1e9))


def gp(y=Y, noise=0.05):
    return GPRegressor(RBF(1.0), noise, normalize=False, optimize=False).fit(X, y)


class OneProcess(Posterior):
    weights = np.ones(1)

    def moments(self, rows, others):
        own = LatentPosterior.of(blend(gp()))[0].moments(design(rows), design(others))
        return tuple(part[None] for part in own)

    def on_scale(self, values):
        return values


def test_expected_excess_matches_quadrature():
    z = np.array([-20, -8, -2, 0, 0.5, 6])
    expected = [integrate.quad(stats.norm.cdf, -40, one, epsabs=0)[0] for one in z]
    assert_allclose(expected_excess(z), expected, rtol=1e-7)


def volume(points):
    """Return what points (..., n, M) dominate above 0, by inclusion and exclusion."""
    subsets = [np.array(x) for x in product([False, True], repeat=points.shape[-2]) if any(x)]
    shared = (points[..., own, :].min(axis=-2).clip(0).prod(axis=-1) for own in subsets)
    return sum((-1) ** (own.sum() + 1) * x for own, x in zip(subsets, shared, strict=True))


@pytest.mark.parametrize("n_objectives", [1, 2, 3, 4])
def test_expected_gain_is_the_mean_rise_in_hypervolume(n_objectives):
    rng = np.random.default_rng(n_objectives)
    points, counts = rng.uniform(-0.1, 1, (2, 5, n_objectives)), np.array([[1, 1, 1, 1, 0]] * 2) > 0
    mean, std = rng.uniform(0.5, 0.9, n_objectives), rng.uniform(0.1, 0.4, n_objectives)
    rest = Undominated.above(np.zeros(n_objectives), 2).without_all(points, counts)
    gains = rest.expected_gain(*(np.tile(x[:, None, None], (1, 2, 1)) for x in (mean, std)))

    normals = stats.norm.ppf(stats.qmc.Sobol(n_objectives, seed=0).random(2**14))
    for gain, own in zip(gains[:, 0], points[:, :4], strict=True):
        both = np.hstack([np.tile(own, (len(normals), 1, 1)), (mean + std * normals)[:, None]])
        assert_allclose(gain, volume(both).mean() - volume(own), rtol=0.01)


def test_draws_at_a_batch_give_the_improvement_of_whole_functions(monkeypatch):
    monkeypatch.setattr(_draws, "N_DRAWS", 8192)
    chosen, new = np.array([[3.0], [6.0], [3.3]]), np.array([[1.4], [2.7], [3.0], [7.0]])
    draws = _draws.Draws(OneProcess(), X, np.random.default_rng(0))
    bars = np.max([draws.add(row) for row in chosen], axis=0)[:, None]
    means, stds, *_ = draws.at(new)
    gains = draws.spread * np.mean(stds * expected_excess((means - bars) / stds), axis=0)

    whole = gp().sample(np.vstack([new, chosen]), 200_000, random_state=0)
    expected = np.maximum(whole[:, :4] - whole[:, 4:].max(axis=1, keepdims=True), 0).mean(axis=0)
    assert_allclose(gains, expected, atol=5e-3)


def test_a_warped_members_moments_are_in_the_targets_units():
    model, new = gp(Y + 3, noise=1e-3), design([1.0, 1.1])
    means, _, covariance = LatentPosterior.of(blend(model, LogWarp()))[0].unwarped_moments(new, new)
    draws = np.exp(model.sample(new.plain, 100_000, random_state=0))
    assert_allclose(means, draws.mean(axis=0), rtol=0.01)
    assert_allclose(covariance, np.cov(draws.T), rtol=0.05)


class Coverage:
    """A score that falls near the chosen rows."""

    def __init__(self):
        self.chosen = []

    def add(self, row):
        self.chosen.append(row)

    def __call__(self, rows):
        return rows[:, 1] - sum(np.exp(-9 * (rows[:, 0] - one[0]) ** 2) for one in self.chosen)


def test_rescoring_only_the_leaders_picks_what_rescoring_all_would():
    rows, score, expected = np.random.default_rng(0).random((900, 2)), Coverage(), []
    for _ in range(6):
        expected.append(np.where(np.isin(range(900), expected), -9, score(rows)).argmax())
        score.add(rows[expected[-1]])
    assert choose_among(Coverage(), rows, (), 6).tolist() == expected


@pytest.mark.parametrize(
    "fit",
    [
        GPRegressor(plug_in=True).fit,
        SparseGPRegressor(n_inducing=8).fit,
        lambda X, y: Recipe((Term(MixedMatern()),)).fit(
            X, y, None, levels=np.zeros(2, int), n_classes=0, budget=Budget(99, 99, 99, 8)
        ),
        BayesianLinearRegression(plug_in=True).fit,
        ARDRegression(plug_in=True).fit,
        lambda X, y: AdditiveRegressor.fit(X, y, owners=np.arange(2)),
        lambda X, y: Screened(np.array([1]), GPRegressor(plug_in=True).fit(X[:, [1]], y)),
    ],
)
def test_every_kind_of_member_gives_moments_without_its_noise(fit):
    rng = np.random.default_rng(0)
    inputs, new = rng.normal(size=(40, 2)), rng.normal(size=(150, 2))
    model = fit(inputs, inputs.sum(axis=1) + 0.3 * rng.normal(size=40))
    member, rows = LatentPosterior.of(blend(model))[0], Design(new, new, new)
    means, variances, covariance = member.moments(rows, rows.take(np.array([3, 140])))

    noise = model.predict_dist(new).variance() - variances
    assert_allclose(means, model.predict_dist(new).mean(), atol=1e-7)
    assert noise.min() > 0.03
    assert_allclose(noise, noise[0], rtol=1e-5)
    assert_allclose(covariance[[3, 140], [0, 1]], variances[[3, 140]], rtol=1e-5)
