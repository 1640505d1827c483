import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.neighbors import KernelDensity

from occamkit.decision import novelty_p_values, novelty_scores, novelty_threshold
from occamkit.errors import InputError


def test_scores_are_minus_the_log_density():
    model = KernelDensity().fit([[0.0]])
    assert_allclose(novelty_scores(model, [[0.0], [3.0]]), -norm.logpdf([0, 3]))


def test_p_values_of_exchangeable_rows_are_exactly_uniform():
    scores = np.random.default_rng(0).normal(size=20)
    p = [novelty_p_values(scores[i], np.delete(scores, i))[0] for i in range(20)]
    assert_allclose(np.sort(p), np.arange(1, 21) / 20)


@pytest.mark.parametrize("rate", [0.01, 0.05, 0.29, 0.999])
def test_threshold_agrees_with_p_values_under_ties(rate):
    reference, scores = np.random.default_rng(0).integers(0, 40, 99), np.arange(-1, 42, 0.5)
    flagged = scores > novelty_threshold(reference, rate)
    assert_array_equal(flagged, novelty_p_values(scores, reference) <= rate)


def test_bad_input_is_named():
    with pytest.raises(InputError, match="at least 99"):
        novelty_threshold(np.arange(98), 0.01)
    with pytest.raises(InputError, match="nan"):
        novelty_p_values([np.nan], [1, 2])
    with pytest.raises(InputError, match="score_samples"):
        novelty_scores(object(), [[0]])
