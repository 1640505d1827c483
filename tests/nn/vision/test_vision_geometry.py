import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

torch = pytest.importorskip("torch")

from occamkit.nn.vision import _anchors as anchors  # noqa: E402
from occamkit.nn.vision._base import Move  # noqa: E402
from occamkit.nn.vision._heat_maps import read_points, spread_points  # noqa: E402
from occamkit.nn.vision._patches import windows  # noqa: E402


def test_anchors_are_the_sizes_in_the_data():
    kinds = np.array([[4.0, 4], [30, 6], [8, 40]])
    sizes = np.repeat(kinds, [200, 20, 50], axis=0)
    assert_array_equal(anchors.choose_anchors(sizes, 5), kinds)
    sizes *= np.random.default_rng(0).uniform(0.9, 1.1, sizes.shape)
    assert_allclose(anchors.choose_anchors(sizes, 3), kinds, rtol=0.05)


def test_anchors_run_along_rows_and_offsets_invert():
    laid = anchors.lay_anchors(torch.tensor([[2.0, 4], [8, 8]]), (2, 3), stride=4)
    assert laid[[0, 1, 2, 6]].tolist() == [[1, 0, 3, 4], [-2, -2, 6, 6], [5, 0, 7, 4], [1, 4, 3, 8]]
    box = torch.tensor([1.0, 2, 5, 6])
    offsets = anchors.to_offsets(box, laid)
    assert_allclose(offsets[0], [0.5, 0.5, np.log(2), 0], atol=1e-6)
    assert_allclose(anchors.from_offsets(offsets, laid), box.expand(12, 4), atol=1e-5)


def test_matching_follows_iou_and_leaves_no_box_without_an_anchor():
    laid = torch.tensor([[x, 0.0, x + 10, 10] for x in (0, 3, 4, 5, 50, 52)])
    # The first box has IoUs of 1, 0.54, 0.43 and 0.33. The tiny ones both prefer the fifth anchor.
    boxes = torch.tensor([[0.0, 0, 10, 10], [51, 0, 53, 2], [50, 0, 53, 3]])
    owners = anchors.match_anchors(laid, boxes).tolist()
    assert owners == [0, 0, anchors.UNDECIDED, anchors.BACKGROUND, 2, 1]
    assert (anchors.match_anchors(laid, boxes[:0]) == anchors.BACKGROUND).all()


@pytest.mark.parametrize("mirrored", [[False, False], [True, False], [False, True]])
def test_a_point_moves_with_its_pixel(mirrored):
    image, move = torch.zeros(1, 8, 12), Move((8, 12), mirrored, [-1, 2])
    image[0, 3, 4] = 1
    _, row, column = move.grid(image).nonzero()[0].tolist()
    assert move.points(torch.tensor([4.5, 3.5])).tolist() == [column + 0.5, row + 0.5]


def test_a_heat_map_keeps_its_point_exactly_out_to_the_edges():
    points = torch.tensor([[-0.5, -0.5], [15.5, 9.5], [7.3, 0.1], [2.71, 6.02]])
    maps = spread_points(points, (6, 9))
    assert_allclose(maps.sum(dim=(1, 2)), 1, rtol=1e-6)
    assert_allclose(read_points(maps)[0], points, atol=1e-5)


def test_a_rival_peak_widens_the_spread_and_leaves_the_point():
    near, far = spread_points(torch.tensor([[1.5, 3.5], [21.5, 3.5]]), (6, 14))
    point, spread = read_points(0.75 * near + 0.25 * far)
    assert_allclose([*point, spread], [1.5, 3.5, np.sqrt(0.25 * 20**2)])


@pytest.mark.parametrize("size", [(16, 8), (17, 31), (5, 100)])
def test_windows_cover_every_pixel(size):
    covered = np.zeros(size, bool)
    for window in windows(size, (16, 8)):
        assert covered[window].shape == (min(size[0], 16), 8)
        covered[window] = True
    assert covered.all()
