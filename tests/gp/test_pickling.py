import pickle

import numpy as np
from numpy.testing import assert_array_equal

from occamkit.gp import GPRegressor


def test_a_pickle_grows_with_the_rows_and_not_their_square():
    X = np.random.default_rng(0).normal(size=(400, 2))
    model = GPRegressor(optimize=False).fit(X, np.sin(X[:, 0]))
    stds = model.predict_dist(X[:5]).std()
    saved = pickle.dumps(model)
    assert len(saved) < 20 * X.nbytes
    assert_array_equal(pickle.loads(saved).predict_dist(X[:5]).std(), stds)
