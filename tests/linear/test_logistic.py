import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model

from occamkit.errors import ConvergenceWarning, InputError, TooLargeError
from occamkit.linear import LogisticRegression

pytestmark = pytest.mark.filterwarnings("error::occamkit.errors.OccamWarning")


def make_data(n_classes, n=300, d=4):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    y = (X @ rng.normal(size=(d, n_classes)) + rng.gumbel(size=(n, n_classes))).argmax(axis=1)
    return X * rng.uniform(0.3, 3, d) + 1, y


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"C": 0.01},
        {"C": np.inf},
        {"fit_intercept": False},
        {"class_weight": "balanced"},
        {"class_weight": {1: 3.0}},
    ],
)
def test_matches_scikit_learn(n_classes, arguments):
    X, y = make_data(n_classes)
    weights = 1.0 + np.arange(len(y)) % 3
    model = LogisticRegression(**arguments).fit(X, y, weights)
    peer = linear_model.LogisticRegression(solver="newton-cg", tol=1e-10, **arguments)
    peer.fit(X, y, weights)
    assert_allclose(model.coef_, peer.coef_, atol=1e-6)
    assert_allclose(model.intercept_, peer.intercept_, atol=1e-6)
    assert_allclose(model.predict_dist(X).probs, peer.predict_proba(X), atol=1e-6)
    assert model.n_iter_[0] < 12


def test_many_weights_match_scikit_learn():
    X, y = make_data(8, d=50)
    peer = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, y)
    assert_allclose(LogisticRegression().fit(X, y).coef_, peer.coef_, atol=1e-5)


def test_a_repeated_column_shares_its_weight():
    X, y = make_data(3)
    single = LogisticRegression(C=np.inf).fit(X, y)
    double = LogisticRegression(penalty=None).fit(np.column_stack([X, X[:, 0]]), y)
    assert_allclose(double.coef_[:, [0, 4]], single.coef_[:, [0, 0]] / 2, atol=1e-8)


@pytest.mark.parametrize("distance", [1e6, 3e6, 1e7, 3e7])
def test_a_far_outlier_on_its_own_side_is_not_separation(distance):
    X, y = make_data(2)
    plain = LogisticRegression(C=np.inf).fit(X, y)
    far = distance * plain.coef_
    model = LogisticRegression(C=np.inf).fit(np.vstack([X, far]), np.append(y, 1))
    assert_allclose(model.coef_, plain.coef_, atol=1e-4)


def test_one_separable_class_of_three_warns():
    X, y = make_data(2)
    with pytest.warns(ConvergenceWarning, match="separation"):
        LogisticRegression(C=np.inf).fit(X, np.where(X[:, 0] > 2, 2, y))


@pytest.mark.parametrize("C", [1.0, np.inf])
def test_a_warm_start_resumes_at_the_optimum(C):
    X, y = make_data(3)
    assert LogisticRegression(C=C, warm_start=True).fit(X, y).fit(X, y).n_iter_[0] == 1


@pytest.mark.parametrize(
    "argument",
    [{"penalty": "l1"}, {"l1_ratio": 0.5}, {"C": 0}, {"C": np.nan}, {"class_weight": {"a": 2}}],
)
def test_a_bad_argument_is_named(argument):
    with pytest.raises(InputError, match=next(iter(argument))):
        LogisticRegression(**argument).fit(*make_data(2))


def test_a_hessian_that_cannot_fit_is_refused():
    with pytest.raises(TooLargeError, match="200,000 columns"):
        LogisticRegression(solver="newton-cholesky").fit(np.zeros((2, 200_000)), [0, 1])


@pytest.mark.parametrize("clustered", [False, True])
def test_column_statistics_keep_their_digits_under_any_weights(clustered):
    X, weights = np.random.default_rng(0).normal(size=(1000, 2)), np.ones(1000)
    if clustered:
        # The rows as a whole are centred, but those that count lie far out and close together.
        X[:20], weights[20:] = 1 + 1e-7 * X[:20], 1e-30
    model = LogisticRegression().fit(X, np.arange(1000) % 2, weights)
    mean = np.average(X, axis=0, weights=weights)
    assert_allclose(model.input_mean_, mean)
    assert_allclose(model.input_std_**2, np.average((X - mean) ** 2, axis=0, weights=weights))
