import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_equal
from scipy import sparse

from occamkit._arrays import check_finite
from occamkit._checks import check_regression_data
from occamkit.errors import InputError
from occamkit.gp import GPRegressor
from occamkit.linear import LeastSquares

DAYS = np.array(["2020-01-01", "NaT", "2020-01-03"], dtype="datetime64[ms]")


@pytest.mark.parametrize("model", [LeastSquares, GPRegressor])
@pytest.mark.parametrize(
    "X", [DAYS[:, None], pd.DataFrame({"day": DAYS, "x": 1.0}), pl.DataFrame({"day": DAYS})]
)
def test_dates_are_not_taken_for_numbers(model, X):
    with pytest.raises(InputError, match="X holds dates"):
        model().fit(X, [1.0, 2.0, 3.0])


@pytest.mark.parametrize(
    "form", [np.asarray, np.asfortranarray, sparse.csr_array, sparse.csc_matrix]
)
def test_the_bad_entry_is_named(form):
    X = np.eye(4)
    X[2, 1] = np.inf
    with pytest.raises(InputError, match="infinity at row 2, column 1"):
        check_finite(form(X), "X")


@pytest.mark.parametrize("step", [1, 2, -1])
def test_arrays_of_floats_are_checked_like_lists(step):
    X, y = np.arange(24.0).reshape(8, 3)[::step], np.arange(8.0)[::step]
    model, other = LeastSquares(), LeastSquares()
    found = check_regression_data(model, X, y)
    assert_equal(found, check_regression_data(other, X.tolist(), y.tolist()))
    assert vars(model) == vars(other)
    assert found[1].flags.c_contiguous
    with pytest.raises(InputError, match="X has 2 features"):
        check_regression_data(model, X[:, :2], y, reset=False)
    with pytest.raises(InputError, match="0 sample"):
        check_regression_data(model, X[:0], y[:0])
