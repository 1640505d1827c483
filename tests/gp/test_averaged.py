import numpy as np
from numpy.testing import assert_allclose
from scipy import stats

from occamkit.gp.table._averaged import AveragedGP, Observations, prior

IS_LEVEL = np.array([False, False, True])


def observations(n, signal, noise=0.1):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.random((n, 2)), rng.integers(4, size=n)])
    y = stats.zscore(signal(X) + noise * rng.normal(size=n))
    weights, known = rng.uniform(0.5, 2, n), rng.uniform(0, 1e-3, n)
    return Observations(X, IS_LEVEL, np.ones(3), y[:, None], np.zeros(1), weights, known)


def kernel(theta, X, Y):
    w, a, (b, c, _) = np.split(np.exp(theta), [3, 6])

    def pair(x, y):
        gaps = w * np.where(IS_LEVEL, 0.5 * (x != y), (x - y) ** 2)
        r = np.sqrt(5 * gaps.sum())
        joint = b * (1 + r + r**2 / 3) * np.exp(-r) + c * np.exp(-gaps.sum() / 2)
        effects = a @ ((1 + np.sqrt(3 * gaps)) * np.exp(-np.sqrt(3 * gaps)))
        curved = 1.44 * np.prod([np.sum((z[:2] - 0.5) ** 2) - 1 / 6 for z in (x, y)])
        return 0.3 + curved + joint + effects

    return np.array([[pair(x, y) for y in Y] for x in X])


def covariance(theta, rows):
    return kernel(theta, rows.X, rows.X) + np.diag(np.exp(theta[-1]) / rows.weights + rows.known)


def test_the_gradient_is_that_of_a_students_density_and_moments_those_of_conditioning():
    rows, rng = observations(9, lambda X: X.sum(axis=1)), np.random.default_rng(1)
    theta, y = rng.multivariate_normal(*prior(rows.shares)), rows.targets[:, 0]
    model = AveragedGP.at(rows, theta[None])

    def density(theta):
        return stats.multivariate_t(shape=covariance(theta, rows), df=4).logpdf(y)

    slopes = [(density(theta + step) - density(theta - step)) / 2e-5 for step in 1e-5 * np.eye(9)]
    assert_allclose(model.gradient_and_information()[0][0], slopes, atol=1e-6)
    rise = AveragedGP.at(rows, theta[None] + 1).log_evidence() - model.log_evidence()
    assert_allclose(rise, density(theta + 1) - density(theta))

    new = np.array([[0.2, 0.9, 1], [0.5, 0.5, 7]])
    across = kernel(theta, new, rows.X)
    gain = across @ np.linalg.inv(covariance(theta, rows))
    expected = model.scales[0] * (kernel(theta, new, new) - gain @ across.T)
    means, variances, covariances = model.moments(new, new)
    assert_allclose(means[0], gain @ y, atol=1e-8)
    assert_allclose(covariances[0], expected, atol=1e-8)
    assert_allclose(variances[0], expected.diagonal(), atol=1e-8)


def test_draws_of_the_hyperparameters_match_importance_sampling():
    rows, rng = observations(12, lambda X: np.sin(5 * X[:, 0]), 0.3), np.random.default_rng(0)
    proposed = rng.multivariate_normal(*prior(rows.shares), 20_000)
    logs = AveragedGP.at(rows, proposed).log_evidence()
    weights = np.exp(logs - logs.max())
    mean = np.average(proposed, axis=0, weights=weights)
    std = np.sqrt(np.average((proposed - mean) ** 2, axis=0, weights=weights))

    drawn = AveragedGP.fit(rows, 400, 6, rng).theta
    assert np.abs(mean - prior(rows.shares)[0]).max() > 0.7
    assert np.all(np.abs(drawn.mean(axis=0) - mean) < 0.4 * std)
    assert_allclose(drawn.std(axis=0), std, rtol=0.3)


def test_a_new_level_is_more_uncertain_if_the_known_ones_differ():
    rng, new = np.random.default_rng(0), np.array([[0.5, 0.5, 9]])
    stds = []
    for effect in (0, 3):
        rows = observations(30, lambda X, effect=effect: 2 * X[:, 0] + effect * (X[:, 2] % 2))
        stds.append(np.sqrt(AveragedGP.fit(rows, 16, 8, rng).moments(new, new)[1].mean()))
    assert stds[1] > 1.5 * stds[0]


def test_a_few_poor_corners_count_against_all_the_others():
    rng, d = np.random.default_rng(0), 8
    corners = rng.integers(2, size=(24, d)) * 1.0
    X = np.vstack([corners[:4], rng.uniform(0.2, 0.8, (8, d))])
    y = stats.zscore(-np.sum((X - 0.5) ** 2, axis=1))
    rows = Observations(
        X, np.zeros(d, bool), np.ones(d), y[:, None], np.zeros(1), np.ones(12), np.zeros(12)
    )
    means = AveragedGP.fit(rows, 8, 6, rng).moments(corners[4:], X[:0])[0].mean(axis=0)
    assert_allclose(means, y[:4].mean(), atol=0.3)
