import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from occamkit.distributions import LogWarp
from occamkit.gp import GPRegressor, SparseGPRegressor
from occamkit.gp._table._fit import Budget, Recipe
from occamkit.gp._table._prior import Term
from occamkit.gp._table._screening import Screened
from occamkit.kernels import RBF, MixedMatern
from occamkit.linear import ARDRegression, BayesianLinearRegression
from occamkit.smoothing._additive import AdditiveRegressor
from occamkit.workflow.candidates._baseline import Average
from occamkit.workflow.encoding._encoder import Design
from occamkit.workflow.ensemble._calibrator import Calibrator
from occamkit.workflow.ensemble._numbers import NumberMember, NumberStack
from occamkit.workflow.suggest import _goals
from occamkit.workflow.suggest._beliefs import Belief
from occamkit.workflow.suggest._goals import Chance, Improvement, log_unit_improvement
from occamkit.workflow.suggest._search import choose_among

X = np.array([[0.0], [1], [2], [4], [5]])
Y = np.array([0.0, 1, 0.5, 0.8, -1])


def design(values):
    rows = np.reshape(values, (-1, 1)) * 1.0
    return Design(rows, rows, rows)


def blend(*models, weights=(1.0,), warp=None, scale=1.0, df=1e9):
    members = tuple(NumberMember("m", model, "plain", 5, warp) for model in models)
    calibrator = Calibrator(scale=scale, df=df)
    return NumberStack(members, np.array(weights), calibrator)


def gp(X=X, y=Y, noise=0.05):
    return GPRegressor(RBF(1.0), noise, normalize=False, optimize=False).fit(X, y)


def test_unit_improvement_matches_quadrature_and_its_asymptote():
    z = np.array([-8, -2, 0, 0.5, 6])
    expected = [integrate.quad(stats.norm.cdf, -40, one, epsabs=0)[0] for one in z]
    assert_allclose(np.exp(log_unit_improvement(z)), expected, rtol=1e-7)
    far = np.array([-1e3, -1e5, -1e12])
    assert_allclose(log_unit_improvement(far), stats.norm.logpdf(far) - np.log(far**2), rtol=1e-9)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("chosen", [[], [3.0, 6.0]])
def test_improvement_matches_draws_of_whole_functions(sign, chosen, monkeypatch):
    monkeypatch.setattr(_goals, "_DRAWS", 4096)
    model, new = gp(), [1.4, 2.7, 3.0, 7.0]
    goal = Improvement(blend(model), sign, None, design(X), np.random.default_rng(0))
    gains = np.exp(goal.given(design(chosen))(design(new)))

    draws = sign * model.sample(design(new + chosen).plain, 200_000, random_state=0)
    bar = draws[:, 4:].max(axis=1, initial=np.max(sign * model.predict(X)))
    assert_allclose(gains, np.maximum(draws[:, :4] - bar[:, None], 0).mean(axis=0), atol=2e-3)


def test_noise_does_not_make_a_well_known_row_attractive():
    known = np.zeros((400, 1))
    model = gp(known, np.ones(400), noise=4.0)
    goal = Improvement(blend(model), 1, None, design([0]), np.random.default_rng(0))
    assert choose_among(goal, design([0, 3]), 1) == [1]


def test_a_warped_members_gain_is_in_the_targets_units():
    model, new = gp(y=Y + 3, noise=1e-3), design([1.0])
    ensemble = blend(model, warp=LogWarp())
    goal = Improvement(ensemble, 1, None, new, np.random.default_rng(0))
    draws = np.exp(model.sample(new.plain, 100_000, random_state=0))
    expected = np.maximum(draws - np.exp(model.predict(new.plain)), 0).mean()
    assert_allclose(np.exp(goal.given(design([]))(new)), expected, rtol=0.05)


def test_chance_is_that_of_the_blends_own_distribution():
    ensemble = blend(gp(), gp(noise=0.5), scale=1.3, df=4, weights=(0.3, 0.7))
    new = design([0.5, 3, 9])
    below = ensemble.predict_dist(new).cdf(0.6)
    for sign, expected in ((-1, below), (1, 1 - below)):
        assert_allclose(np.exp(Chance(ensemble, sign, 0.6).given(design([]))(new)), expected)
    hopeless = Chance(blend(gp(), df=Calibrator().df), 1, 1e9).given(design([]))(design([1, 9]))
    assert -np.inf < hopeless[0] < hopeless[1]


def test_rescoring_only_the_leaders_picks_what_rescoring_all_would():
    rows = design(np.random.default_rng(0).uniform(-1, 6, 900))
    goal, expected = Chance(blend(gp()), 1, 0.5), []
    for _ in range(4):
        expected.append(goal.given(rows.take(np.array(expected, dtype=int)))(rows).argmax())
    assert choose_among(goal, rows, 4).tolist() == expected


@pytest.mark.parametrize(
    "fit",
    [
        GPRegressor().fit,
        SparseGPRegressor(n_inducing=8).fit,
        lambda X, y: Recipe((Term(MixedMatern()),)).fit(
            X, y, None, levels=np.zeros(2, int), n_classes=0, budget=Budget(99, 99, 99, 8)
        ),
        BayesianLinearRegression().fit,
        ARDRegression().fit,
        lambda X, y: AdditiveRegressor.fit(X, y, owners=np.arange(2)),
        lambda X, y: Screened(np.array([1]), GPRegressor().fit(X[:, [1]], y)),
    ],
)
def test_every_kind_of_member_gives_moments_without_its_noise(fit):
    rng = np.random.default_rng(0)
    inputs, new = rng.normal(size=(40, 2)), rng.normal(size=(150, 2))
    model = fit(inputs, inputs.sum(axis=1) + 0.3 * rng.normal(size=40))
    belief, rows = Belief.of(blend(model))[0], Design(new, new, new)
    means, variances, covariance = belief.moments(rows, rows.take(np.array([3, 140])))

    noise = model.predict_dist(new).variance() - variances
    assert_allclose([means, belief.mean(rows)], [model.predict_dist(new).mean()] * 2, atol=1e-7)
    assert noise.min() > 0.03
    assert_allclose(noise, noise[0], rtol=1e-5)
    assert_allclose(covariance[[3, 140], [0, 1]], variances[[3, 140]], rtol=1e-5)


def test_a_model_that_knows_nothing_spreads_its_batch():
    rows = design(np.linspace(-2, 2, 41))
    goal = Improvement(blend(Average(0, 1)), 1, None, rows, np.random.default_rng(0))
    assert np.diff(np.sort(rows.plain[choose_among(goal, rows, 3), 0])).min() > 1
