import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris

from occamkit.errors import InputError, NumericalError
from occamkit.linear import (
    FisherDiscriminant,
    LeastSquares,
    fisher_criterion,
    mean_difference_direction,
)

X, Y = load_iris(return_X_y=True)
PAIR, LABELS = X[70:], Y[70:]


def test_no_unit_vector_parts_the_means_further():
    gap = PAIR[LABELS == 2].mean(axis=0) - PAIR[LABELS == 1].mean(axis=0)
    direction = mean_difference_direction(PAIR, np.array(["a", "b", "c"])[LABELS])
    assert_allclose([np.linalg.norm(direction), direction @ gap], [1, np.linalg.norm(gap)])


def test_the_criterion_of_two_classes_is_the_ratio_of_gap_to_spread():
    w = np.array([1.0, -2.0, 0.5, 3.0])
    a, b = PAIR[LABELS == 1] @ w, PAIR[LABELS == 2] @ w
    ratio = (b.mean() - a.mean()) ** 2 / (30 * a.var() + 50 * b.var())
    assert_allclose(fisher_criterion(PAIR, LABELS, w), ratio * 30 * 50 / 80)


def test_the_criterion_of_several_directions_is_a_trace():
    W = np.random.default_rng(0).normal(size=(4, 2))
    within = sum(np.cov((X @ W)[k == Y].T, bias=True) for k in range(3)) / 3
    between = np.cov((X @ W).T, bias=True) - within
    assert_allclose(fisher_criterion(X, Y, W), np.trace(np.linalg.solve(within, between)))
    assert_allclose(
        fisher_criterion(X, Y, W[:, [0, 1, 1]] * [1e-20, 1, 2]), fisher_criterion(X, Y, W)
    )
    best = FisherDiscriminant(shrinkage=0).fit(X, Y).scalings_
    assert_allclose(fisher_criterion(X, Y, best), fisher_criterion(X, Y, np.eye(4)))


def test_least_squares_on_coded_targets_finds_fishers_direction():
    coef = LeastSquares().fit(PAIR, np.where(LABELS == 1, 80 / 30, -80 / 50)).coef_
    best = fisher_criterion(PAIR, LABELS, np.eye(4))
    assert_allclose(fisher_criterion(PAIR, LABELS, coef), best)
    assert fisher_criterion(PAIR, LABELS, mean_difference_direction(PAIR, LABELS)) < 0.7 * best


def test_degenerate_classes():
    assert fisher_criterion([[0], [0], [1], [1]], [0, 0, 1, 1], [1]) == np.inf
    with pytest.raises(NumericalError, match="coincide"):
        mean_difference_direction([[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1])
    with pytest.raises(InputError, match="3 classes"):
        mean_difference_direction(X, Y)
    with pytest.raises(InputError, match="NaN at row 2"):
        mean_difference_direction(X[:3], [0, 1, np.nan])
    with pytest.raises(InputError, match="needs 4 rows"):
        fisher_criterion(X, Y, [1, 2])


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_do_not_matter(unit):
    axis = mean_difference_direction(PAIR, LABELS)
    assert_allclose(mean_difference_direction(unit * PAIR, LABELS), axis)
    assert_allclose(fisher_criterion(unit * X, Y, axis), fisher_criterion(X, Y, axis))


def test_rounding_and_measurements_are_not_taken_for_classes():
    assert fisher_criterion(X[:, 2:3] * [1, 3], Y, [3, -1]) == 0
    with pytest.raises(InputError, match="continuous"):
        fisher_criterion(X, X[:, 0], [0, 1, 0, 0])
