import io
from statistics import NormalDist

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

from occamkit import plots
from occamkit.errors import InputError


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_predictions_separate_the_rows_that_their_interval_missed(ax):
    interval = ([0, 2, 3.5], [2, 3, 5])
    assert plots.predicted_against_observed([1, 2, 3], [1.5, 2.5, 4], interval, ax=ax) is ax

    held_bars, held, missed_bars, missed = ax.collections
    assert_array_equal(held.get_offsets(), [[1, 1.5], [2, 2.5]])
    assert_array_equal(missed.get_offsets(), [[3, 4]])
    assert_array_equal(held_bars.get_segments(), [[[1, 0], [1, 2]], [[2, 2], [2, 3]]])
    assert_array_equal(missed_bars.get_segments(), [[[3, 3.5], [3, 5]]])
    assert [text.get_text()[-3:] for text in ax.get_legend().get_texts()] == ["(2)", "(1)"]
    assert ax.get_xlim() == ax.get_ylim()


def test_one_wild_interval_does_not_crowd_the_points(ax):
    plots.predicted_against_observed([1, 2, 3], [1, 2, 3], ([0, 0, -1e9], [4, 4, 1e9]), ax=ax)
    assert np.ptp(ax.get_ylim()) < 4


def test_logarithmic_axes_take_intervals_that_reach_below_zero(ax):
    values = [0.1, 10, 1000]
    plots.predicted_against_observed(values, values, ([-1, 5, 900], [1, 20, 1e3]), log=True, ax=ax)
    assert ax.get_xscale() == ax.get_yscale() == "log"
    assert 0 < ax.get_ylim()[0] < 0.1


@pytest.mark.parametrize(("offset", "scale"), [(0, 1e-9), (0, 1e12), (1e12, 1), (-5, 1), (7, 0)])
def test_every_tick_spells_out_its_own_value(ax, offset, scale):
    values = offset + scale * np.arange(1.0, 9)
    plots.predicted_against_observed(values, values, ax=ax)
    written = [float(label.get_text().replace(",", "")) for label in ax.get_xticklabels()]
    assert_allclose(written, ax.get_xticks(), rtol=0, atol=1e-3 * np.ptp(ax.get_xlim()))


def test_coverage_of_intervals_half_as_wide_as_they_should_be(ax):
    normal, n = NormalDist(), 1000
    pit = [normal.cdf(2 * normal.inv_cdf((i + 0.5) / n)) for i in range(n)]
    levels, achieved = plots.interval_coverage(pit, ax=ax).lines[0].get_xydata()[1:-1].T
    expected = [2 * normal.cdf(normal.inv_cdf((1 + level) / 2) / 2) - 1 for level in levels]
    assert_allclose(achieved, expected, atol=2 / n)


def test_the_band_of_chance_is_binomial(ax):
    plots.interval_coverage(np.linspace(0, 1, 100), ax=ax)
    outline = ax.collections[0].get_paths()[0].vertices
    # The central 95% range of heads in 100 tosses is 40 to 60.
    assert_allclose(np.unique(outline[outline[:, 0] == 0.5, 1]), [0.4, 0.6])
    assert np.isfinite(outline).all()


def test_confusion_has_observed_classes_down_and_predicted_across(ax):
    plots.confusion_matrix([0, 0, 0, 1, 1], [0, 0, 1, 1, 1], ["no", "yes", "never"], ax=ax)
    counts = np.zeros((3, 3))
    for text in ax.texts:
        across, down = text.get_position()
        counts[down, across] = int(text.get_text())
    assert_array_equal(counts, [[2, 1, 0], [0, 2, 0], [0, 0, 0]])
    assert [label.get_text() for label in ax.get_yticklabels()] == ["no", "yes", "never"]
    assert ax.yaxis_inverted()


def test_reliability_of_two_classes_follows_the_second(ax):
    second = np.array([0.05, 0.15, 0.9, 0.9, 0.9, 1.0])
    plots.reliability([0, 1, 1, 1, 0, 1], np.column_stack([1 - second, second]), ["a", "b"], ax=ax)
    assert_allclose(ax.lines[0].get_xydata(), [[0.1, 0.5], [0.925, 0.75]])
    assert [text.get_text() for text in ax.texts] == ["2", "4"]
    assert "“b”" in ax.get_xlabel()


def test_reliability_of_more_classes_follows_the_predicted_one(ax):
    plots.reliability([0, 1, 2], [[0.5, 0.3, 0.2], [0.2, 0.3, 0.5], [0, 0.1, 0.9]], ax=ax)
    assert_allclose(ax.lines[0].get_xydata(), [[0.5, 0.5], [0.9, 1]])


def test_names_are_never_read_as_mathematics():
    name, figure = r"_x $\frac$", Figure()
    first, second, third = figure.subplots(3)
    plots.predicted_against_observed([1, 2], [1, 2], name=name, ax=first)
    plots.confusion_matrix([0, 1], [0, 1], ["a", name], ax=second)
    plots.reliability([0, 1], np.eye(2), ["a", name], ax=third)
    # As mathematics the name is malformed, so drawing it would raise.
    figure.savefig(io.BytesIO(), format="png")
    assert first.get_xlabel() == f"Observed {name}"
    assert second.get_xticklabels()[1].get_text() == name


def test_importance_keeps_each_name_with_its_loss_in_a_sorted_dataframe(ax):
    pandas = pytest.importorskip("pandas")
    table = pandas.DataFrame({"name": ["a", "b", "c"], "loss": [1, 3, 2]}).sort_values("loss")
    plots.input_importance(table["name"], table["loss"], ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["b", "c", "a"]
    assert [bar.get_width() for bar in ax.patches] == [3, 2, 1]


def test_without_axes_a_new_figure_is_made():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    ax = plots.interval_coverage([0.2, 0.7])
    assert ax is pyplot.gca()
    pyplot.close(ax.figure)


@pytest.mark.parametrize(
    ("draw", "arguments", "message"),
    [
        (plots.predicted_against_observed, ([1, 2], [1]), "predicted has 1 rows"),
        (plots.predicted_against_observed, ([1, np.nan], [1, 2]), "observed holds NaN"),
        (plots.predicted_against_observed, ([1], [1], ([0],)), "a pair"),
        (plots.predicted_against_observed, ([1], [1], 0.95), "a pair"),
        (plots.predicted_against_observed, ([1], [1], ([2], [0])), "in the order"),
        (plots.interval_coverage, ([],), "non-empty"),
        (plots.interval_coverage, ([1.5],), "between 0 and 1"),
        (plots.confusion_matrix, ([0, 2], [0, 1], ["a", "b"]), "indices of classes"),
        (plots.confusion_matrix, (["a"], ["b"], ["a", "b"]), "indices of classes"),
        (plots.reliability, ([0], np.eye(2)), "probs has 2 rows"),
        (plots.reliability, ([0, 1], np.eye(2), ["a"]), "classes has 1 names"),
    ],
)
def test_bad_arrays_are_refused_by_name(ax, draw, arguments, message):
    with pytest.raises(InputError, match=message):
        draw(*arguments, ax=ax)
