import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_predict

from occamkit.kernels import FunctionKernel, SetKernel, SpectrumKernel
from occamkit.smoothing import (
    KernelFisher,
    KernelRidge,
    NadarayaWatson,
    NeighborsClassifier,
    ParzenClassifier,
)

MODELS = [KernelRidge, NadarayaWatson, KernelFisher, ParzenClassifier, NeighborsClassifier]
RNG = np.random.default_rng(0)
LABELS = np.arange(60) % 2
MOTIFS = ("GATTACA", "CCGTGGC")
DNA = ["".join(RNG.choice(list("ACGT"), 30 + i)) + MOTIFS[i % 2] * 4 for i in range(60)]


@pytest.mark.parametrize("model", MODELS)
def test_strings_a_function_and_a_matrix_agree(model):
    kernel = SpectrumKernel(3, normalize=True) ** 4
    method = "predict_proba" if hasattr(model, "predict_proba") else "predict"
    forms = [(kernel, DNA), (FunctionKernel(kernel), DNA), ("precomputed", kernel(DNA))]
    direct, *others = (
        cross_val_predict(model(kernel=k), X, LABELS, cv=2, method=method) for k, X in forms
    )
    assert np.mean((direct.reshape(60, -1)[:, -1] > 0.5) == LABELS) > 0.85
    for other in others:
        assert_allclose(other, direct, atol=1e-6)


@pytest.mark.parametrize("model", MODELS)
def test_sets(model):
    baskets = [{i % 7, f"a{i % 2}", f"b{i % 2}", f"c{i % 2}"} for i in range(60)]
    fitted = model(kernel=SetKernel()).fit(baskets, LABELS)
    assert_allclose(fitted.predict([{"a0", "b0", "c0"}, ["a1", "b1", "c1", 3]]), [0, 1], atol=0.3)
