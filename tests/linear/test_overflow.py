import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier

from occamkit import linear
from occamkit.errors import InputError, NotFittedError, NumericalError
from occamkit.rvm import RVMClassifier, RVMRegressor

pytestmark = pytest.mark.filterwarnings("ignore::occamkit.errors.OccamWarning")

X = np.random.default_rng(0).normal(size=(40, 2)) / 100
Y = X @ [300, 100] + 0.1 * np.random.default_rng(1).normal(size=40)
WITH_VARIANCE = [
    linear.ARDRegression(),
    linear.BayesianLinearRegression(),
    linear.BayesianLogisticRegression(),
    RVMClassifier("linear"),
    RVMRegressor("linear"),
]
OTHERS = [
    linear.GaussianDiscriminant(),
    linear.LeastSquares(),
    linear.LeastSquaresClassifier(),
    linear.LMSRegressor(random_state=0),
    linear.LogisticRegression(C=1e4),
    linear.Perceptron(),
    linear.Ridge(),
]


def fitted(model, edges=(-2, 2)):
    return clone(model).fit(X, np.digitize(Y, edges) if is_classifier(model) else Y)


@pytest.mark.parametrize("model", WITH_VARIANCE + OTHERS, ids=repr)
def test_a_prediction_that_overflows_names_its_row(model):
    with pytest.raises(NumericalError, match="Row 1 of X is too far"):
        fitted(model).predict([[0, 0], [1e308, 1e308]])


@pytest.mark.parametrize("edges", [(0,), (-2, 2)])
@pytest.mark.parametrize("model", WITH_VARIANCE, ids=repr)
def test_a_variance_that_overflows_names_its_row(model, edges):
    model = fitted(model, edges)
    for method in (model.predict_dist, model.predict_latent):
        with pytest.raises(NumericalError, match="Row 1 of X is too far"):
            method([[0, 0], [1e200, 0]])


def test_far_rows_are_numbered_across_blocks():
    new = np.zeros((400_000, 2))
    new[-1] = 1e200
    with pytest.raises(NumericalError, match="Row 399999 of X"):
        fitted(linear.BayesianLogisticRegression()).predict_latent(new)


def test_short_of_overflow_probabilities_reach_the_probit_limit():
    model = fitted(linear.BayesianLogisticRegression(variance_scale=1), (0,))
    log_odds = model.coef_[0, 0] / np.sqrt(np.pi / 8 * model.coef_cov_[0, 0])
    assert_allclose(model.predict_proba([[1e140, 0]])[0, 1], 1 / (1 + np.exp(-log_odds)))


def test_a_far_row_has_no_density():
    assert fitted(linear.GaussianDiscriminant()).score_samples([[1e200, 0]]) == -np.inf


@pytest.mark.parametrize("unit", [1e-200, 1e200])
@pytest.mark.parametrize("alpha_1", [0.0, 1e-6])
def test_ard_takes_columns_whose_precisions_overflow(unit, alpha_1):
    model = linear.ARDRegression(alpha_1=alpha_1)
    assert_allclose(clone(model).fit(unit * X, Y).coef_ * unit, model.fit(X, Y).coef_)


@pytest.mark.parametrize("model", WITH_VARIANCE + OTHERS, ids=repr)
def test_a_failed_fit_leaves_no_stale_model(model):
    model, wider = fitted(model), np.hstack([X, X])
    with pytest.raises(InputError, match="y has 3"):
        model.fit(wider, [0, 1, 0])
    with pytest.raises(NotFittedError):
        model.predict(wider)


@pytest.mark.parametrize("given", [{"weight_precision": 1e-300}, {"noise_precision": 1e300}])
def test_a_precision_that_overflows_the_evidence_is_named(given):
    inputs = np.random.default_rng(0).normal(size=(30, 4))
    with pytest.raises(NumericalError, match=next(iter(given))):
        linear.BayesianLinearRegression(**given).fit(inputs, np.sin(inputs[:, 0]))
