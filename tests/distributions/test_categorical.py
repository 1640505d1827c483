import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from occamkit.distributions import Categorical
from occamkit.errors import InputError

PROBS = np.array([[0.2, 0.5, 0.3], [0.0, 0.0, 1.0]])
DIST = Categorical(PROBS, ["z", "a", "m"])


def test_unsorted_classes():
    assert_allclose(DIST.logpdf(["z", "m"]), [np.log(0.2), 0])
    assert_allclose(DIST.logpdf("a"), [np.log(0.5), -np.inf])
    assert_allclose(np.exp(DIST.logpdf(DIST.classes[:, None])), PROBS.T)
    assert_array_equal(DIST.mode(), ["a", "m"])
    assert_array_equal(DIST[[1]].mode(), ["m"])
    assert_allclose(DIST.entropy(), stats.entropy(PROBS, axis=1))


def test_sample_frequencies():
    shares = (DIST.sample(20_000, 0)[:, :, None] == DIST.classes).mean(axis=0)
    assert_allclose(shares, PROBS, rtol=0.04)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DIST.logpdf(["z", "q"]), r"'q' is not one of the classes \('z', 'a', 'm'\)"),
        (lambda: Categorical([[0.5, 0.5]]).logpdf(["1"]), "'1' is not one"),
        (lambda: DIST.logpdf(["z"] * 3), "2 distributions"),
        (lambda: DIST.interval(0.9), "probs or mode"),
        (DIST.std, "probs or mode"),
        (lambda: Categorical([[0.5, 0.5], [0.5, 0.4]]), "0.9 in row 1"),
        (lambda: Categorical(PROBS, ["a", "b"]), "each class"),
        (lambda: Categorical(PROBS, ["a", "b", "a"]), "twice"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
