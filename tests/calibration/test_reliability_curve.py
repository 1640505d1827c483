import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.calibration import calibration_curve

from occamkit.calibration import expected_calibration_error, reliability_curve
from occamkit.distributions import Categorical

RNG = np.random.default_rng(0)
DIST = Categorical(RNG.dirichlet([1, 2], 200))
LABELS = DIST.sample(1, RNG)[0]


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_curve_matches_scikit_learn_and_weights_are_copies(strategy):
    observed, stated = calibration_curve(LABELS, DIST.probs[:, 1], n_bins=10, strategy=strategy)
    curve = reliability_curve(DIST, LABELS, strategy=strategy)
    assert_allclose([curve.stated, curve.observed], [stated, observed])
    weights = np.arange(200) % 3
    rows = np.arange(200).repeat(weights)
    assert_allclose(
        expected_calibration_error(DIST, LABELS, strategy=strategy, sample_weight=weights),
        expected_calibration_error(DIST[rows], LABELS[rows], strategy=strategy),
    )


def test_error_by_hand():
    dist = Categorical([[1, 0, 0], [0.2, 0.55, 0.25], [0.25, 0.2, 0.55]], list("abc"))
    assert_allclose(expected_calibration_error(dist, list("aba")), 2 * 0.05 / 3)
    assert_allclose(expected_calibration_error(dist, list("aba"), positive_class="a"), 0.55 / 3)
