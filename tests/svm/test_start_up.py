import pickle
import subprocess
import sys

import numpy as np

from occamkit.svm import SVR

SCRIPT = """
import pickle, sys
from occamkit import calibration, gp, latent, smoothing
model, X = pickle.load(sys.stdin.buffer)
latent.BayesianPCA().fit(X).score(X)
print(model.predict(X)[0], *{"numba", "sklearn.cluster"} & set(sys.modules))
"""


def test_predicting_loads_no_compiler():
    X = np.random.default_rng(0).normal(size=(30, 3))
    model = SVR().fit(X, X[:, 0])
    printed = subprocess.check_output(
        [sys.executable, "-c", SCRIPT], input=pickle.dumps((model, X))
    )
    prediction, *heavy = printed.split()
    assert heavy == []
    np.testing.assert_allclose(float(prediction), model.predict(X)[0])
