import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from occamkit.errors import InputError
from occamkit.rl import TileCoding


def test_one_tiling_is_a_histogram_and_states_beyond_it_go_to_its_edge():
    X = np.random.default_rng(0).uniform(-0.5, 1.5, (200, 2))
    design = TileCoding(1, [4, 3], low=0, high=1).fit_transform(X)
    counts = np.histogram2d(*X.clip(0, 1).T, bins=(4, 3), range=[(0, 1), (0, 1)])[0]
    assert_array_equal(design.sum(axis=0), counts.T.ravel())


def test_overlap_falls_linearly_with_distance():
    x = np.linspace(0.3, 0.6, 50)[:, None]
    design = TileCoding(16, 5, low=0, high=1).fit_transform(x)
    assert_array_equal(design.sum(axis=1), 16)
    assert_allclose(design @ design[0], 16 * np.maximum(0, 1 - 5 * (x[:, 0] - 0.3)), atol=1)


def test_hashing_bounds_the_features_and_seldom_confuses_far_states():
    X = np.random.default_rng(0).random((100, 40))
    X[:, 3] = 7
    tiles = TileCoding(max_features=4096).fit(X)
    design = tiles.transform(X)
    assert tiles.hashed_
    assert design.shape == (100, 4096)
    # By chance, two states share a tile in 8 / 512 of the tilings.
    assert (design @ design.T)[np.triu_indices(100, 1)].mean() < 0.03


@pytest.mark.parametrize("wrong", [{"n_tiles": 2.5}, {"low": [0, 0, 0]}, {"high": -1}])
def test_bad_arguments_are_named(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        TileCoding(**wrong).fit(np.eye(2))


def test_active_checks_its_states():
    tiles = TileCoding(1, 4, low=0, high=1).fit([[0.5]])
    assert_array_equal(tiles.active([[0.1], [0.6]]), [[0], [2]])
    with pytest.raises(InputError, match="NaN at row 1"):
        tiles.active([[0.1], [np.nan]])
