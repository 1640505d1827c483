import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from occamkit.errors import InputError
from occamkit.selection import stacking_weights


def test_weights_match_expectation_maximisation():
    y = np.random.default_rng(0).standard_t(4, size=(300, 1))
    logs = stats.norm([0, 0, 1, 30], [0.8, 3, 1, 1]).logpdf(y)
    weights, densities = np.full(4, 0.25), np.exp(logs)
    for _ in range(5000):
        weights = weights * (densities / (densities @ weights)[:, None]).mean(axis=0)
    assert_allclose(stacking_weights(logs), weights, atol=1e-5)
    assert_allclose(stacking_weights(logs - 1e4 * y**2), weights, atol=1e-5)


def test_models_with_disjoint_support_get_their_share_of_rows():
    logs = np.where(np.repeat(np.eye(3), [1, 99, 900], axis=0), 0.0, -np.inf)
    assert_allclose(stacking_weights(logs), [0.001, 0.099, 0.9], rtol=1e-4)


def test_one_model_gets_everything_and_twins_share():
    assert_allclose(stacking_weights([[-3.0], [2.0]]), [1])
    assert_allclose(stacking_weights([[-3.0, -3.0], [2.0, 2.0]]), [0.5, 0.5])


@pytest.mark.parametrize("logs", [[], [1.0], [[0, np.nan]], [[0, np.inf]], [[-np.inf, -np.inf]]])
def test_bad_densities_are_refused(logs):
    with pytest.raises(InputError, match="log_densities"):
        stacking_weights(logs)
