"""Survival curves, frequencies and cumulative grades."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from occamkit import plots
from occamkit.errors import InputError


@pytest.fixture
def ax():
    return Figure().add_subplot()


def steps_at(ax, points):
    levels, edges, _ = ax.patches[0].get_data()
    return levels[edges.searchsorted(points, "right") - 1]


@pytest.mark.parametrize("side", [1, -1])
def test_the_steps_are_kaplan_meiers(ax, side):
    rng = np.random.default_rng(0)
    true, limits = rng.normal(size=(2, 60))
    hidden = true > limits
    y = np.minimum(true, limits)
    reference = stats.ecdf(stats.CensoredData(y[~hidden], right=y[hidden])).sf
    plots.survival_curves(side * y, side * hidden, [0, 1], [0.5, 0.8], ax=ax)
    points = np.linspace(y.min() + 1e-3, y.max() - 1e-3, 40)
    above = reference.evaluate(points)
    assert_allclose(steps_at(ax, side * points), above if side > 0 else 1 - above, atol=1e-12)
    (marks,) = (line for line in ax.lines if line.get_marker() == "<>"[side > 0])
    assert_allclose(marks.get_xdata(), np.sort(side * y[hidden]))
    assert_allclose(ax.lines[0].get_ydata(), [0.5, 0.2])


def test_limits_on_both_sides_give_the_curve_of_the_hidden_values(ax):
    rng = np.random.default_rng(0)
    true, low, high = rng.normal(size=3000), rng.uniform(-3, 0, 3000), rng.uniform(0, 3, 3000)
    sides = 1 * (true > high) - (true < low)
    plots.survival_curves(true.clip(low, high), sides, [0, 1], [0.5, 0.8], ax=ax)
    points = np.linspace(-1.5, 1.5, 13)
    assert_allclose(steps_at(ax, points), (true[:, None] > points).mean(axis=0), atol=0.01)
    assert "Turnbull" in ax.get_legend().get_texts()[0].get_text()


def test_a_limit_is_marked_and_missed_only_from_its_wrong_side(ax):
    observed, sides = [5, 1, 9, 9, 1, 9], [0, 1, 1, -1, -1, 0]
    interval = np.full(6, 3), np.full(6, 7)
    plots.predicted_against_observed(observed, np.full(6, 5), interval, censoring=sides, ax=ax)
    drawn = {
        one.get_label(): one.get_offsets()[:, 0].tolist()
        for one in ax.collections
        if not one.get_label().startswith("_")
    }
    assert drawn == {
        "Interval contains the observed value (1)": [5],
        "Interval misses it (1)": [9],
        "Censored: the true value is greater (1)": [1],
        "Censored, and missed: it is greater (1)": [9],
        "Censored: the true value is less (1)": [9],
        "Censored, and missed: it is less (1)": [1],
    }


def test_frequencies_are_counted_in_named_bins(ax):
    plots.expected_frequencies([0, 0, 1, 2, 4, 9], [0, 1, 4], [0.5, 0.6, 0.9], ax=ax)
    assert [bar.get_height() for bar in ax.patches] == [2, 1, 2, 1]
    assert_allclose(ax.lines[0].get_ydata(), [3, 0.6, 1.8, 0.6])
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["0", "1", "2–4", "> 4"]


def test_grades_are_cumulated_within_each_group(ax):
    observed, groups = [0, 1, 2, 2, 0, 0, 2], [0, 0, 0, 0, 1, 1, -1]
    plots.cumulative_grades(observed, [[0.2, 0.6], [0.9, 1]], "abc", groups=groups, ax=ax)
    assert_array_equal([line.get_ydata() for line in ax.lines], [[0.75, 0.5], [0, 0]])
    assert_allclose([part[0, 1] for part in ax.collections[0].get_segments()], [0.8, 0.4])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"censoring": [0, 2]}, "censoring must hold"),
        ({"cdfs": [0.1, 0.2, 0.3]}, r"needs \(1, 2\)"),
        ({"groups": [0, 1]}, "groups must hold"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(ax, change, message):
    arrays = {"observed": [1, 2], "censoring": [0, 1], "grid": [1, 2], "cdfs": [0.1, 0.2]}
    with pytest.raises(InputError, match=message):
        plots.survival_curves(**arrays | change, ax=ax)


def test_a_censored_row_is_covered_by_its_chance_of_lying_inside(ax):
    # Above a rank of 0.8, half of what is left lies inside the 80% interval.
    plots.interval_coverage([0.5, 0.99, 0.8, 0.2], censoring=[0, 0, 1, -1], ax=ax)
    assert_allclose(ax.lines[0].get_ydata()[[50, 80, 100]], [1 / 4, 2 / 4, 1])
