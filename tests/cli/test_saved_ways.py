"""One table, saved in the ways that people save it, gives the same results in every command."""

import csv
import io
import shutil
from contextlib import chdir
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from numpy.testing import assert_allclose

import occamkit as ok
from occamkit.cli import main
from occamkit.tables import Column, open_table, parse_column

NAMES = ["site", "fat", "lap", "day", "y"]
FORMATS = [None, "0.0%", "mm:ss", "dd/mm/yy", "0.00"]
pytestmark = pytest.mark.filterwarnings("ignore::occamkit.errors.DataWarning")


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    table = []
    for row in range(24):
        fat, lap = rng.integers(2, 400) / 10, int(rng.integers(61, 220))
        day = date(1960, 1, 13) + timedelta(int(rng.integers(9000)))
        y = round(fat + lap / 10 + 3 * (row // 8) + rng.normal(), 2)
        table.append([["Köln", "Genève", "Bern"][row // 8], None if row == 5 else fat, lap, day, y])
    return table


def as_text(rows, day_format="%Y-%m-%d", mark="."):
    return [
        [
            site,
            fat and f"{fat}%".replace(".", mark),
            f"{lap // 60}:{lap % 60:02}",
            day.strftime(day_format),
            str(y).replace(".", mark),
        ]
        for site, fat, lap, day, y in rows
    ]


def save_text(path, lines, encoding="utf-8", **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(lines)
    path.write_bytes(text.getvalue().encode(encoding))


def save_sheet(path, rows, *, dressed):
    options = {"date_1904": dressed}
    with xlsxwriter.Workbook(path, options) as book:
        sheet, top, left = book.add_worksheet(), 3 * dressed, int(dressed)
        styles = [book.add_format({"num_format": one or "General"}) for one in FORMATS]
        sheet.write_row(top, left, NAMES)
        for row, (site, fat, lap, day, y) in enumerate(rows, start=top + 1):
            for column, value in enumerate([site, fat and fat / 100, lap / 86_400, day, y]):
                if column or not dressed:
                    sheet.write(row, left + column, value, styles[column])
        if dressed:
            sheet.merge_range("A1:F1", "Time trials")
            for start in range(0, 24, 8):
                sheet.merge_range(top + 1 + start, left, top + 8 + start, left, rows[start][0])
            sheet.write_row(top + 25, left, ["Total", None, None, None, "=SUM(F5:F28)"])


WAYS = {
    "german.csv": lambda path, rows: save_text(
        path, [["Zeitfahren"], [], NAMES, *as_text(rows, "%d.%m.%y", ",")], "cp1252", delimiter=";"
    ),
    "logger.txt": lambda path, rows: save_text(
        path,
        [
            ["# v2"],
            NAMES,
            ["", "(%)", "(min)", "", "(s)"],
            *as_text(rows, "%d %b %Y"),
            ["End of run"],
        ],
        "utf-16",
        delimiter="\t",
    ),
    "plain.xlsx": lambda path, rows: save_sheet(path, rows, dressed=False),
    "dressed.xlsx": lambda path, rows: save_sheet(path, rows, dressed=True),
}


FIT = "--target y --models linear --effort quick --out"
COLUMNS = {
    "predict": ("predicted", "lower"),
    "impute": ("fat", "fat_std"),
    "embed": ("dim_1", "dim_2"),
}


def result(line):
    command, *rest = line.split()
    assert main([command, *rest, "--out", "out.csv"]) == 0
    return ok.read_table("out.csv").select(COLUMNS[command]).to_numpy()


@pytest.fixture(scope="module")
def clean(rows, tmp_path_factory):
    """A folder with the clean file and its model, and each command's result."""
    with chdir(folder := tmp_path_factory.mktemp("clean")):
        save_text(folder / "clean.csv", [NAMES, *as_text(rows)])
        assert main(f"fit clean.csv {FIT} clean.occam".split()) == 0
        commands = ("predict clean.occam", "impute", "embed")
        return folder, {command: result(f"{command} clean.csv") for command in commands}


@pytest.mark.parametrize("name", WAYS)
@pytest.mark.usefixtures("blank_figures")
def test_every_command_gives_the_clean_files_result(run, clean, rows, tmp_path, name):
    folder, expected = clean
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    WAYS[name](tmp_path / name, rows)

    assert run(f"fit {name} {FIT} other.occam --no-compare").status == 0
    assert_allclose(
        result("predict other.occam clean.csv"), expected["predict clean.occam"], rtol=1e-6
    )
    for command, values in expected.items():
        assert_allclose(result(f"{command} {name}"), values, rtol=1e-6)


def test_a_released_model_reads_percent_cells_as_the_sheet_stores_them(tmp_path, request):
    model = ok.load(request.config.rootpath / "tests/modelfile/kept/v2/robust-table.occam")
    assert model.target_.column.stored_percent
    with xlsxwriter.Workbook(path := tmp_path / "new.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["fat", 0.003], book.add_format({"num_format": "0.0%"}))
    released = Column("fat", "number", bare=True, span=(0.01, 0.4), stored_percent=True)
    assert parse_column(open_table(path), released).to_list() == [0.003]


@pytest.mark.parametrize(
    "command", ["impute", "embed", "fit --target x --models linear --no-compare"]
)
@pytest.mark.parametrize("code", ["-999", "9999"])
@pytest.mark.usefixtures("blank_figures")
def test_a_code_for_no_value_is_never_taken_for_a_measurement(run, tmp_path, command, code):
    x = np.linspace(0, 500, 40).round(1)
    coded = np.where(np.arange(40) % 8, x, float(code))
    pl.DataFrame({"x": coded, "y": 2 * x + np.cos(x), "z": np.sin(x)}).write_csv(tmp_path / "t.csv")
    refusal = run(f"{command} t.csv")
    assert refusal.status == 2
    assert f'--missing "{code}"' in refusal.err
    assert run(f"{command} t.csv --missing {code}").status == 0
