import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression

from occamkit.errors import InputError, NumericalError
from occamkit.linear import LMSRegressor

pytestmark = pytest.mark.filterwarnings("error::occamkit.errors.OccamWarning")


def make_data(n):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 4)) + rng.normal(size=(n, 1))
    return X, X @ [1, -2, 3, 0] + 5 + rng.normal(size=n)


def test_a_given_rate_is_the_textbook_rule():
    X, y = make_data(50)
    weights = np.zeros(5)
    for features, target in zip(np.column_stack([X, np.ones(50)]), y, strict=True):
        weights += 0.02 * (target - weights @ features) * features
    model = LMSRegressor(0.02).partial_fit(X, y)
    assert_allclose([*model.coef_, model.intercept_], weights)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("method", "n"), [("fit", 200), ("partial_fit", 20_000)])
def test_raw_data_reaches_least_squares(method, n, fit_intercept):
    X, y = make_data(n)
    expected = LinearRegression(fit_intercept=fit_intercept).fit(X, y).predict(X)
    X = X * [1e-9, 1, 1e9, 1e7] + [0, 0, 0, 1.7e9 * fit_intercept]
    model = getattr(LMSRegressor(fit_intercept=fit_intercept, random_state=0), method)(X, y)
    assert np.mean((model.predict(X) - y) ** 2) < 1.01 * np.mean((expected - y) ** 2)


@pytest.mark.parametrize("rate", [None, 0.02])
def test_chunk_boundaries_do_not_matter(rate):
    X, y = make_data(50)
    model = LMSRegressor(rate)
    for rows in np.split(np.arange(50), [1, 2, 30]):
        model.partial_fit(X[rows], y[rows])
    assert_array_equal(model.predict(X), LMSRegressor(rate).partial_fit(X, y).predict(X))


@pytest.mark.parametrize("n", [20, 2000])
def test_divergence_is_an_error_that_names_a_safe_rate(n):
    with pytest.raises(NumericalError, match=r"diverged at learning_rate=1\. Use one below"):
        LMSRegressor(1).partial_fit(*make_data(n))


def test_the_rule_cannot_change_in_mid_stream():
    X, y = make_data(20)
    with pytest.raises(InputError, match="different rules"):
        LMSRegressor().partial_fit(X, y).set_params(learning_rate=0.01).partial_fit(X, y)


def test_fit_stops_before_it_learns_the_noise_of_a_square_table():
    rng = np.random.default_rng(0)
    X, truth = rng.normal(size=(100, 100)), rng.normal(size=100) / 10
    model = LMSRegressor(random_state=0).fit(X, X @ truth + rng.normal(size=100))
    # This is the error on new rows, less the noise. Least squares has many times that of no fit.
    assert np.sum((model.coef_ - truth) ** 2) < truth @ truth


def test_a_precise_table_with_few_rows_to_spare_is_fitted_closely():
    for seed in range(30):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(20, 15))
        y = X @ rng.normal(size=15)
        assert LMSRegressor(random_state=0).fit(X, y).score(X, y) > 0.995
