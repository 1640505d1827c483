import csv
import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import occamkit as ok
from occamkit.workflow import impute_table


def test_missing_values_get_the_gaussian_conditional_in_any_units():
    rng = np.random.default_rng(0)
    a = rng.normal(size=400)
    b = 0.8 * a + 0.6 * rng.normal(size=400)
    lost = np.arange(400) % 5 == 0
    result = impute_table({"a": 1e-6 * a, "b": np.where(lost, np.nan, 1e9 + 1e3 * b)}).table
    assert result.columns == ["a", "b", "b_std"]
    assert np.abs((result["b"].to_numpy()[lost] - 1e9) / 1e3 - 0.8 * a[lost]).mean() < 0.12
    assert_allclose(result["b_std"].drop_nulls().mean(), 600, rtol=0.2)
    assert result["b_std"].is_null().to_list() == (~lost).tolist()


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ",")])
def test_other_cells_stay_as_typed_and_labels_inform(run, separator, mark):
    noise = np.random.default_rng(0).normal(size=40)
    rows = [
        [f"s{i}", "ab"[i % 2], f"{10 * (i % 2) + 0.3 * noise[i]:.2f}", "7.50", f"0{i % 3}"]
        for i in range(40)
    ]
    rows[0][2], rows[1][2], rows[2][1], rows[3][3] = "", "n/a", "", ""
    rows = [["id", "site", "y", "same", "code"], *([c.replace(".", mark) for c in r] for r in rows)]
    Path("t.csv").write_text("\n".join(map(separator.join, rows)))

    result = run("impute t.csv")

    written = [row[:5] for row in csv.reader(io.StringIO(result.out), delimiter=separator)]
    changed = np.argwhere(np.array(written) != np.array(rows)).tolist()
    assert changed == [[1, 2], [2, 2], [4, 3]]
    Path("filled.csv").write_text(result.out)
    filled = ok.read_table("filled.csv")
    assert_allclose(filled["y"][:2], [0, 10], atol=0.4)
    assert filled["same"][3] == 7.5
    for words in (
        "id was left alone",
        "y: 2 missing values filled",
        "its 1 missing value",
        "only one value",
    ):
        assert words in result.err


def test_clusters_are_used_where_one_gaussian_is_not_enough():
    rng = np.random.default_rng(0)
    x = np.tile([-5.0, 0, 5], 100) + 0.3 * rng.normal(size=300)
    y = np.tile([4.0, 0, 4], 100) + 0.1 * rng.normal(size=300)
    result = impute_table({"x": x, "y": np.where(np.arange(300) < 30, np.nan, y)})
    assert_allclose(result.table["y"][:30], y[:30], atol=0.5)


def test_a_lone_column_gets_its_mean():
    result = impute_table({"x": [1, 2, 3, None, 4, 5]})
    assert result.table["x"].to_list() == pytest.approx([1, 2, 3, 3, 4, 5])


def test_a_complete_table_comes_back_unchanged():
    table = pl.DataFrame({"a": [1, 5, 2, 7, 3], "b": list("xyxyx")})
    result = impute_table(table)
    assert result.table.equals(table)
    assert result.notes[-1] == "No number that can be estimated is missing, so nothing was filled."


@pytest.mark.parametrize(
    ("line", "message"),
    [("impute t.csv", "too few"), ("impute t.csv --out t.csv", "would overwrite the table")],
)
def test_bad_input_gets_one_line(run, line, message):
    Path("t.csv").write_text("a,b\n1,2\n3,\n")
    result = run(line)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert message in result.err


@pytest.mark.parametrize(
    ("typed", "filled"),
    [
        ("{}.5 kg", "3.5 kg"),
        ("{},5", "3,5"),
        ("${}.5", "$3.5"),
        ("-${}.5", "-3.5 $"),
        ("{}.5‰", "3.5‰"),
        ("{},5 €", "3,5 €"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*which a dataframe cannot record")
def test_a_filled_cell_has_its_columns_notation(run, typed, filled):
    cells = [*(typed.format(i) for i in range(1, 6)), "n/a"]
    pl.DataFrame({"a": cells, "same": "0.25"}).write_csv("t.csv")
    assert run("impute t.csv --out filled.csv").status == 0
    assert pl.read_csv("filled.csv", infer_schema=False)["a"].to_list() == [*cells[:5], filled]
    assert abs(ok.read_table("filled.csv")["a"][5]) == 3.5


def test_known_cells_keep_their_exact_values():
    big = [2**60 + 10**15 * i + 1 for i in range(5)]
    single = pl.Series([0.1, 0.7, 0.2, None, 0.5, 0.3], dtype=pl.Float32)
    table = impute_table(pl.DataFrame({"big": [*big, None], "single": single})).table
    assert table["big"][:5].to_list() == big
    assert table["big"].null_count() == 0
    assert table["single"].dtype == pl.Float32


def test_identifiers_and_tick_boxes_are_not_invented():
    table = pl.DataFrame(
        {
            "customer_id": [907, None, 113, 560, 342, 778],
            "row": [1, 2, None, 4, 5, 6],
            "ticked": [1, None, None, 1, None, None],
        }
    )
    assert impute_table(table).table.equals(table)


def test_a_code_for_no_value_is_pointed_out():
    x = np.r_[-9999, np.nan, np.random.default_rng(0).normal(size=40)]
    assert any(note.startswith("x is -9999") for note in impute_table({"x": x}).notes)


def test_copies_of_a_row_do_not_narrow_the_intervals():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(15, 1)) + 0.5 * rng.normal(size=(15, 6))
    lost = np.arange(15)[:, None] % 7 == np.arange(6)
    holed = np.repeat(np.where(lost, np.nan, X), 4, axis=0)
    result = impute_table({f"x{j}": holed[:, j] for j in range(6)}).table.to_numpy()[::4]
    assert np.mean(np.abs(result[:, :6] - X)[lost] < 1.96 * result[:, 6:][lost]) > 0.8


def test_two_known_cells_give_a_wide_interval():
    # Their spread is 0.5, and Student's t has one degree of freedom.
    std = impute_table({"x": [1.5, 2.5, None, None, None]}).table["x_std"][2]
    assert std > 0.5 * 12.7 / 1.96


def test_twin_columns_that_go_missing_together_do_not_narrow_the_intervals():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 1)) + rng.normal(size=(150, 4))
    lost = rng.random(150) < 0.3
    holed = np.where(lost, np.nan, X[:, 3])
    table = {f"x{j}": X[:, j] for j in range(3)} | {"a": holed, "twin": holed}
    result = impute_table(table).table.filter(pl.Series(lost))
    assert (
        np.mean(np.abs(result["a"].to_numpy() - X[lost, 3]) < 1.96 * result["a_std"].to_numpy())
        > 0.85
    )


def test_rows_beyond_the_fitted_sample_are_filled_as_well(monkeypatch):
    monkeypatch.setattr("occamkit.latent.density._imputation._MOST_ROWS", 25)
    rng = np.random.default_rng(0)
    a, noise = rng.normal(size=(2, 400))
    b, lost = a + 0.1 * noise, np.arange(400) % 4 == 0
    result = impute_table({"a": a, "b": np.where(lost, np.nan, b)}).table.filter(lost)
    assert np.std(result["b"].to_numpy() - b[lost]) < 0.13
    assert 0.07 < result["b_std"].mean() < 0.25
