import csv
import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import occamkit as ok
from occamkit.workflow import impute_table


def test_gaps_get_the_gaussian_conditional_in_any_units():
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
    for words in ("id was left alone", "y: 2 gaps filled", "its 1 gap stayed", "only one value"):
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
    assert result.notes[-1] == "No number is missing, so nothing was filled."


@pytest.mark.parametrize(
    ("line", "message"),
    [("impute t.csv", "too few"), ("impute t.csv --out t.csv", "would overwrite the table")],
)
def test_bad_input_gets_one_line(run, line, message):
    Path("t.csv").write_text("a,b\n1,2\n3,\n")
    result = run(line)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert message in result.err
