"""Fits on a cluster of separate processes on this machine equal the fits in memory."""

import os

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, clone, is_classifier

from occamkit.errors import InputError
from occamkit.inference.chunks import ChunkedRows
from occamkit.linear.bayesian._ard import ARDRegression
from occamkit.linear.bayesian._regression import BayesianLinearRegression
from occamkit.linear.discriminants._fisher import FisherDiscriminant
from occamkit.linear.discriminants._gaussian import GaussianDiscriminant
from occamkit.linear.discriminants._least_squares import LeastSquaresClassifier
from occamkit.linear.logistic._bayesian import BayesianLogisticRegression
from occamkit.linear.logistic._regression import LogisticRegression
from occamkit.linear.penalized._bridge import BridgeRegression
from occamkit.linear.penalized._lasso import Lasso
from occamkit.linear.regression._least_squares import LeastSquares
from occamkit.linear.regression._ridge import Ridge

from .. import warm

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 4)) * [1, 10, 0.1, 1] + [0, 0, 0, 1000]
SIGNAL = (X - X.mean(axis=0)) @ [1, 0.1, -10, 0.5] + RNG.normal(size=600)
LABELS = np.array(["low", "mid", "top"])[np.digitize(SIGNAL, [-1, 1])]
WEIGHTS = np.arange(600) % 3

MODELS = [
    LogisticRegression(class_weight="balanced"),
    LogisticRegression(C=np.inf),
    BayesianLogisticRegression(),
    LeastSquares(),
    Ridge(alpha=3.0),
    Lasso(alpha=0.05),
    BridgeRegression(q=1.5),
    BayesianLinearRegression(),
    ARDRegression(),
    LeastSquaresClassifier(),
    FisherDiscriminant(),
    GaussianDiscriminant(covariance="shared"),
    GaussianDiscriminant(covariance="full"),
    GaussianDiscriminant(covariance="diagonal"),
]


@pytest.fixture(scope="module", autouse=True)
def client(tmp_path_factory):
    with warm.dask_workers():
        cluster = LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            # Dask serves health checks even with the dashboard off.
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=str(tmp_path_factory.mktemp("cluster")),
        )
        with cluster, Client(cluster) as client:
            yield client


def target(model):
    return LABELS if is_classifier(model) else SIGNAL


def assert_same(fitted, expected, inputs=X):
    method = next(
        m for m in ("predict_proba", "decision_function", "predict") if hasattr(fitted, m)
    )
    assert_allclose(
        getattr(fitted, method)(inputs), getattr(expected, method)(inputs), rtol=0, atol=1e-9
    )
    if hasattr(expected, "coef_"):
        assert_allclose(fitted.coef_, expected.coef_, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_fit_on_the_cluster_equals_the_fit_in_memory(model):
    y = target(model)
    inputs = da.from_array(X, ((250, 0, 349, 1), (3, 1)))
    fitted = clone(model).fit(inputs, da.from_array(y, 400), WEIGHTS)
    assert_same(fitted, clone(model).fit(X, y, WEIGHTS))


@pytest.mark.parametrize("model", [LogisticRegression(), LeastSquares()], ids=repr)
def test_a_filtered_dataframe(model):
    columns = list("abcd")
    table = pd.DataFrame(X, columns=columns).assign(y=target(model))
    frame = dd.from_pandas(table, npartitions=3)
    frame, table = frame[frame.a > -1], table[table.a > -1]
    fitted = clone(model).fit(frame[columns], frame.y)
    assert_same(fitted, clone(model).fit(table[columns], table.y), table[columns])


def test_chunks_are_summarised_in_other_processes():
    rows = ChunkedRows.from_input(BaseEstimator(), da.from_array(X, 50))
    places = rows.reduce(lambda X, y, weights: [os.getpid()])
    assert len(places) == 12
    assert os.getpid() not in places


def test_a_bad_value_on_a_worker_raises_our_error():
    spoiled = X.copy()
    spoiled[450, 2] = np.nan
    with pytest.raises(InputError, match="NaN at row 450, column 2"):
        LogisticRegression().fit(da.from_array(spoiled, 200), LABELS)


@pytest.mark.parametrize(
    ("model", "fatal_read"),
    # Logistic regression's fifth pass is in the middle of its Newton steps.
    [(LogisticRegression(), 5), (LeastSquares(), 1), (GaussianDiscriminant(), 1)],
    ids=repr,
)
def test_a_worker_that_dies_in_mid_fit_changes_nothing(client, tmp_path, model, fatal_read):
    log, own_pid = tmp_path / "reads", os.getpid()

    def read(block, block_id=None):
        if block_id == (4, 0) and os.getpid() != own_pid:
            with log.open("a") as file:
                print(os.getpid(), file=file)
            if len(log.read_text().split()) == fatal_read:
                os._exit(1)
        return block

    client.wait_for_workers(2)
    inputs = da.from_array(X, (100, 4)).map_blocks(read, meta=X[:0])
    fitted = clone(model).fit(inputs, target(model))
    readers = log.read_text().split()
    assert readers[fatal_read] != readers[fatal_read - 1]
    assert_same(fitted, clone(model).fit(X, target(model)))
