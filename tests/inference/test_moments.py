import json
import tracemalloc
from functools import reduce
from operator import add

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import solve_triangular

from occamkit.errors import InputError
from occamkit.inference import Moments


def assert_summarises(moments, Z, weights=None):
    weights = np.ones(len(Z)) if weights is None else weights
    differences = Z - Z[0]
    mean = np.average(differences, axis=0, weights=weights)
    scatter = (differences - mean).T * weights @ (differences - mean)
    norms = np.sqrt(scatter.diagonal()) + (scatter.diagonal() == 0)
    root = moments.root / norms
    assert moments.weight == pytest.approx(weights.sum())
    assert_allclose(moments.mean / norms, (Z[0] + mean) / norms, rtol=1e-14, atol=1e-14)
    assert_allclose(root.T @ root, scatter / np.outer(norms, norms), atol=1e-12)
    assert len(root) < moments.n_features or not np.tril(root, -1).any()


@pytest.mark.parametrize("n", [1, 3, 50, 30_000])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("collinear", [False, True])
def test_root_is_that_of_the_weighted_centred_scatter(n, order, collinear):
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(n, 7)) * [1e-9, 1, 1e9, 0, 1, 1, 1] + [0, 1.7e9, 0, 0.1, 0, 0, 5]
    if collinear:
        Z[:, 4] = 3 * Z[:, 0]
    weights = (1.0 + np.arange(n)) % 3
    moments = Moments.from_data(np.asarray(Z[:, :5], order=order), Z[:, 5:], weights)
    assert_summarises(moments, Z, weights)
    assert (moments.n_features, moments.n_outputs, moments.spread()[3]) == (5, 2, 0)


def test_chunks_merge_exactly_in_any_order_at_a_large_offset():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(200, 4)) + 1.7e9
    chunks = [Moments.from_data(part) for part in np.split(Z, [0, 1, 2, 5, 90])]
    assert_summarises(reduce(add, chunks), Z)
    assert_summarises(reduce(add, chunks[::-1]), Z)


def test_wide_data_has_a_short_root():
    Z = np.random.default_rng(0).normal(size=(10, 300))
    merged = Moments.from_data(Z[:4]) + Moments.from_data(Z[4:])
    assert merged.root.shape == (9, 300)
    assert_summarises(merged, Z)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_spread_survives_units_whose_squares_do_not(unit):
    Z = np.random.default_rng(0).normal(size=(30_000, 3))
    assert_allclose(Moments.from_data(Z * unit).spread(), Z.std(axis=0) * unit, rtol=1e-12)


def test_many_ill_conditioned_rows_keep_their_digits():
    X = np.linspace(0, 1, 30_000)[:, None] ** np.arange(1, 9)
    root = Moments.from_data(X, X.sum(axis=1)).root
    assert_allclose(solve_triangular(root[:8, :8], root[:8, 8]), 1, rtol=1e-8)


def test_x_is_not_copied():
    X = np.random.default_rng(0).normal(size=(50_000, 40))
    tracemalloc.start()
    Moments.from_data(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 5


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("n", [20, 30_000])
def test_a_bad_value_is_named(bad, n):
    X = np.random.default_rng(0).normal(size=(n, 3))
    X[n - 3, 1] = bad
    with pytest.raises(InputError, match=f"row {n - 3}, column 1"):
        Moments.from_data(X)


def test_different_shapes_do_not_merge():
    with pytest.raises(InputError, match="cannot be merged"):
        Moments.from_data(np.eye(3)) + Moments.from_data(np.eye(3)[:, :2], np.ones(3))


@pytest.mark.parametrize(
    ("name", "digits"),
    [
        ("Filip", 6.1),
        ("Longley", 13.3),
        ("Norris", 11.8),
        ("Pontius", 11.1),
        ("Wampler1", 8.5),
        # Its decimals, rounded to doubles, leave even an exact solver only 13.2 digits.
        ("Wampler2", 12.2),
        ("Wampler3", 8.4),
        ("Wampler4", 6.9),
    ],
)
def test_nist_certified_coefficients(shared_data, name, digits):
    certified = json.loads((shared_data / "nist" / "certified.json").read_text())[name]
    expected = np.array(certified["estimate"], dtype=float)
    table = np.loadtxt(shared_data / "nist" / f"{name}.csv", delimiter=",", skiprows=1)
    d = len(expected) - 1
    X = table[:, :-1] if name == "Longley" else table[:, :1] ** np.arange(1, d + 1)
    moments = Moments.from_data(X, table[:, -1])
    coef = solve_triangular(moments.root[:d, :d], moments.root[:d, d])
    intercept = moments.mean[d] - moments.mean[:d] @ coef
    assert_allclose([intercept, *coef], expected, rtol=10**-digits)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("n_outputs", [0, 2])
def test_inputs_near_the_origin_are_read_in_place(order, n_outputs):
    rng = np.random.default_rng(0)
    X = np.array(rng.normal(0.5, 1, size=(5000, 30)) * (np.arange(30) != 4), order=order)
    Y = rng.normal(1e6, 1, size=(5000, n_outputs))
    moments, rows = Moments.from_data(X, Y), np.hstack([X, Y])
    assert_allclose(moments.mean, rows.mean(axis=0), rtol=1e-12)
    assert_allclose(moments.root.T @ moments.root / 4999, np.cov(rows.T), atol=1e-12)


@pytest.mark.parametrize("offset", [0, 100])
def test_threads_give_the_sum_that_one_core_does(monkeypatch, offset):
    monkeypatch.setattr("occamkit.inference._moments._BLOCK_DOUBLES", 1)
    Z, roots = np.random.default_rng(0).normal(size=(13_000, 4)) + offset, []
    for n_cores in 1, 3:
        monkeypatch.setattr("occamkit._cores.allowed_cores", lambda n=n_cores: n)
        assert_summarises(moments := Moments.from_data(Z[:, :3].copy(), Z[:, 3]), Z)
        roots.append(moments.root)
    assert np.array_equal(*roots)
