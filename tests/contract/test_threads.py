"""Threads that wait for each other stall a small fit on a busy machine, so it must have one."""

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

from occamkit.linear import Ridge

from .cases import configured, problem_for
from .discovery import ON_MATRICES

pytestmark = pytest.mark.filterwarnings("ignore::occamkit.errors.OccamWarning")
# Other tests load libraries, such as torch, with OpenMP pools that no estimator here uses.
POOLS = ThreadpoolController().select(user_api="blas")


class Watched:
    """An array that notes how many threads there are whenever it is read."""

    def __init__(self, values):
        self.values, self.shape, self.threads = values, values.shape, set()

    def __len__(self):
        return len(self.values)

    def __array__(self, dtype=None, copy=None):
        self.threads.add(max(pool["num_threads"] for pool in POOLS.info()))
        return np.asarray(self.values, dtype)


@pytest.mark.parametrize(
    "name", [name for name in ON_MATRICES if not name.startswith(("decision", "selection"))]
)
def test_a_small_fit_has_one_thread_and_restores_the_limit(name):
    model = configured(name)
    rows = problem_for(name).seen
    X = Watched(rows["X"])
    with POOLS.limit(limits=2):
        before = POOLS.info()
        model.fit(X, rows["y"])
        assert POOLS.info() == before
    assert X.threads == {1}


def test_a_large_fit_keeps_its_threads():
    X = Watched(np.random.default_rng(0).normal(size=(3000, 300)))
    with POOLS.limit(limits=2):
        Ridge(1.0).fit(X, X.values[:, 0])
    assert X.threads == {2}
