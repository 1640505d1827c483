import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

from occamkit.errors import InputError, NumericalError
from occamkit.kernels import RBF
from occamkit.smoothing import NadarayaWatson, ParzenClassifier, ParzenDensity
from occamkit.smoothing._leave_one_out import LeaveOneOut
from occamkit.smoothing._rows import Rows, indicators

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(120, 2)), RNG.normal(size=(7, 2))
Y = np.sin(2 * X[:, 0]) + 0.3 * RNG.normal(size=120)
LABELS = np.digitize(Y, [-0.5, 0.5])
WIDTHS = np.array([0.3, 0.8])


def windows(A, B, widths):
    return stats.norm.pdf(A[:, None], B, widths).prod(axis=2)


def shares_of_others(A, widths):
    weights = windows(A, A, widths) * (1 - np.eye(len(A)))
    return weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("window", [{"bandwidth": WIDTHS}, {"kernel": RBF(WIDTHS)}])
def test_regression_is_the_conditional_of_the_joint_density(window):
    model = NadarayaWatson(target_bandwidth=0.2, **window).fit(X, Y)
    weights = windows(NEW, X, WIDTHS)
    joint = weights @ stats.norm.pdf(0.4, Y, 0.2)
    assert_allclose(model.predict(NEW), weights @ Y / weights.sum(axis=1))
    assert_allclose(model.predict_dist(NEW).logpdf(0.4), np.log(joint / weights.sum(axis=1)))


def test_many_targets_share_a_grid_that_keeps_the_mean():
    x, y = np.random.default_rng(1).normal(size=(2, 1000, 1))
    model = NadarayaWatson(0.5, target_bandwidth=0.4).fit(x, y[:, 0])
    dist, weights = model.predict_dist(NEW[:, :1]), windows(NEW[:, :1], x, 0.5)
    density = weights @ stats.norm.pdf(0.4, y[:, 0], 0.4) / weights.sum(axis=1)
    assert len(dist.components) < 300
    assert_allclose(dist.mean(), model.predict(NEW[:, :1]))
    assert_allclose(np.exp(dist.logpdf(0.4)), density, rtol=2e-3)


@pytest.mark.parametrize(
    ("task", "targets"),
    [("regression", Y[:, None]), ("classification", indicators(LABELS, 3)), ("density", X[:, :0])],
)
def test_gradient_matches_finite_differences(task, targets):
    rows = Rows.merge(X, targets, 1 + np.arange(120) % 3)
    criterion, queries = LeaveOneOut(rows, task), rows.sample(50)
    changes = [
        criterion.loss(WIDTHS * np.exp(h), queries)[0]
        - criterion.loss(WIDTHS / np.exp(h), queries)[0]
        for h in 1e-5 * np.eye(2)
    ]
    assert_allclose(criterion.loss(WIDTHS, queries)[1], np.array(changes) / 2e-5, rtol=1e-6)


@pytest.mark.parametrize("factor", [1.0, 0.02])
def test_losses_match_dense_formulas_however_narrow_the_windows(factor):
    logs = stats.norm.logpdf(X[:, None], X, factor * WIDTHS).sum(axis=2)
    np.fill_diagonal(logs, -np.inf)
    error = np.mean((special.softmax(logs, axis=1) @ Y - Y) ** 2) / Y.var()
    density = special.logsumexp(logs, axis=1).sum() + 120 * np.log(2 * np.pi)
    cases = ("regression", Y[:, None], 60 * np.log(error)), ("density", X[:, :0], -density)
    for task, targets, expected in cases:
        criterion = LeaveOneOut(Rows.merge(X, targets), task)
        assert_allclose(criterion.loss(factor * WIDTHS, np.arange(120))[0], expected, rtol=1e-10)


def test_bandwidths_are_the_leave_one_out_optima():
    def best(loss):
        return optimize.minimize_scalar(loss, bounds=(0.05, 2)).x

    x = X[:, :1]
    model = NadarayaWatson().fit(x, Y)
    error = best(lambda h: np.square(shares_of_others(x, h) @ Y - Y).sum())
    assert_allclose(model.bandwidth_, error, rtol=0.03)

    shares = shares_of_others(x, model.bandwidth_)
    score = best(lambda h: -np.log((shares * windows(Y[:, None], Y[:, None], h)).sum(axis=1)).sum())
    assert_allclose(model.target_bandwidth_, score, rtol=0.1)
    by_kernel = NadarayaWatson(kernel=RBF(model.bandwidth_)).fit(x, Y)
    assert_allclose(by_kernel.target_bandwidth_, model.target_bandwidth_)

    density = best(lambda h: -np.log((windows(x, x, h) * (1 - np.eye(120))).sum(axis=1)).sum())
    assert_allclose(ParzenDensity().fit(x).bandwidth_, density, rtol=0.03)


def test_an_irrelevant_column_gets_a_wide_window():
    relevant, irrelevant = NadarayaWatson().fit(X, Y).bandwidth_
    assert irrelevant > 5 * relevant


@pytest.mark.parametrize("stray", [0, 1e9])
def test_density_is_the_mean_of_normals_even_far_away(stray):
    points, new = np.vstack([X, [stray, 0]]), np.vstack([NEW, [1e3, 0], [stray + 0.5, 0]])
    logs = stats.norm.logpdf(new[:, None], points, WIDTHS).sum(axis=2)
    found = ParzenDensity(WIDTHS).fit(points).score_samples(new)
    assert_allclose(found, special.logsumexp(logs, axis=1, b=1 / 121), rtol=1e-6)


def test_samples_have_the_moments_of_the_density():
    draws = ParzenDensity(WIDTHS).fit(X).sample(20000, random_state=0)
    assert_allclose(draws.var(axis=0), X.var(axis=0) + WIDTHS**2, rtol=0.04)


def test_a_rounded_column_keeps_a_width():
    rounded = np.column_stack([X[:, 0], X[:, 1].round()])
    assert ParzenDensity().fit(rounded).bandwidth_[1] > 0.499


def test_classifier_is_bayes_rule():
    joint = windows(NEW, X, WIDTHS) @ np.eye(3)[LABELS]
    found = ParzenClassifier(WIDTHS).fit(X, LABELS).predict_proba(NEW)
    assert_allclose(found, joint / joint.sum(axis=1, keepdims=True))


def test_no_square_matrix_is_held():
    x = np.random.default_rng(0).normal(size=(3000, 1))
    tracemalloc.start()
    NadarayaWatson(max_tuning_rows=200).fit(x, np.sin(x[:, 0])).predict(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000**2


def test_bad_windows_name_their_cause():
    with pytest.raises(InputError, match="each of the 2 columns"):
        NadarayaWatson([1, 2, 3]).fit(X, Y)
    with pytest.raises(InputError, match="not both"):
        ParzenClassifier(1.0, kernel=RBF()).fit(X, LABELS)
    with pytest.raises(InputError, match="negative values"):
        NadarayaWatson(kernel="linear").fit(X, Y).predict(NEW)
    with pytest.raises(NumericalError, match="use bandwidth"):
        NadarayaWatson(kernel=RBF(1.0)).fit(X, Y).predict([[100, 0]])
    with pytest.raises(InputError, match="Column 1 is constant"):
        ParzenDensity().fit(X * [1, 0])


@pytest.mark.parametrize("window", [{}, {"bandwidth": 0.4}, {"kernel": RBF(0.4)}])
def test_the_prior_takes_over_far_from_the_data(window):
    x, far = X[:, :1], [[-8.0], [8.0]]
    model, textbook = (NadarayaWatson(prior_count=k, **window).fit(x, Y) for k in (1, 0))
    dist = model.predict_dist(far)
    assert_allclose([dist.mean(), model.predict(far)], [textbook.predict(far)] * 2)
    errors = np.mean((Y - dist.mean()[:, None]) ** 2, axis=1)
    assert_allclose(dist.std() ** 2, errors + model.target_bandwidth_**2, rtol=1e-6)
    assert (textbook.predict_dist(far).std() < dist.std() / 2).all()

    model, textbook = (ParzenClassifier(prior_count=k, **window).fit(x, LABELS) for k in (1, 0))
    assert_allclose(model.predict_proba(far), 1 / 3, rtol=1e-6)
    assert (model.predict(far) == textbook.predict(far)).all()


def test_many_bandwidths_do_not_fit_noise():
    rng = np.random.default_rng(0)
    inputs, noise = rng.normal(size=(440, 30)), rng.normal(size=440)
    known, new = slice(40), slice(40, None)
    # Forty rows can misjudge their spread by a quarter, which no method could know.
    noise[known] = stats.zscore(noise[known])
    dist = NadarayaWatson().fit(inputs[known], noise[known]).predict_dist(inputs[new])
    low, high = dist.interval(0.95)
    assert np.mean((low < noise[new]) & (noise[new] < high)) > 0.9
    assert np.std(dist.mean() - noise[new]) < 1.15
    classifier = ParzenClassifier().fit(inputs[known], noise[known] > 0)
    right = classifier.predict_proba(inputs[new])[np.arange(400), 1 * (noise[new] > 0)]
    assert -np.log(right).mean() < np.log(2) + 0.1
