import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from occamkit.rvm import RVMClassifier, RVMRegressor


@pytest.mark.parametrize("machine", [RVMRegressor, RVMClassifier])
def test_copied_rows_change_nothing(machine):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3))
    y = X[:, 0] + 0.5 * rng.normal(size=60)
    y = y > 0 if machine is RVMClassifier else y
    once = machine(gamma=0.5).fit(X, y)
    thrice = machine(gamma=0.5).fit(X.repeat(3, axis=0), y.repeat(3))
    assert_allclose(thrice.predict_dist(X + 0.1).logpdf(y), once.predict_dist(X + 0.1).logpdf(y))
    assert_array_equal(thrice.relevance_, 3 * once.relevance_)
