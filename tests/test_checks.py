import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from occamkit._checks import check_finite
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
