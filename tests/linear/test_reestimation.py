import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import minimize
from scipy.special import expit

from occamkit.errors import ConvergenceWarning
from occamkit.linear import reestimate_logistic, reestimate_regression

pytestmark = pytest.mark.filterwarnings("error")

RNG = np.random.default_rng(1)
X = RNG.normal(size=(60, 6))
TRUTH = np.array([2.0, -1.0, 0, 0, 0, 0])
Y = X @ TRUTH + RNG.normal(0, 0.5, 60)


def log_evidence(variances, beta):
    return stats.multivariate_normal(cov=X * variances @ X.T + np.eye(60) / beta).logpdf(Y)


@pytest.mark.parametrize("unit", [1.0, 1e-8])
def test_one_precision_ends_at_the_peak_of_the_evidence(unit):
    found = reestimate_regression(X, Y * unit)
    peak = minimize(lambda logs: -log_evidence(np.exp(-logs[0]), np.exp(logs[1])), [0, 0])
    alpha, beta = np.exp(peak.x)
    assert_allclose(found.weight_precision * unit**2, alpha, rtol=1e-4)
    assert_allclose(found.posterior.noise_precision * unit**2, beta, rtol=1e-4)
    assert_allclose(found.log_evidence_path[-1] + 60 * np.log(unit), -peak.fun)
    eigenvalues = beta * np.linalg.eigvalsh(X.T @ X)
    assert_allclose(found.effective_parameters, np.sum(eigenvalues / (alpha + eigenvalues)))


def test_the_shortcut_for_many_rows_counts_every_weight():
    found = reestimate_regression(X, Y, many_rows=True)
    mean = found.posterior.weights.mean
    assert_allclose(found.weight_precision, 6 / (mean @ mean), rtol=1e-5)
    assert_allclose(1 / found.posterior.noise_precision, np.mean((Y - X @ mean) ** 2), rtol=1e-5)


def test_a_precision_for_each_weight_switches_some_off():
    found = reestimate_regression(X, Y, per_weight=True)
    bounds = [(0, None)] * 6 + [(0.1, None)]
    peak = minimize(lambda v: -log_evidence(v[:6], v[6]), [4, 1, 0, 0, 0, 0, 4], bounds=bounds)
    assert found.posterior.log_evidence > -peak.fun - 1e-6
    beta = found.posterior.noise_precision
    assert_allclose(found.posterior.log_evidence, log_evidence(1 / found.weight_precision, beta))
    assert (peak.x == 0).any()
    assert_allclose(found.posterior.weights.mean == 0, peak.x[:6] == 0)


def test_a_gram_matrix_gives_a_relevance_vector_machine():
    x = np.linspace(-10, 10, 60)
    gram = np.exp(-((x[:, None] - x) ** 2) / 9)
    y = np.sinc(x / np.pi) + np.random.default_rng(0).normal(0, 0.1, 60)
    found = reestimate_regression(gram, y, per_weight=True, tol=1e-3)
    assert np.isfinite(found.weight_precision).sum() < 12
    assert np.std(found.posterior.predict_dist(gram).mean() - np.sinc(x / np.pi)) < 0.06


@pytest.mark.parametrize("per_weight", [False, True])
def test_logistic_ends_at_the_fixed_point(per_weight):
    labels = np.random.default_rng(0).random(60) < expit(X @ TRUTH)
    found = reestimate_logistic(X, labels, per_weight=per_weight)
    kept = np.isfinite(found.weight_precision)
    Z, w, alpha = X[:, kept], found.posterior.weights.mean[kept], found.weight_precision[kept]
    p = expit(Z @ w)
    gamma = 1 - alpha * np.linalg.inv(Z.T * p * (1 - p) @ Z + np.diag(alpha)).diagonal()
    assert_allclose(Z.T @ (labels - p), alpha * w, atol=1e-8)
    assert_allclose(alpha, gamma / w**2 if per_weight else gamma.sum() / (w @ w), rtol=1e-4)
    assert kept[0]
    assert kept.all() != per_weight


@pytest.mark.parametrize("per_weight", [False, True])
def test_nothing_to_learn_and_nothing_left_over(per_weight):
    unrelated = Y - X @ np.linalg.lstsq(X, Y)[0]
    found = reestimate_regression(X, unrelated, per_weight=per_weight)
    assert np.isinf(found.weight_precision).all()
    assert_allclose(found.posterior.predict_dist(X).variance(), np.mean(unrelated**2))
    with_zeros = np.column_stack([X[:, :2], np.zeros(60)])
    exact = reestimate_regression(with_zeros, X @ TRUTH, per_weight=per_weight)
    assert_allclose(exact.posterior.weights.mean, TRUTH[:3], atol=1e-12)


def test_the_cap_warns():
    with pytest.warns(ConvergenceWarning):
        reestimate_regression(X, Y, max_iter=2)


@pytest.mark.parametrize("per_weight", [False, True])
@pytest.mark.parametrize(("unit", "offset"), [(1.0, 2000.0), (1e6, 0.0)])
def test_a_year_or_large_units_do_not_hide_the_signal(per_weight, unit, offset):
    design = np.column_stack([X[:, 0] * unit + offset, X[:, 1], np.ones(60)])
    found = reestimate_regression(design, Y, per_weight=per_weight).posterior
    assert_allclose(found.weights.mean[:2], np.linalg.lstsq(design, Y)[0][:2], rtol=0.03)


def test_an_offset_in_y_is_not_taken_for_noise():
    design = np.column_stack([X, np.ones(60)])
    found = reestimate_regression(design, 1.7e9 + Y / 100).posterior
    noise_variance = np.linalg.lstsq(design, Y / 100)[1] / 53
    assert_allclose(1 / found.noise_precision, noise_variance, rtol=1e-3)
