import numpy as np
import pytest
from numpy.testing import assert_allclose

from occamkit.latent._small_systems import solve_each


@pytest.mark.parametrize(("m", "n"), [(1, 4), (5, 5), (70, 70)])
@pytest.mark.parametrize("q", [0, 1, 7])
def test_solutions_inverses_and_determinants_match_numpy(m, n, q):
    rng = np.random.default_rng(0)
    roots, right = rng.normal(size=(m, q, q + 3)), rng.normal(size=(n, q))
    matrices = roots @ roots.mT
    solutions, inverses, log_dets = solve_each(matrices.copy(), right)
    assert_allclose(solutions, np.linalg.solve(matrices, right[..., None])[..., 0])
    assert_allclose(inverses, np.linalg.inv(matrices))
    assert_allclose(log_dets, np.linalg.slogdet(matrices)[1])


@pytest.mark.parametrize("m", [1, 2])
def test_a_pivot_lost_to_rounding_spares_the_other_coordinates(m):
    matrix = np.eye(3) + 2.0**70 * np.outer([1, 1, 0], [1, 1, 0])
    solutions, inverses, _ = solve_each(
        np.tile(matrix, (m, 1, 1)), np.tile(matrix[0] + [0, 0, 3], (m, 1))
    )
    assert np.isfinite(inverses).all()
    assert_allclose(solutions @ [[1, 0], [1, 0], [0, 1]], [[1, 3]] * m)
