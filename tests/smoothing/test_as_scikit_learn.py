"""Arguments that the kernel machines and the networks share with scikit-learn's estimators."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import decomposition, kernel_ridge, neighbors, neural_network
from sklearn import svm as libsvm
from sklearn.base import clone, is_classifier
from sklearn.exceptions import DataConversionWarning
from sklearn.gaussian_process.kernels import RBF, DotProduct, Matern, WhiteKernel

from occamkit import mlp, rvm, smoothing, svm
from occamkit.errors import InputError
from occamkit.kernels import FunctionKernel
from occamkit.latent import KernelPCA
from occamkit.smoothing import KernelRidge

RNG = np.random.default_rng(0)
X, NEW, Y = RNG.normal(size=(24, 3)), RNG.normal(size=(5, 3)), RNG.normal(size=24)

KERNELS = {
    "object": {"kernel": 2.0 * Matern(1.5) + DotProduct(0.5) ** 2},
    "white noise": {"kernel": RBF(0.8) + WhiteKernel(0.3)},
    "gamma is ignored": {"kernel": RBF(0.8), "gamma": 5.0},
    "function": {
        "kernel": lambda x, y, width: np.exp(-np.abs(x - y).sum() / width),
        "kernel_params": {"width": 2.0},
    },
    "function that returns an array": {"kernel": lambda x, y: np.array(x @ y + 1) ** 2},
}


@pytest.mark.parametrize("options", KERNELS.values(), ids=KERNELS)
def test_kernel_ridge_takes_the_same_kernels(options):
    ours, theirs = (E(0.2, **options).fit(X, Y) for E in (KernelRidge, kernel_ridge.KernelRidge))
    assert_allclose(ours.dual_coef_, theirs.dual_coef_, rtol=1e-7)
    assert_allclose(ours.predict(NEW), theirs.predict(NEW), rtol=1e-7)


@pytest.mark.parametrize("options", KERNELS.values(), ids=KERNELS)
def test_kernel_pca_takes_the_same_kernels(options):
    ours, theirs = (
        E(2, fit_inverse_transform=True, **options).fit(X)
        for E in (KernelPCA, decomposition.KernelPCA)
    )
    scores = theirs.transform(NEW)
    assert_allclose(ours.transform(NEW), scores, rtol=1e-7)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), rtol=1e-6)


def test_a_kernel_object_can_be_searched_and_the_fit_keeps_its_own_copy():
    model = KernelRidge(0.2, kernel=RBF([1.0, 1.0, 1.0]))
    model.set_params(kernel__length_scale=[0.5, 1, 2]).fit(X, Y)
    expected = kernel_ridge.KernelRidge(0.2, kernel=RBF([0.5, 1, 2])).fit(X, Y).predict(NEW)
    assert_allclose(model.set_params(kernel__length_scale=9.0).predict(NEW), expected)


def test_a_function_of_two_arrays_is_pointed_to_its_wrapper():
    with pytest.raises(InputError, match="FunctionKernel"):
        KernelRidge(0.2, kernel=np.multiply.outer).fit(X, Y)
    model = KernelRidge(0.2, kernel=FunctionKernel(np.inner)).fit(X, Y)
    assert_allclose(model.predict(NEW), kernel_ridge.KernelRidge(0.2).fit(X, Y).predict(NEW))


PEERS = [
    *((getattr(svm, name)(), getattr(libsvm, name)()) for name in ("SVC", "NuSVC", "SVR", "NuSVR")),
    (KernelRidge(), kernel_ridge.KernelRidge()),
    (smoothing.NeighborsClassifier(), neighbors.KNeighborsClassifier()),
    (
        mlp.MLPRegressor(4, max_steps=2),
        neural_network.MLPRegressor(hidden_layer_sizes=4, max_iter=2),
    ),
    (mlp.MLPClassifier(4, max_steps=2), neural_network.MLPClassifier(4, max_iter=2)),
    # Those with no namesake follow the support vector machines.
    (rvm.RVMRegressor(gamma=0.3), libsvm.SVR()),
    (rvm.RVMClassifier(gamma=0.3), libsvm.SVC()),
    (smoothing.NadarayaWatson(1.0), libsvm.SVR()),
    (smoothing.ParzenClassifier(1.0), libsvm.SVC()),
    (smoothing.KernelFisher(alpha=1.0, gamma=0.3), libsvm.SVC()),
]


@pytest.mark.parametrize("pair", PEERS, ids=lambda pair: type(pair[0]).__name__)
def test_a_single_column_of_targets_gives_the_same_shapes_and_warning(pair):
    y = (X[:, :1] > 0).astype(int) if is_classifier(pair[0]) else X[:, :1]

    def outcome(model):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model = clone(model).fit(X, y)
        n_warnings = sum(issubclass(one.category, DataConversionWarning) for one in caught)
        return model.predict(NEW).shape, n_warnings

    assert outcome(pair[0]) == outcome(pair[1])
