import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from occamkit.errors import ConvergenceWarning
from occamkit.latent import KMeans

X, LABELS = make_blobs([60, 40, 20], centers=[[0, 0], [8, 0], [0, 8]], random_state=0)


def test_it_finds_the_best_of_all_partitions():
    points = np.random.default_rng(0).normal(size=(9, 2))
    least = min(
        sum(part.var(axis=0).sum() * len(part) for part in (points[side], points[~side]))
        for side in np.array(list(itertools.product([False, True], repeat=9)))[1:-1]
    )
    model = KMeans(2, standardize=False, n_init=100, random_state=0).fit(points)
    assert model.inertia_ == pytest.approx(least) == -model.score(points)


def test_weighted_centres_match_scikit_learn():
    weights = 1 + np.arange(len(X)) % 3
    ours = KMeans(3, standardize=False, random_state=0).fit(X, sample_weight=weights)
    peer = cluster.KMeans(3, n_init=5, random_state=0).fit(X, sample_weight=weights)
    assert adjusted_rand_score(ours.labels_, peer.labels_) == 1
    assert_allclose(ours.cluster_centers_[ours.labels_], peer.cluster_centers_[peer.labels_])
    assert ours.inertia_ == pytest.approx(peer.inertia_)
    assert_allclose(np.sort(ours.transform(X)), np.sort(peer.transform(X)), rtol=1e-6)


def test_units_and_constant_columns_do_not_matter_and_the_largest_cluster_is_first():
    rows = np.column_stack([1e9 + X[:, 0], 1e-200 * X[:, 1], np.full(len(X), 0.1)])
    model = KMeans(3, random_state=0).fit(rows)
    assert_array_equal(model.predict(rows), LABELS)
    assert_allclose(model.cluster_centers_, [rows[k == LABELS].mean(axis=0) for k in range(3)])


def test_there_are_no_more_clusters_than_distinct_rows_and_a_cap_warns():
    assert_allclose(KMeans(5).fit([[1], [1], [4]]).cluster_centers_, [[1], [4]])
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        KMeans(max_iter=1, random_state=0).fit(np.random.default_rng(0).normal(size=(2000, 2)))


@pytest.mark.parametrize(("n", "d", "k"), [(30, 4, 4), (40, 300, 4), (1500, 6, 8), (400, 2, 40)])
def test_the_default_is_on_average_as_tight_as_scikit_learns(n, d, k):
    points = np.random.default_rng(0).normal(size=(n, d))
    ours = [KMeans(k, standardize=False, random_state=s).fit(points) for s in range(5)]
    peers = [cluster.KMeans(k, random_state=s).fit(points) for s in range(5)]
    assert sum(m.inertia_ for m in ours) <= 1.001 * sum(m.inertia_ for m in peers)
    assert ours[0].inertia_ == pytest.approx(np.sum(ours[0].transform(points).min(axis=1) ** 2))


def test_a_small_cluster_in_a_long_table_is_found():
    rows, labels = make_blobs([3000, 3000, 5], centers=[[0, 0], [200, 0], [0, 150]], random_state=0)
    for seed in range(5):
        model = KMeans(3, standardize=False, random_state=seed).fit(rows)
        assert adjusted_rand_score(model.labels_, labels) == 1


@pytest.mark.parametrize(("n", "d"), [(20, 50), (600, 3)])
def test_the_order_of_rows_does_not_matter_and_a_weight_is_copies(n, d):
    rng = np.random.default_rng(0)
    points, counts = rng.normal(size=(n, d)), rng.integers(3, size=n)
    weighted = KMeans(3, random_state=0).fit(points, sample_weight=counts)
    copied = KMeans(3, random_state=0).fit(rng.permutation(points.repeat(counts, axis=0)))
    assert_allclose(weighted.cluster_centers_, copied.cluster_centers_)
    assert weighted.inertia_ == pytest.approx(copied.inertia_)
