import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline

from occamkit.basis import Polynomial
from occamkit.errors import InputError
from occamkit.latent import PCA
from occamkit.linear import LeastSquares
from occamkit.selection import bootstrap_parameters

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 1))
Y = 2 * X[:, 0] + RNG.normal(0, np.abs(X[:, 0]))


def test_uneven_noise_gives_the_sandwich_errors_not_the_classical_ones():
    found = bootstrap_parameters(LeastSquares(), X, Y, n_repeats=600)
    peer = sm.OLS(Y, sm.add_constant(X)).fit()
    assert_allclose(found.estimate, peer.params[1])
    assert_allclose(found.standard_error, peer.HC0_se[1], rtol=0.1)
    assert found.standard_error > 1.3 * peer.bse[1]
    expected = peer.params[1] + np.array([-1, 1]) * 1.645 * peer.HC0_se[1]
    assert_allclose(np.ravel(found.interval(0.9)), expected, atol=0.3 * peer.HC0_se[1])


def test_a_model_without_a_target():
    found = bootstrap_parameters(PCA(1), X, parameter="mean_", n_repeats=400)
    assert_allclose(found.standard_error, X.std() / 20, rtol=0.12)


def test_a_pipeline_a_function_and_a_dataframe_agree():
    model = make_pipeline(Polynomial(2), LeastSquares())
    named = bootstrap_parameters(model, pl.DataFrame({"x": X[:, 0]}), Y, n_repeats=5)
    called = bootstrap_parameters(model, X, Y, parameter=lambda fit: fit[-1].coef_, n_repeats=5)
    assert named.draws.shape == (5, 2)
    assert_array_equal(named.draws, called.draws)


def test_a_rare_class_is_never_lost():
    labels = np.arange(400) == 0
    found = bootstrap_parameters(
        DummyClassifier(), X, labels, parameter="class_prior_", n_repeats=9
    )
    assert_allclose(found.draws[:, 1], 1 / 400)


def test_unusable_parameters_are_named():
    with pytest.raises(InputError, match="LeastSquares has no 'slope'"):
        bootstrap_parameters(LeastSquares(), X, Y, parameter="slope")
    with pytest.raises(InputError, match="On resample 0"):
        bootstrap_parameters(LeastSquares(), X, Y, parameter=lambda _: np.nan)
