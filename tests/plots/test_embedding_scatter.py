import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

from occamkit.errors import InputError
from occamkit.plots import embedding_scatter

POINTS = np.array([[0, 0], [10, 1], [4, 2], [6, 3]])


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_each_label_gets_its_own_points_and_both_axes_one_scale(ax):
    embedding_scatter(POINTS, ["10", "9", None, "10"], ax=ax)
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels == ["9 (1)", "10 (2)", "missing (1)"]
    for drawn, rows in zip(ax.collections, ([1], [0, 3], [2]), strict=True):
        assert_array_equal(drawn.get_offsets(), POINTS[rows])
    assert_allclose(np.ptp(ax.get_xlim()), np.ptp(ax.get_ylim()))


def test_numbers_get_a_scale_and_missing_ones_stay_visible(ax):
    embedding_scatter(POINTS, [1.5, np.nan, 3, 2], ax=ax)
    known, missing = ax.collections
    assert_array_equal(known.get_array(), [1.5, 3, 2])
    assert_array_equal(known.get_offsets(), POINTS[[0, 2, 3]])
    assert_array_equal(missing.get_offsets(), POINTS[[1]])


@pytest.mark.parametrize("dtype", ["Int64", "string"])
def test_the_na_of_pandas_is_missing(ax, dtype):
    pandas = pytest.importorskip("pandas")
    embedding_scatter(POINTS, pandas.Series([1, None, 3, 1], dtype=dtype), ax=ax)
    assert ax.get_legend().get_texts()[-1].get_text() == "missing (1)"
    assert_array_equal(ax.collections[-1].get_offsets(), POINTS[[1]])


def test_rare_labels_share_one_entry(ax):
    embedding_scatter(np.zeros((23, 2)), list("abcdefghij" * 2 + "xyz"), ax=ax)
    assert ax.get_legend().get_texts()[-1].get_text() == "3 more (3)"
    assert sum(len(drawn.get_offsets()) for drawn in ax.collections) == 23


@pytest.mark.parametrize(("points", "color"), [(np.ones((4, 3)), None), (POINTS, [1, 2])])
def test_wrong_shapes_are_refused(ax, points, color):
    with pytest.raises(InputError):
        embedding_scatter(points, color, ax=ax)
