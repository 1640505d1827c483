"""Known standard deviations of the measurements, and stated bounds."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal

import occamkit as ok
from occamkit import errors
from occamkit.tables import as_raw_table
from occamkit.workflow._training_data import read_training_data

pytestmark = pytest.mark.filterwarnings("ignore::occamkit.errors.DataWarning")


def readings(seed=0, n=60, scatter=0.0):
    """Return a table of which half is 20 times as precise, and the true values."""
    rng = np.random.default_rng(seed)
    x, sd = rng.uniform(-2, 2, n), rng.choice([0.05, 1.0], n)
    truth = np.sin(2 * x) + scatter * rng.normal(size=n)
    return pl.DataFrame({"x": x, "y": truth + sd * rng.normal(size=n), "sd": sd}), truth


def test_known_errors_improve_the_fit():
    (table, _), (new, truth) = readings(), readings(1, 500)
    told = ok.TableModel().fit(table, "y", errors="sd")
    untold = ok.TableModel().fit(table, "y", ignore="sd")
    ours, theirs = (np.std(model.predict(new) - truth) for model in (told, untold))
    assert ours < min(0.06, theirs / 2)
    assert [one["name"] for one in told.describe()["inputs"]] == ["x"]


@pytest.mark.parametrize("models", [None, "linear"])
def test_an_interval_is_for_the_true_value_unless_the_row_has_an_error(models):
    (table, _), (new, truth) = readings(0, 200, 0.3), readings(1, 2000, 0.3)
    model = ok.TableModel(models=models).fit(table, "y", errors="sd")
    true, seen = model.predict_dist(new.drop("sd")), model.predict_dist(new)
    for dist, values in ((true, truth), (seen, new["y"].to_numpy())):
        lower, upper = dist.interval(0.95)
        assert 0.92 < np.mean((lower <= values) & (values <= upper)) < 0.99
    assert_allclose(seen.variance() - true.variance(), new["sd"] ** 2, atol=0.06)
    assert_allclose(model.evaluate(new)["coverage"], 0.95, atol=0.03)
    blank = model.predict_dist(new.with_columns(sd=pl.lit(None, pl.Float64)))
    assert_allclose(blank.std(), true.std())


def test_a_line_without_scatter_is_weighted_least_squares():
    table = readings()[0].with_columns(
        y=2 * pl.col("x") + 0.7 * (pl.col("y") - (2 * pl.col("x")).sin())
    )
    model = ok.TableModel(models="linear-flat").fit(table, "y", errors="sd")
    x, y, sd = table.to_numpy().T
    peer = sm.WLS(y, sm.add_constant(x), sd**-2).fit(cov_type="fixed scale", use_t=True)
    terms = model.equation_["outputs"][0]["terms"]
    assert_allclose([[one["lower"], one["upper"]] for one in terms], peer.conf_int(), atol=3e-3)


def test_cells_that_show_their_error_need_no_option():
    table = readings()[0]
    shown = table.select("x", y=pl.format("{} ± {}", "y", "sd"))
    ours = ok.TableModel(models="gp").fit(shown, "y")
    theirs = ok.TableModel(models="gp").fit(table, "y", errors="sd")
    assert_array_equal(ours.predict_dist(shown).std(), theirs.predict_dist(shown).std())
    assert ours.evaluate(shown) == theirs.evaluate(table)


def read(cells):
    table = {"x": [0.3, 1.2, 0.1, 2.9, 1.7, 0.8], "y": cells}
    return read_training_data(as_raw_table(table), "y", None, None, None, None)


@pytest.mark.parametrize(
    ("form", "unit"),
    [
        ("{}.5 ± 0.5", None),
        ("{}.5+/-.5", None),
        ("{}.5 +- 5e-1", None),
        ("{},5 ± 0,5", None),
        ("{}.5 ± 0.5 g", "g"),
        ("{}.5 g ± 0.5 g", "g"),
        ("({}.5 ± 0.5) m/s2", "m/s2"),
        ("{}.5% ± 0.5%", "%"),
    ],
)
def test_ways_to_write_an_error(form, unit):
    data = read([form.format(i) for i in (-3, 1, 2, 7, 11, 20)])
    assert_allclose(data.y, [-3.5, 1.5, 2.5, 7.5, 11.5, 20.5])
    assert_allclose(data.errors, 0.5)
    assert data.target.column.unit == unit


def test_an_error_may_be_a_percentage_or_absent():
    data = read(["50 ± 2%", "-200 ± 0.5 %", "3 ± 1", "4 ± 1", "5", "6 ± 1"])
    assert_allclose(data.errors, 1)
    assert any("In 1 of the rows y shows no error" in str(note) for note in data.notes)


@pytest.mark.parametrize("cell", ["3 ± -1", "3 ± x", "3 kg ± 30 g", "3 ±"])
def test_a_bad_error_in_a_cell_is_named(cell):
    unit = " kg" * ("kg" in cell)
    with pytest.raises(errors.InputError, match=r"Column 'y' has .* at row 6"):
        read([*(f"{i} ± 0.5{unit}" for i in range(5)), cell])


@pytest.mark.parametrize(
    ("cell", "message"), [("-0.1", "'-0.1' at row 4 .* negative"), (None, "no value at row 4")]
)
def test_a_bad_error_in_a_column_is_named(cell, message):
    table = readings()[0].cast({"sd": pl.String})
    table[3, "sd"] = cell
    with pytest.raises(errors.InputError, match=message):
        ok.TableModel().fit(table, "y", errors="sd")


def test_one_targets_errors_are_no_input_to_another():
    table = readings()[0].with_columns(z=pl.col("x").exp())
    model = ok.TableModel(models="gp").fit(table, ["y", "z"], errors={"y": "sd"})
    assert [one["name"] for one in model.for_target("z").describe()["inputs"]] == ["x"]


def scores(seed=0, n=80, clip=False):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-3, 3, n)
    y = 3 + x + 0.4 * rng.normal(size=n)
    return {"x": x, "y": y.clip(1, 5) if clip else 3 + 2 * np.tanh(y - 3)}


@pytest.mark.parametrize(("models", "clip"), [(None, False), (None, True), ("linear", True)])
def test_predictions_keep_within_stated_bounds(models, clip):
    model = ok.TableModel(models=models).fit(scores(clip=clip), "y", bounds=(1, 5))
    dist = model.predict_dist({"x": [-1e3, -3, 0, 3, 50]})
    assert np.all((dist.icdf(1e-9) >= 1) & (dist.icdf(1 - 1e-9) <= 5))
    found = model.evaluate(scores(1, 1000, clip))
    assert found["coverage"] > 0.9
    unbounded = ok.TableModel(models=models).fit(scores(clip=clip), "y")
    assert found["log_score"] > unbounded.evaluate(scores(1, 1000, clip))["log_score"]
    assert np.isfinite(model.evaluate({"x": [3, -3], "y": [5, 1]})["log_score"])


def test_an_end_may_be_open():
    model = ok.TableModel(models="gp").fit(scores(), "y", bounds=(None, 5))
    lower, upper = model.predict_dist({"x": [-3, 3]}).interval(0.9999)
    assert lower[0] < 1
    assert upper[1] <= 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": (1.5, 5)}, "'y' has .* at row 3 .* below the bound of 1.5"),
        ({"bounds": (5, 1)}, "a low and a higher number"),
        ({"bounds": "15"}, "a low and a higher number"),
        ({"bounds": (0, 9), "order": [1, 2]}, "another kind of target"),
        ({"bounds": (0, 9), "detection_limit": 2}, "'y' is censored, so"),
    ],
)
def test_bounds_that_do_not_fit_are_refused(options, message):
    with pytest.raises(errors.InputError, match=message):
        ok.TableModel().fit(scores(), "y", **options)


def test_intervals_reach_a_bound_that_values_crowd():
    x, noise = np.random.default_rng(0).normal(size=(2, 1100))
    table = pl.DataFrame({"x": x, "y": 5 + np.exp(2 * x + 2 * noise)})
    model = ok.TableModel(models="gp").fit(table[:100], "y", bounds=(5, None))
    lower = model.predict_dist(table[100:]).interval(0.95)[0]
    assert lower.min() >= 5
    assert np.mean(table["y"][100:].to_numpy() < lower) < 0.04


def test_errors_beyond_all_scatter_get_a_warning():
    table = readings()[0]
    found = [
        ok.TableModel(models="gp").fit(own, "y", errors="sd").describe()["warnings"]
        for own in (table, table.with_columns(pl.col("sd") * 1000))
    ]
    assert not found[0]
    assert "far larger than the spread of its values" in found[1][0]


def test_the_summary_says_that_the_check_was_against_measurements():
    table = {"x": np.sin(range(12)), "y": [f"{k % 5} ± 0.3" for k in range(12)]}
    assert "the measurement" in ok.TableModel(models="linear").fit(table, "y").summary()
