import csv
import zipfile
from datetime import date, datetime

import fastexcel
import polars as pl
import pytest

from occamkit.errors import OutputError
from occamkit.tables import append_columns, as_raw_table, open_table, read_table, write_table

FORMATS = ["csv", "tsv", "parquet", "xlsx"]
FORMULAS = ["=1+1", "+A1", "-1+2", "@SUM(A1)", " =cmd|x", "-2+3+cmd|' /C calc'!A0", "{=1}"]


@pytest.mark.parametrize("extension", FORMATS)
def test_every_kind_reads_back(tmp_path, extension):
    frame = pl.DataFrame(
        {
            "=number": [1.234, None, -1e-20],
            "*": [1, -2, None],
            "label": ['a, "b"', "=1+1", None],
            "code": ["007", "7", "08"],
            "flag": [True, None, False],
            "day": [date(2024, 2, 1), date(1850, 1, 1), None],
            "time": [datetime(2024, 2, 1, 3, 4, 5), None, datetime(2024, 2, 2)],
        }
    )
    write_table(frame, tmp_path / f"out.{extension}")
    assert read_table(tmp_path / f"out.{extension}").equals(frame)


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize(
    "text",
    [
        "a;b;c\n1,5;3.504;2,5 kg\n",
        'a,b,c\n"1,5",3.504,"2,5 kg"\n',
        'a,b,c\n1.5,"3,504",2.5 kg\n',
    ],
)
def test_input_cells_and_results_read_back_together(saved, tmp_path, extension, text):
    raw = open_table(saved(text))
    path = tmp_path / f"out.{extension}"
    write_table(append_columns(raw, pl.DataFrame({"predicted": [1.234]})), path, like=raw)
    assert read_table(path).rows() == [(1.5, 3504, 2.5, 1.234)]


def test_standard_output_repeats_cells_unchanged(saved, capsys):
    raw = open_table(saved("a\tb\n1.50\t NA\n-007\t\n"))
    write_table(append_columns(raw, pl.DataFrame({"a": [-0.5, None]})), None, like=raw)
    assert capsys.readouterr().out == "a,b,occam_a\n1.50, NA,-0.5\n-007,,\n"


def test_taken_names_gain_the_prefix_until_free():
    raw = as_raw_table({"std": [1], "occam_std": [2]})
    added = append_columns(raw, pl.DataFrame({"std": [3], "lower": [4]}))
    assert added.rows(named=True) == [{"std": 1, "occam_std": 2, "occam_occam_std": 3, "lower": 4}]


def test_csv_guards_formulas_but_never_numbers(tmp_path):
    numbers = ["-1", "+2.5", "-1,5", "-1e-3", "-1,200.5", "-5%", "-3 kg", "-"]
    write_table(pl.DataFrame({"@name": FORMULAS[:-1] + numbers}), tmp_path / "out.csv")
    with open(tmp_path / "out.csv", newline="") as file:
        cells = [row[0] for row in csv.reader(file)]
    assert cells == ["'@name", *(f"'{text}" for text in FORMULAS[:-1]), *numbers]


def test_xlsx_has_numbers_and_no_formulas(saved, tmp_path):
    raw = open_table(saved("=text;x\n" + "".join(f"{text};-1,5\n" for text in FORMULAS)))
    path = tmp_path / "out.xlsx"
    write_table(raw.cells, path, like=raw)
    with zipfile.ZipFile(path) as book:
        assert b"<f" not in book.read("xl/worksheets/sheet1.xml")
    sheet = fastexcel.read_excel(path).load_sheet(0).to_polars()
    assert sheet.rows() == [(text, -1.5) for text in FORMULAS]


def test_failure_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.xlsx"
    path.write_text("old")
    with pytest.raises(OutputError, match="32,767"):
        write_table(pl.DataFrame({"x": ["a" * 40_000]}), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["absent/out.csv", "out.xls"])
def test_unwritable_names(tmp_path, name):
    with pytest.raises(OutputError, match="Cannot write"):
        write_table(pl.DataFrame({"x": [1]}), tmp_path / name)
