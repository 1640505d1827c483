import subprocess
import sys

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator

from occamkit.errors import InputError
from occamkit.inference.chunks import ChunkedRows, is_dask

X = np.arange(120, dtype=np.int32).reshape(40, 3)
Y = np.array(list("abcd") * 10)
WEIGHTS = np.arange(40) % 3
FRAME = pd.DataFrame(X, columns=["a", "b", "c"]).assign(y=Y, w=WEIGHTS)


def collected(X, y=None, weights=None, estimator=None, reset=True):
    rows = ChunkedRows.from_input(estimator or BaseEstimator(), X, y, weights, reset)
    chunks = rows.reduce(lambda *chunk: [chunk])
    assert all(len(chunk[0]) for chunk in chunks)
    return [p[0] if p[0] is None else np.concatenate(p) for p in zip(*chunks, strict=True)]


@pytest.mark.parametrize("X_chunks", [(2, 3), ((7, 0, 33), (1, 2))])
@pytest.mark.parametrize("y", [Y, da.from_array(Y, ((0, 11, 0, 29),)), list(Y)])
def test_rows_arrive_aligned_and_in_order(X_chunks, y):
    got = collected(da.from_array(X, X_chunks), y, da.from_array(WEIGHTS, 9))
    assert got[0].dtype == np.float64
    for actual, expected in zip(got, (X, Y, WEIGHTS), strict=True):
        assert_array_equal(actual, expected)


def test_chunks_of_unknown_size():
    inputs = da.from_array(X, (6, 2))
    got = collected(inputs[inputs[:, 0] >= 45], Y[15:], 2)
    for actual, expected in zip(got, (X[15:], Y[15:], np.full(25, 2)), strict=True):
        assert_array_equal(actual, expected)
    assert collected(inputs)[1:] == [None, None]


def test_selected_rows_come_from_their_chunks():
    rows = ChunkedRows.from_input(BaseEstimator(), da.from_array(X, 10), Y)
    chosen = rows.select(np.array([0, 9, 10, 39]))
    assert chosen.n_samples == 4
    assert chosen.reduce(lambda X, y, weights: X[:, 0].tolist()) == [0, 27, 30, 117]


def test_a_dataframe_gives_its_names():
    frame, estimator = dd.from_pandas(FRAME, npartitions=5), BaseEstimator()
    frame = frame[frame.a >= 45]
    got = collected(frame[["a", "b", "c"]], frame.y, frame.w, estimator)
    for actual, expected in zip(got, (X, Y, WEIGHTS), strict=True):
        assert_array_equal(actual, expected[15:])
    assert estimator.feature_names_in_.tolist() == ["a", "b", "c"]
    assert estimator.n_features_in_ == 3
    with pytest.raises(InputError, match="same order"):
        collected(frame[["b", "a", "c"]], estimator=estimator, reset=False)


def spoiled(values, value, dtype=float):
    values = values.astype(dtype)
    values[25] = value
    return values


@pytest.mark.parametrize(
    ("inputs", "y", "weights", "message"),
    [
        (spoiled(X, np.nan), Y, None, "X contains NaN at row 25, column 0"),
        (np.ma.masked_equal(X, 76), Y, None, "X contains NaN at row 25, column 1"),
        (X, spoiled(WEIGHTS, np.inf), None, "y contains infinity at row 25"),
        (X, spoiled(Y, None, object), None, "y is missing at row 25"),
        (X, Y, spoiled(WEIGHTS, -1), "negative at row 25"),
        (X, Y, 0 * WEIGHTS, "Every sample weight is zero"),
        (X, Y[1:], None, "40 rows but y has 39"),
        (X[:0], None, None, "no rows"),
        (X[:, 0], None, None, "rows and columns"),
    ],
)
def test_bad_input_is_named(inputs, y, weights, message):
    with pytest.raises(InputError, match=message):
        collected(da.from_array(inputs, 10), y, weights)


def test_is_dask_does_not_import_dask():
    frame = dd.from_pandas(FRAME, npartitions=2)
    assert all(map(is_dask, [da.ones(3), frame, frame.a]))
    assert not any(map(is_dask, [X, FRAME, None]))
    code = "import sys, occamkit.inference.chunks as c; c.is_dask([]); exit('dask' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
