"""The Gaussian process behind TableModel, against dense algebra and quadrature."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from occamkit.gp.table import _evidence
from occamkit.gp.table._blocks import partition
from occamkit.gp.table._evidence import Evidence
from occamkit.gp.table._fit import Budget, Recipe
from occamkit.gp.table._inputs import InputViews
from occamkit.gp.table._prior import Prior, Term
from occamkit.gp.table._sites import GaussianNoise, Probit
from occamkit.kernels import Interactions, MixedMatern, TreeLike

LEVELS = np.array([0, 0, 3])
TERMS = (Term(MixedMatern()), Term(TreeLike(), evened=True), Term(Interactions(), evened=True))
ONE_BLOCK, BLOCKS = Budget(200, 200, 200, 6), Budget(60, 30, 40, 6)


def table(n, seed=0):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=(n, 2)), rng.integers(0, 3, n)])
    return X, 5 + 3 * (np.sin(2 * X[:, 0]) + (X[:, 2] == 1) + 0.3 * rng.normal(size=n))


def fit(X, y, budget=ONE_BLOCK, weights=None, n_classes=0, **options):
    recipe = Recipe(TERMS[:2], **options)
    return recipe.fit(X, y, weights, levels=LEVELS, n_classes=n_classes, budget=budget)


def evidence_of(Y, likelihood, relevance_sd=2.0, varying=False, weights=None):
    X = table(len(Y))[0]
    views = InputViews.learn(X, LEVELS, rotate=False)
    features = views.noise_features(views(X)) if varying else np.empty((len(Y), 0))
    prior = Prior(TERMS, views.n_levels, relevance_sd, features.shape[1])
    weights = np.ones(len(Y)) if weights is None else weights
    theta = prior.center + 0.3 * np.random.default_rng(1).normal(size=len(prior.center))
    return Evidence(prior, likelihood, views(X), Y, features, weights), theta


def covariance(evidence, theta):
    slopes = theta[len(theta) - 1 - evidence.features.shape[1] : -1]
    noise = np.exp(theta[-1] + evidence.features @ slopes) / evidence.weights
    return evidence.prior.kernel(theta)(evidence.X) + np.diag(noise)


def differences(function, theta):
    steps = 1e-5 * np.eye(len(theta))
    return np.array([(function(theta + h) - function(theta - h)) / 2e-5 for h in steps])


@pytest.mark.parametrize(("dtype", "atol"), [(np.float64, 1e-6), (np.float32, 5e-3)])
@pytest.mark.parametrize(
    ("n_outputs", "relevance_sd", "varying"),
    [(1, 2.0, False), (3, 2.0, False), (1, 0.0, False), (1, 2.0, True), (3, 0.0, True)],
)
def test_the_gradient_matches_finite_differences_of_the_density(
    n_outputs, relevance_sd, varying, dtype, atol, monkeypatch
):
    monkeypatch.setattr(_evidence, "_PRECISIONS", ((dtype, 0.0),))
    rng = np.random.default_rng(2)
    Y, weights = rng.normal(size=(41, n_outputs)), rng.uniform(0.5, 2, 41)
    evidence, theta = evidence_of(Y, GaussianNoise(), relevance_sd, varying, weights)

    def density(at):
        return stats.multivariate_normal(cov=covariance(evidence, at)).logpdf(Y.T).sum()

    found = evidence.slopes(theta, np.arange(41), np.array([1.0, -1.0, 1.0])[:n_outputs])
    assert_allclose(found.gradient, differences(density, theta), atol=atol)


def test_the_average_information_matches_its_definition():
    y = np.random.default_rng(2).normal(size=41)
    evidence, theta = evidence_of(y[:, None], GaussianNoise(), varying=True)
    precision = np.linalg.inv(covariance(evidence, theta))
    moves = differences(lambda at: covariance(evidence, at), theta) @ precision @ y
    found = evidence.slopes(theta, np.arange(41), np.ones(1)).information
    assert_allclose(found, moves @ precision @ moves.T / 2, rtol=1e-3, atol=5e-3)


def test_probit_sites_match_the_moments_found_by_quadrature():
    signs = np.where(table(30)[1] > 6, 1.0, -1.0)
    evidence, theta = evidence_of(signs[:, None], Probit())
    for _ in range(40):
        evidence.refine(theta, np.arange(30))
    kernel = evidence.prior.kernel(theta)
    values, noise = evidence.values[:, 0], evidence.factors
    posterior = np.linalg.inv(np.linalg.inv(kernel(evidence.X)) + np.diag(1 / noise))
    means, variances = posterior @ (values / noise), posterior.diagonal()
    cavity_variances = 1 / (1 / variances - 1 / noise)
    cavity_means = cavity_variances * (means / variances - values / noise)
    nodes, masses = special.roots_hermitenorm(120)
    f = cavity_means + np.sqrt(cavity_variances) * nodes[:, None]
    tilted = masses[:, None] * special.ndtr(signs * f)
    assert_allclose(np.average(f, axis=0, weights=tilted), means, atol=1e-3)
    assert_allclose(np.average((f - means) ** 2, axis=0, weights=tilted), variances, atol=1e-3)


def dense_prediction(model, block, hidden, X):
    """Condition on the block's rows but the hidden ones, and predict X in the target's units."""
    posterior, kept, X = block.posterior, ~np.isin(block.rows, hidden), model.views(X)
    noise = posterior.noise_variance * posterior.noise_factors[kept]
    cross = posterior.kernel(posterior.X[kept], X)
    solved = np.linalg.solve(posterior.kernel(posterior.X[kept]) + np.diag(noise), cross)
    variances = posterior.kernel.diag(X) - np.sum(cross * solved, axis=0) + posterior.noise_variance
    means = model.center + model.spread * posterior.y[kept, 0] @ solved
    return np.array([means, model.spread * np.sqrt(variances)])


@pytest.mark.parametrize("budget", [ONE_BLOCK, BLOCKS], ids=["one block", "blocks"])
@pytest.mark.parametrize("unit_size", [1, 4])
def test_leave_out_matches_refits_without_each_unit(budget, unit_size):
    (X, y), units = table(90), np.arange(90) // unit_size
    model = replace(fit(X, y, budget, np.linspace(0.5, 1.5, 90)), leverage=0.0)
    assert (len(model.blocks) > 1) == (budget is BLOCKS)
    expected = np.full((2, 90), np.nan)
    for block in model.blocks:
        for row in block.box.rows_of(model.views(X)):
            hidden = np.flatnonzero(units == units[row])
            expected[:, [row]] = dense_prediction(model, block, hidden, X[[row]])
    found = model.leave_out(X, units)[1]
    assert_allclose([found.mean(), found.std()], expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_leave_out_of_classes_matches_the_model_without_the_row(n_classes):
    X, y = table(60)
    labels = 1.0 * (y.argsort().argsort() * n_classes // 60)
    model = replace(fit(X, labels, n_classes=n_classes, likelihood=Probit()), leverage=0.0)
    expected = [model.without([row]).predict_dist(X[[row]]).probs[0] for row in range(8)]
    assert_allclose(model.leave_out(X, np.arange(60))[1].probs[:8], expected, atol=1e-7)


@pytest.mark.parametrize("budget", [ONE_BLOCK, BLOCKS], ids=["one block", "blocks"])
def test_without_forgets_those_rows_alone(budget):
    (X, y), new, hidden = table(90), table(40, seed=1)[0], np.arange(0, 90, 3)
    model = fit(X, y, budget)
    found = model.without(hidden).predict_dist(new)
    for block in model.blocks:
        rows = block.box.rows_of(model.views(new))
        expected = dense_prediction(model, block, hidden, new[rows])
        assert_allclose([found.mean()[rows], found.std()[rows]], expected, rtol=1e-6, atol=1e-6)
    assert_allclose(model.predict(new), model.predict_dist(new).mean())


def test_the_log_evidence_is_the_density_of_the_target_in_its_own_units():
    X, y = table(50)
    model = fit(X, y)
    posterior = model.blocks[0].posterior
    cov = model.spread**2 * (
        posterior.kernel(model.views(X)) + posterior.noise_variance * np.eye(50)
    )
    expected = stats.multivariate_normal(np.full(50, y.mean()), cov).logpdf(y)
    assert_allclose(model.log_evidence_, expected, rtol=1e-8)


@pytest.mark.parametrize("overlap", [0, 0.05])
@pytest.mark.parametrize("kind", ["smooth", "tied", "alike"])
def test_boxes_tile_the_space(kind, overlap):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 3))
    X = {"smooth": X, "tied": np.round(2 * X), "alike": 1.0 * (X > 2)}[kind]
    boxes = list(partition(X, rng.permutation(1000), np.array([1, 2, 0.5]), 60, overlap))
    on_cuts = np.arange(-4, 4, 0.5)[:, None] * np.ones(3)
    points = np.vstack([X, on_cuts, 1e3 * rng.normal(size=(200, 3))])
    homes = np.concatenate([box.rows_of(points) for box, _ in boxes])
    assert_array_equal(np.sort(homes), np.arange(len(points)))
    assert all(0 < len(set(own)) == len(own) <= 60 for _, own in boxes)
    if kind == "smooth":
        assert all(set(box.rows_of(X)) <= set(own) for box, own in boxes)
