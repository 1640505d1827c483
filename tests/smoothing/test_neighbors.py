import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier

from occamkit.errors import DataWarning, InputError
from occamkit.kernels import RBF, InnerProduct
from occamkit.smoothing import NeighborsClassifier, NeighborsDensity
from occamkit.smoothing._rows import number_rows

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(60, 12)), RNG.normal(size=(9, 12))
LABELS = np.digitize(X[:, 0] + 0.7 * RNG.normal(size=60), [-0.5, 0.5])


@pytest.mark.parametrize("d", [2, 12])
def test_classifier_matches_scikit_learn(d):
    ours = NeighborsClassifier(5, normalize=False, prior_count=0).fit(X[:, :d], LABELS)
    theirs = KNeighborsClassifier(5).fit(X[:, :d], LABELS)
    assert_allclose(ours.predict_proba(NEW[:, :d]), theirs.predict_proba(NEW[:, :d]))
    assert_allclose(ours.kneighbors(NEW[:, :d]), theirs.kneighbors(NEW[:, :d]))


def test_the_number_of_neighbours_has_the_best_brier_score():
    order = cdist(X[:, :2], X[:, :2]).argsort(axis=1)[:, 1:]
    targets = np.eye(3)[LABELS]

    def brier(k):
        return np.square((targets[order[:, :k]].sum(axis=1) + 1 / 3) / (k + 1) - targets).sum()

    model = NeighborsClassifier(normalize=False).fit(X[:, :2], LABELS)
    assert model.n_neighbors_ == min((1, 3, 5, 7, 11, 15, 21, 31, 45), key=brier)


def test_a_kernel_measures_distance_in_its_feature_space():
    products = [np.einsum("ni,nj->nij", P, P).reshape(len(P), -1) for P in (X, NEW)]
    ours = NeighborsClassifier(3, kernel=InnerProduct(degree=2)).fit(X, LABELS)
    theirs = KNeighborsClassifier(3).fit(products[0], LABELS)
    assert_allclose(ours.kneighbors(NEW), theirs.kneighbors(products[1]))


def test_a_kernel_that_underflows_is_exact_or_warns():
    model = NeighborsClassifier(1, kernel=RBF(1e-3)).fit(X, LABELS)
    assert_array_equal(model.predict(NEW), LABELS[cdist(NEW, X).argmin(axis=1)])
    with pytest.warns(DataWarning, match="equally far"):
        NeighborsClassifier(1, kernel=2 * RBF(1e-3)).fit(X, LABELS).predict(NEW)


def test_rows_at_one_point_share_the_votes():
    model = NeighborsClassifier(3, prior_count=0).fit([[0], [1], [1], [1], [1]], [0, 0, 1, 1, 1])
    assert_allclose(model.predict_proba([[0], [1]]), [[1.5 / 3, 1.5 / 3], [1 / 4, 3 / 4]])


def test_density_is_count_over_volume():
    points, new = X[:, :3] * [1, 10, 100], NEW[:, :3]
    spread = points.std(axis=0)
    radius = np.sort(cdist(new / spread, points / spread))[:, 4]
    volume = 4 / 3 * np.pi * radius**3 * spread.prod()
    assert_allclose(NeighborsDensity(5).fit(points).score_samples(new), np.log(5 / 60 / volume))


def test_density_is_finite_on_repeated_rows():
    model = NeighborsDensity(2).fit([[0], [0], [0], [2], [7]])
    assert_allclose(np.exp(model.score_samples([[0], [0.5]])), [4 / 5 / 4, 2 / 5 / 1])


def test_too_many_neighbours_are_refused():
    with pytest.raises(InputError, match="Lower it"):
        NeighborsClassifier(61).fit(X, LABELS)


def test_neighbours_among_many_rows_are_those_of_a_full_sort():
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(1013, 10)), rng.normal(size=(40, 10))
    new[:3] = X[-3:]
    model = NeighborsClassifier(5, normalize=False).fit(X, X[:, 0] > 0)
    expected = np.square(new[:, None] - X).sum(axis=2).argsort(axis=1)[:, :5]
    assert (model.kneighbors(new, return_distance=False) == expected).all()


def test_rows_are_numbered_in_lexicographic_order():
    values = np.random.default_rng(0).choice([-1e300, -2.5, -0.0, 0.0, 1e-300, 3.0], (300, 3))
    distinct = sorted(set(map(tuple, values.tolist())))
    expected = [distinct.index(tuple(row)) for row in values.tolist()]
    assert number_rows(np.asfortranarray(values)).tolist() == expected
