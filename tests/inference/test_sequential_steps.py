import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from occamkit.inference._sequential_steps import best_precision, climb


@pytest.mark.parametrize("max_steps", [1, 3, 1000])
def test_updates_equal_a_fresh_inversion(max_steps):
    rng = np.random.default_rng(0)
    design = rng.normal(size=(30, 12))
    # The last column is the best single guess, and redundant once its two parts are in use.
    design[:, -1] = design[:, 0] + design[:, 1] + 0.7 * design[:, -1]
    y = 3 * (design[:, 0] + design[:, 1]) + 0.3 * rng.normal(size=30)
    gram, projections = design.T @ design, design.T @ y
    table, linear, precision = gram.copy(), projections.copy(), np.full(12, np.inf)

    climb(table, linear, precision, np.zeros(12), max_steps, 1e-9)

    used = np.isfinite(precision)
    assert used[-1] == (max_steps < 1000)
    covariance = np.linalg.inv(gram[used][:, used] + np.diag(precision[used]))
    cross = gram[used][:, ~used]
    assert_allclose(table[used][:, used], -covariance, atol=1e-12)
    assert_allclose(table[used][:, ~used], covariance @ cross, atol=1e-12)
    assert_allclose(table[~used][:, ~used], gram[~used][:, ~used] - cross.T @ covariance @ cross)
    assert_allclose(linear[used], covariance @ projections[used])
    assert_allclose(linear[~used], projections[~used] - cross.T @ linear[used])


@pytest.mark.parametrize("old", [0.3, 40.0, np.inf])
@pytest.mark.parametrize("signal", [0.0, 2.0])
def test_best_precision_maximises_the_direct_marginal(signal, old):
    column, noise = np.random.default_rng(0).normal(size=(2, 8))
    y = signal * column + 0.1 * noise

    def evidence(precision):
        return multivariate_normal(cov=np.eye(8) + np.outer(column, column) / precision).logpdf(y)

    new, gain = best_precision(column @ column, (column @ y) ** 2, old)

    assert np.isfinite(new) == bool(signal)
    assert_allclose(gain, evidence(new) - evidence(old), atol=1e-12)
    assert evidence(new) >= max(map(evidence, np.geomspace(1e-2, 1e4, 100)))
