import numpy as np

from occamkit._estimator._repeats import comparable_rows
from occamkit.kernels import Precomputed, SetKernel


def test_equal_sets_get_one_number_whatever_their_order():
    numbers = comparable_rows(SetKernel(), np.array([{0, 8}, {0}, {8, 0}]))[:, 0]
    assert numbers[0] == numbers[2] != numbers[1]


def test_precomputed_rows_are_compared_without_their_index():
    x = np.array([1.0, 2.0, 1.0])
    points = Precomputed.points(np.outer(x, x), training=True)
    numbers = comparable_rows(Precomputed(), points)[:, 0]
    assert numbers[0] == numbers[2] != numbers[1]
