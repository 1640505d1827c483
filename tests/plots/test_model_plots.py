import copy
import io
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import occamkit as ok
from occamkit import plots
from occamkit.errors import InputError, NotFittedError
from occamkit.workflow.insights import Effect

CHANGE = np.array([[2.0], [-3.0], [1.0]])
EFFECT = Effect(
    "t", "number", "h", np.array([1.0, 2, 4]), (), CHANGE, 0 * CHANGE + 0.5, np.array([5, 0, 1]), 0
)


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def model():
    x, idle, noise = np.random.default_rng(0).normal(size=(3, 60))
    table = pl.DataFrame({"idle": idle, "x": x, "y": 5 * x + noise})
    return ok.TableModel(models="linear").fit(table, "y")


def texts(labels):
    return [label.get_text() for label in labels]


def test_referral_counts_the_mistakes_that_are_left(ax):
    sureness = np.array([0.9, 0.6, 0.8, 0.7])
    plots.referral([0, 1, 0, 1], np.column_stack([sureness, 1 - sureness]), ax=ax)
    happened, expected = ax.lines
    assert_allclose(happened.get_xydata(), [[0, 0.5], [0.25, 1 / 3], [0.5, 0], [0.75, 0]])
    assert_allclose(expected.get_ydata(), [0.25, 0.2, 0.15, 0.1])


def test_importance_is_sorted_and_doubtful_bars_are_set_apart(ax):
    plots.input_importance([r"$\frac$", "b"], [1, 3], [2, 0.5], clear=[False, True], ax=ax)
    assert texts(ax.get_yticklabels()) == ["b", r"$\frac$"]
    assert [[bar.get_width() for bar in bars] for bars in ax.containers] == [[3], [1]]
    assert_allclose(ax.collections[0].get_segments(), [[[2.5, 0], [3.5, 0]], [[-1, 1], [3, 1]]])
    ax.figure.savefig(io.BytesIO(), format="svg")
    with pytest.raises(InputError, match="one value for each"):
        plots.input_importance(["a"], [1, 2], ax=ax)


def test_an_effect_has_a_band_of_two_standard_errors(ax):
    plots.effect_curve(EFFECT, name="mass", ax=ax)
    assert_allclose(ax.lines[0].get_xydata(), [[1, 2], [2, -3], [4, 1]])
    corners = {tuple(point) for point in ax.collections[0].get_paths()[0].vertices}
    assert corners == {(1, 1), (1, 3), (2, -4), (2, -2), (4, 0), (4, 2)}
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("t (h)", "Change in predicted mass")


def test_levels_are_sorted_with_their_counts(ax):
    effect = replace(EFFECT, kind="category", points=np.arange(3.0), levels=("a", "b", "c"))
    plots.effect_curve(effect, ax=ax)
    assert texts(ax.get_xticklabels()) == ["b", "c", "a"]
    assert_allclose(ax.lines[0].get_ydata(), [-3, 1, 2])
    heights = np.array([bar.get_height() for bar in ax.containers[0]])
    assert_allclose(heights / heights.max(), [0, 0.2, 1])


def test_dates_and_the_classes_that_move_most(ax):
    change = CHANGE * [0.01, 0.001, 0.02, 0.03, 0.04]
    days = np.array([0.0, 800, 1500])
    effect = replace(EFFECT, kind="date", points=days, change=change, standard_error=0 * change)
    plots.effect_curve(effect, classes=["_a", "b", r"$\frac$", "d", "e"], ax=ax)
    ax.figure.savefig(io.BytesIO(), format="svg")
    assert texts(ax.get_legend().get_texts()) == ["_a", r"$\frac$", "d", "e"]
    assert_allclose(ax.lines[0].get_ydata(), CHANGE[:, 0])
    assert "1972" in texts(ax.get_xticklabels())


def test_a_fitted_model_is_enough(model):
    figures, axes = plots.ModelPlots(model), Figure().subplots(2)
    assert texts(figures.importance(ax=axes[0]).get_yticklabels()) == ["x", "idle"]
    x, change = figures.effect("x", ax=axes[1]).lines[0].get_data()
    assert_allclose(np.diff(change) / np.diff(x), 5, rtol=0.1)


def test_what_a_model_cannot_show_is_refused(model, ax):
    with pytest.raises(InputError, match="'x', 'idle'"):
        plots.ModelPlots(model).effect("z", ax=ax)
    with pytest.raises(InputError, match="applies to classes"):
        plots.ModelPlots(model).referral(ax=ax)
    old = copy.copy(model)
    old.insights_ = None
    with pytest.raises(InputError, match="Fit it again"):
        plots.ModelPlots(old).importance(ax=ax)
    with pytest.raises(NotFittedError):
        plots.ModelPlots(ok.TableModel())
    with pytest.raises(InputError, match="fitted TableModel"):
        plots.ModelPlots("model.occam")
