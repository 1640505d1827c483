from inspect import signature

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.gaussian_process import kernels as peer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

from occamkit import basis, gp, latent, smoothing, svm
from occamkit.errors import InputError, NotFittedError
from occamkit.kernels import RBF, BasisKernel, Linear, Matern, OnColumns, Periodic

X = np.random.default_rng(0).uniform(-3, 3, size=(40, 1))
Y = np.sin(2 * X[:, 0])
KINDS = [
    kind
    for package in (gp, latent, smoothing, svm)
    for kind in (getattr(package, name) for name in package.__all__)
    if "kernel" in signature(kind).parameters
]


@pytest.mark.parametrize("kind", KINDS)
def test_setting_a_nested_parameter_leaves_a_shared_kernel_alone(kind):
    shared = RBF(1.0)
    changed, other = kind(kernel=shared), kind(kernel=shared)
    assert changed.set_params(kernel__length_scale=[2, 3]) is changed
    assert changed.get_params()["kernel__length_scale"] == (2, 3)
    assert (clone(changed).kernel, other.kernel) == (RBF([2, 3]), RBF(1.0))


def test_a_grid_search_scores_the_kernels_that_it_names():
    lengths, fixed = [0.01, 0.7, 50.0], {"noise_variance": 0.01, "optimize": False}
    pipeline = make_pipeline(gp.GPRegressor(RBF(), **fixed))
    search = GridSearchCV(pipeline, {"gpregressor__kernel__length_scale": lengths}).fit(X, Y)
    scores = [cross_val_score(gp.GPRegressor(RBF(h), **fixed), X, Y).mean() for h in lengths]
    assert_allclose(search.cv_results_["mean_test_score"], scores)
    assert search.best_estimator_[0].kernel == RBF(0.7)


def test_paths_reach_into_composite_kernels():
    kernel = 2 * Matern() + OnColumns(Periodic(), 0) * Linear()
    assert kernel.with_params(**kernel.get_params()) == kernel
    changed = kernel.with_params(
        left__left__value=5, left__right__nu=1.5, right__left__kernel__period=7
    )
    assert changed == 5 * Matern(nu=1.5) + OnColumns(Periodic(period=7), 0) * Linear()


def test_a_new_kernel_is_set_before_its_parameters():
    model = svm.SVR().set_params(kernel__right__nu=0.5, kernel__right=Matern(), kernel=2 * RBF())
    assert model.kernel == 2 * Matern(nu=0.5)


def test_a_cloned_basis_kernel_stays_fitted():
    kernel = BasisKernel(basis.Polynomial(2).fit(X))
    assert_allclose(clone(gp.GPRegressor(kernel)).kernel(X), kernel(X))


def test_a_scikit_learn_kernel_keeps_its_own_parameters():
    assert svm.SVC(kernel=peer.RBF()).set_params(kernel__length_scale=3).kernel == peer.RBF(3)


@pytest.mark.parametrize(
    ("kernel", "change", "message"),
    [
        (RBF(), {"kernel__width": 1}, "no parameter 'width'. It has: length_scale"),
        (2 * RBF(), {"kernel__length_scale": 1}, "right__length_scale"),
        (RBF(), {"kernel__length_scale__x": 1}, "no parameter"),
        (RBF(), {"kernel__length_scale": -1}, "must be a positive number"),
        (None, {"kernel__length_scale": 1}, "such as kernel=RBF"),
    ],
)
def test_a_bad_parameter_is_named_and_changes_nothing(kernel, change, message):
    model = gp.GPRegressor(kernel)
    with pytest.raises(InputError, match=message):
        model.set_params(tol=5, **change)
    assert model.get_params() == gp.GPRegressor(kernel).get_params()


@pytest.mark.filterwarnings("ignore::occamkit.errors.OccamWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_a_failed_refit_leaves_no_old_answers_for_the_new_columns(kind):
    wide = np.hstack([X, X**2])
    model = kind().fit(wide[:12], Y[:12] > 0)
    with pytest.raises(InputError):
        model.fit(np.full((12, 3), np.nan), Y[:12] > 0)
    with pytest.raises(NotFittedError):
        (model.predict if hasattr(model, "predict") else model.transform)(np.ones((2, 3)))
