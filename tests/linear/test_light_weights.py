import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import has_fit_parameter

from occamkit import linear
from occamkit.errors import DataWarning

pytestmark = pytest.mark.filterwarnings("error")

X = np.random.default_rng(0).normal(size=(40, 3))
LABELS = X[:, 0] + X[:, 1] > 0


@pytest.mark.parametrize(
    "model",
    [
        linear.BayesianLogisticRegression(),
        linear.FisherDiscriminant(),
        linear.GaussianDiscriminant("full"),
        linear.LogisticRegression(),
        linear.NaiveBayes(),
    ],
    ids=repr,
)
def test_weights_that_cannot_be_counts_are_questioned(model):
    with pytest.warns(DataWarning, match="total weight of 0.5, less than one for each") as caught:
        model.fit(X, LABELS, np.full(40, 1 / 80))
    assert caught[0].filename == __file__
    model.fit(X, LABELS, np.full(40, 0.5))
    model.fit(X[:2], [0, 1])


def test_a_given_shrinkage_needs_only_the_shares():
    model = linear.GaussianDiscriminant(shrinkage=0.1)
    light = clone(model).fit(X, LABELS, np.full(40, 1 / 80))
    assert_allclose(light.predict_proba(X), model.fit(X, LABELS).predict_proba(X))


@pytest.mark.parametrize("n", [5, 6, 8])
@pytest.mark.parametrize("model", [linear.Lasso(), linear.BridgeRegression()], ids=repr)
def test_a_strong_signal_is_kept_on_very_few_rows(model, n):
    y = X[:n] @ [1, 1, -1] + 0.001 * X[-n:, 0]
    assert_allclose(model.fit(X[:n], y).coef_, [1, 1, -1], atol=0.02)


def test_lasso_says_when_few_rows_leave_it_no_column():
    with pytest.warns(DataWarning, match="total weight of 6, .* give alpha"):
        assert not linear.Lasso().fit(X[:6], X[-6:, 0]).coef_.any()


def test_generalised_cross_validation_says_when_it_has_no_rows():
    tall = np.random.default_rng(0).normal(size=(2**18 + 1, 3))
    with pytest.warns(DataWarning, match="total weight of 0.5, too little to choose alpha"):
        linear.Ridge().fit(tall, tall[:, 0], np.full(len(tall), 0.5 / len(tall)))


def test_shares_count_as_rows_on_dask_and_when_rounded_but_not_in_a_chunk():
    da = pytest.importorskip("dask.array")
    y, shares = X @ [1, 2, 3] + LABELS, np.full(40, 0.0249)
    model, expected = linear.Ridge(alpha=1), linear.Ridge(alpha=1).fit(X, y).coef_
    assert_allclose(model.fit(*(da.from_array(a, 10) for a in (X, y, shares))).coef_, expected)
    with pytest.warns(DataWarning, match="sum to 1"):
        assert_allclose(clone(model).partial_fit(X, y, shares).moments_.weight, shares.sum())


WEIGHTED = [
    estimator
    for estimator in (getattr(linear, name) for name in linear.__all__)
    if hasattr(estimator, "fit") and has_fit_parameter(estimator, "sample_weight")
]
WEIGHTS = np.linspace(0.5, 1.5, 40)


def target_for(model):
    return LABELS if is_classifier(model) else X @ [1, 2, 3] + LABELS


@pytest.mark.filterwarnings("ignore::occamkit.errors.ConvergenceWarning")
@pytest.mark.parametrize("estimator", WEIGHTED)
def test_weights_that_sum_to_one_are_those_of_mean_one(estimator):
    y = target_for(estimator())
    shares, counts = (estimator().fit(X, y, sample_weight=w) for w in (WEIGHTS / 40, WEIGHTS))
    method = next(
        m for m in ("predict_proba", "decision_function", "predict") if hasattr(shares, m)
    )
    assert_allclose(getattr(shares, method)(X), getattr(counts, method)(X), atol=1e-8)


@pytest.mark.parametrize("model", [linear.Lasso(), linear.BridgeRegression()], ids=repr)
def test_a_path_takes_shares_as_fit_does(model):
    paths = [
        model.regularization_path(X, target_for(model), weights, alphas=[1, 0.1])
        for weights in (WEIGHTS / 40, WEIGHTS)
    ]
    assert_allclose(paths[0].coefs, paths[1].coefs, atol=1e-10)


@pytest.mark.parametrize(
    "model",
    [linear.Ridge(1), linear.LogisticRegression(), linear.GaussianDiscriminant(shrinkage=0.1)],
    ids=repr,
)
def test_a_stream_warns_once_its_weights_turn_out_to_be_shares(model):
    y, shares = target_for(model), WEIGHTS / 40
    model.partial_fit(X[:20], y[:20], sample_weight=shares[:20])
    with pytest.warns(DataWarning, match="sum to 1"):
        model.partial_fit(X[20:], y[20:], sample_weight=shares[20:])
