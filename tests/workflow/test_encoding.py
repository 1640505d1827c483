from dataclasses import replace
from datetime import date, timedelta
from zipfile import ZipFile

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import occamkit as ok
from occamkit.cli import main
from occamkit.report import render_report
from occamkit.tables import as_raw_table
from occamkit.workflow import impute_table
from occamkit.workflow._training_data import read_training_data


def read(table, keep=None):
    return read_training_data(as_raw_table(table), "y", None, None, None, None, keep)


def encoded(encoder, table):
    return encoder.encode(encoder.parse(as_raw_table(table)))


def saved_text(model, folder):
    ok.save(model, folder / "m.occam")
    with ZipFile(folder / "m.occam") as archive:
        return archive.read("model.json").decode()


def sites(n=41):
    x, noise = np.random.default_rng(0).normal(size=(2, n))
    site = ["east", "east", "west", "south"] * (n // 4) + ["Dunmore"]
    return pl.DataFrame({"site": site, "x": np.exp(2 * x), "y": x + noise})


def test_a_level_seen_once_has_its_own_column_and_code():
    data = read(sites())
    assert data.encoder.features[0].levels == ("east", "south", "west", "Dunmore")
    assert_allclose(data.design.plain[:, 3], (np.arange(41) == 40) - 1 / 41)
    assert_array_equal(data.design.coded[:, 0], [0, 0, 2, 1] * 10 + [3])
    assert_array_equal(data.design.coded[:, 1], data.design.logged[:, 4])
    assert data.design.source is None
    assert [note.code for note in data.notes] == ["single-levels"]


def test_a_new_level_is_none_of_the_known_ones_and_no_missing_cell():
    encoder = read(sites()).encoder
    design = encoded(encoder, {"site": ["Oslo", None, "Oslo"], "x": [1.0, 1.0, None]})
    assert_allclose(design.plain[0, :4], -np.array([20, 10, 10, 1]) / 41)
    assert_array_equal(design.coded[:, 0], [-1, 0, -1])
    rows, draws = design.imputation_draws
    assert_array_equal(rows, [1, 2])
    assert set(draws.coded[:16, 0]) >= {0, 1, 2}
    assert set(draws.coded[16:, 0]) == {-1}


def test_a_new_level_lies_between_two_known_ones():
    encoder = read(sites().filter(pl.col("site").is_in(["east", "west"]))).encoder
    east, west, new = encoded(encoder, {"site": ["east", "west", "Oslo"], "x": [1] * 3}).plain[:, 0]
    assert new == pytest.approx((east + west) / 2)


def test_features_of_older_files_take_a_new_level_for_unknown():
    encoder = read(sites()[:40]).encoder
    old = replace(encoder.features[0], n_repeated=None)
    encoder = replace(encoder, features=(old, encoder.features[1]))
    design = encoded(encoder, {"site": ["Oslo", None], "x": [1.0, 1.0]})
    assert_array_equal(design.plain[0], design.plain[1])


def test_the_coded_columns_are_described():
    table = sites().with_columns(
        site=pl.when(pl.int_range(41) > 11).then("site"),
        day=pl.date(2000 + pl.int_range(41), 3, 1),
    )
    data = read(table)
    assert_array_equal(data.encoder.coded_owners(), [0, 0, 1, 2, 2, 2])
    assert_array_equal(data.encoder.coded_levels(), [4, 0, 0, 0, 0, 0])
    assert_array_equal(data.design.coded[:, 1:], data.design.logged[:, 4:])
    numbers = read(table.drop("site")).design.take(np.arange(5))
    assert numbers.coded is numbers.logged


@pytest.mark.parametrize("n", [13, 41])
def test_an_equation_holds_no_level_that_was_seen_once(n, tmp_path):
    model = ok.TableModel(models="linear").fit(sites(n), "y")
    assert "Dunmore" not in saved_text(model, tmp_path)
    assert ok.load(tmp_path / "m.occam").predict_table(sites(n))["warning"][-1].startswith("site")


def weekly(n=60):
    dose, noise = np.random.default_rng(0).normal(size=(2, n))
    when = [date(2023, 1, 1) + timedelta(weeks=week) for week in range(n)]
    return pl.DataFrame({"when": when, "dose": dose, "y": np.arange(n) / 30 + dose + 0.1 * noise})


@pytest.mark.parametrize(
    ("name", "value"),
    [("when", date(9999, 12, 31)), ("when", date(1, 1, 1)), ("dose", 25.0), ("dose", -1e200)],
)
def test_one_far_value_does_not_spoil_the_fit(name, value):
    clean, table = weekly(), weekly()
    table[20, name] = value
    model = ok.TableModel(models="linear").fit(table, "y")
    assert model.notes_[0].startswith(f"{name} is {value}".removesuffix(".0") + " at row 21")
    assert model.evaluate(clean)["rmse"] < 0.12
    assert model.evaluation_["rmse"] < 0.12


def test_slips_cost_neither_many_rows_nor_a_class():
    X = np.random.default_rng(0).normal(size=(20, 60)) + 999 * np.eye(20, 60)
    data = read({f"x{j}": x for j, x in enumerate(X)} | {"y": ["lone", *"ab" * 29, "a"]})
    assert (len(data.y), len(set(data.y))) == (57, 3)
    assert np.abs(data.design.plain).max() < 5


def test_a_far_value_that_recurs_is_missing_in_predictions_too():
    table = weekly()
    table[np.arange(0, 60, 4), "when"] = date(9999, 12, 31)
    model = ok.TableModel(models="linear").fit(table, "y")
    assert model.predict_table(table)["warning"][0] == "when is missing"
    assert model.evaluate(table)["rmse"] < 0.4


def test_a_far_value_that_the_target_confirms_is_kept_and_drawn():
    table = weekly()
    table[[20, 21], "when"], table[[20, 21], "y"] = date(9999, 12, 31), 50.0
    model = ok.TableModel(models="linear").fit(table, "y")
    assert model.describe()["inputs"][0]["missing"] == 0
    assert "<svg" in render_report(model)


def test_long_tails_and_dilution_series_have_no_far_values():
    rng = np.random.default_rng(0)
    table = {f"x{j}": x for j, x in enumerate(rng.lognormal(0, 1.5, size=(30, 60)))}
    table |= {"dose": np.tile([0, 0.1, 1, 10, 100, 1000], 10), "y": rng.normal(size=60)}
    assert not read(table).notes


def incomplete(n=60):
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, n)).round(3)
    cells = np.column_stack([a, b, (a + b + 0.3 * noise).round(3)])
    cells[:, 1:][rng.random((n, 2)) < 0.2] = np.nan
    return pl.DataFrame(cells, schema=["a", "b", "y"], orient="row").fill_nan(None)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_imputed_cells_count_as_the_missing_cells_that_they_were(suffix, tmp_path):
    table, filled = incomplete(), tmp_path / f"filled.{suffix}"
    table.write_csv(tmp_path / "t.csv")
    assert main(["impute", str(tmp_path / "t.csv"), "--out", str(filled)]) == 0
    raw = ok.tables.open_table(filled)
    before, after = (ok.TableModel(models="linear").fit(t, "y") for t in (table, raw))
    assert after.evaluation_ == pytest.approx(before.evaluation_)
    assert after.predict_table(raw).equals(before.predict_table(table))
    assert after.evaluate(after.encoder_.measured(raw)) == pytest.approx(before.evaluate(table))


def test_the_users_own_standard_deviations_stay():
    table = incomplete().drop_nulls()
    stds = np.random.default_rng(0).random(len(table))
    for own in (stds, np.where(stds > 0.5, stds.round(3), np.nan)):
        assert not read(table.with_columns(b_std=own)).cells["b"].null_count()
    filled = impute_table(incomplete()).table
    assert list(read(filled, keep="b_std").cells) == ["a", "b", "b_std"]
