import csv
import io
import json
import shutil
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import occamkit as ok
from occamkit.cli import main
from occamkit.gp import GPRegressor

from .. import warm


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture(scope="module")
def fitted_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    rng = np.random.default_rng(0)
    lines = ["dose,site,strength,cracked"]
    for dose, site in zip(rng.uniform(0, 6, 80), ["NA", "DE"] * 40, strict=True):
        strength = 10 + 3 * np.sin(dose) + 2 * (site == "NA") + 0.1 * rng.normal()
        lines.append(f"{dose:.3f},{site},{strength:.3f},{'TRUE' if dose > 3 else 'FALSE'}")
    (folder / "lab.csv").write_text("\n".join(lines))
    (folder / "new.csv").write_text("note,site,dose,std\n=1+1,NA,01.50,-3\nb,DE,4.70,\n")
    table = str(folder / "lab.csv")
    assert main(["fit", table, "--target", "strength", "--ignore", "cracked"]) == 0
    cracked = ["--target", "cracked", "--out", str(folder / "cracked.occam")]
    assert main(["fit", table, *cracked, "--ignore", "strength,site"]) == 0
    return folder


@pytest.fixture
def lab(fitted_folder, tmp_path, capsys):
    shutil.copytree(fitted_folder, tmp_path, dirs_exist_ok=True)
    capsys.readouterr()
    return tmp_path


def test_fit_writes_a_model_and_a_report(lab):
    written = {path.name for path in lab.iterdir()} - {"lab.csv", "new.csv"}
    assert written == {"lab.occam", "lab.html", "cracked.occam", "cracked.html"}


def test_predict_keeps_the_cells_and_adds_right_intervals(lab, run):
    first, second = rows = rows_of(run("predict lab.occam new.csv").out)
    assert list(first) == [
        "note",
        "site",
        "dose",
        "std",
        "predicted",
        "occam_std",
        "lower",
        "upper",
        "warning",
    ]
    assert list(first.values())[:4] == ["'=1+1", "NA", "01.50", "-3"]
    assert second["std"] == second["warning"] == ""
    for row, truth in zip(rows, [12 + 3 * np.sin(1.5), 10 + 3 * np.sin(4.7)], strict=True):
        assert truth - 0.5 < float(row["lower"]) < truth < float(row["upper"]) < truth + 0.5


def test_level_sets_the_interval(lab, run):
    row = rows_of(run("predict lab.occam new.csv --level 0.5").out)[0]
    dist = ok.load("lab.occam").predict_dist(ok.read_table("new.csv"))[:1]
    assert_allclose(dist.cdf([[float(row["lower"])], [float(row["upper"])]]), [[0.25], [0.75]])


def test_labels_keep_their_spelling(lab, run):
    rows = rows_of(run("predict cracked.occam new.csv").out)
    assert [row["predicted"] for row in rows] == ["FALSE", "TRUE"]
    assert float(rows[0]["p_FALSE"]) > 0.9 < float(rows[1]["p_TRUE"])


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.parquet", "out.xlsx"])
def test_every_output_format_holds_the_predictions(lab, run, name):
    assert run(f"predict lab.occam new.csv --out {name}").out == ""
    expected = ok.load("lab.occam").predict(ok.read_table("new.csv"))
    assert_allclose(ok.read_table(name)["predicted"], expected, rtol=1e-14)


def test_evaluate_agrees_with_the_predictions(lab, run):
    scores = json.loads(run("evaluate lab.occam lab.csv --json").out)
    rows = rows_of(run("predict lab.occam lab.csv").out)
    y, mean, lower, upper = (
        np.array([float(row[key]) for row in rows])
        for key in ("strength", "predicted", "lower", "upper")
    )
    assert scores["rows"] == 80
    assert_allclose(scores["rmse"], np.sqrt(np.mean((y - mean) ** 2)))
    assert_allclose(scores["coverage"], np.mean((lower <= y) & (y <= upper)))
    assert f"in strength is {scores['rmse']:.3g}" in run("evaluate lab.occam lab.csv").out


def test_describe_lists_the_inputs_and_says_what_the_file_holds(lab, run):
    description = json.loads(run("describe lab.occam --json").out)
    kinds = {column["name"]: column["kind"] for column in description["inputs"]}
    assert kinds == {"dose": "number", "site": "category"}
    words = run("describe lab.occam").out
    assert "contains training rows" in words
    assert "DE, NA" in words


@pytest.mark.usefixtures("blank_figures")
def test_a_file_saved_another_way_gives_the_same_model(lab, run):
    text = Path("lab.csv").read_text().replace(",", ";").replace(".", ",")
    Path("labor.csv").write_bytes(f"Versuch 7\n\n{text}\n".replace("\n", "\r\n").encode("utf-16"))
    result = run("fit labor.csv --target Strength --ignore cracked --json")
    assert json.loads(result.out)["evaluation"] == ok.load("lab.occam").evaluation_


@pytest.mark.parametrize("target", ["^y$", "^kind$"])
def test_names_that_look_like_patterns_are_just_names(run, target):
    rows = "".join(f"{i or ''},{'ab'[i % 2]},{2.5 * i},{'uv'[i > 14]}\n" for i in range(30))
    Path("t.csv").write_text("^x$,*,^y$,^kind$\n" + rows)
    assert run(f"fit t.csv --target {target} --effort quick").status == 0
    predicted = rows_of(run("predict t.occam t.csv").out)
    assert predicted[0]["warning"] == "^x$ is missing"
    assert json.loads(run("evaluate t.occam t.csv --json").out)["rows"] == 30
    assert_allclose(float(rows_of(run("impute t.csv").out)[0]["^x$"]), 0, atol=0.1)


def test_reading_options_reach_the_reader(lab, run):
    Path("odd.csv").write_text("dose,site\n?,DE\n")
    assert run("predict lab.occam odd.csv").status == 2
    row = rows_of(run("predict lab.occam odd.csv --missing ?").out)[0]
    assert row["warning"] == "dose is missing"


def test_another_process_predicts_exactly_what_the_unsaved_model_does(lab):
    table = ok.read_table(lab / "lab.csv")
    model = ok.TableModel().fit(table, "strength")
    ok.save(model, lab / "mine.occam")
    command = [warm.python(), "-m", "occamkit", "predict", "mine.occam", "lab.csv"]
    rows = rows_of(subprocess.run(command, cwd=lab, capture_output=True, text=True).stdout)
    for name, values in model.predict_table(table).drop("warning").to_dict().items():
        assert_array_equal([float(row[name]) for row in rows], values)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit lab.csv --target strenght", "Did you mean 'strength'"),
        ("fit empty.csv --target y --out lab.occam", "empty"),
        ("fit absent.csv --target y", "absent.csv"),
        ("fit flat.csv --target y --out lab.occam", "constant"),
        ("fit lab.csv --target strength --out no/such.occam", "does not exist"),
        ("fit lab.csv --target strength --report .", "is a folder"),
        ("fit lab.csv --target strength --out .", "is a folder"),
        ("fit lab.csv --target strength --out lab.csv", "would overwrite the table"),
        ("fit lab.csv --target strength --report lab.occam", "would overwrite the model"),
        ("fit lab.csv --target strength --effort huge", "effort must be one of"),
        ("fit lab.csv --target site --task regression", "line"),
        ("fit lab.csv", "--target"),
        ("fit lab.csv --target strength --out new.csv", "named like a table"),
        ("fitt lab.csv", "No such command"),
        ("predict lab.occam flat.csv --out new.csv", "no column 'dose'"),
        ("predict lab.occam new.csv --level 95", "between 0 and 1"),
        ("predict lab.occam new.csv --refer-cost 1", "apply to classes"),
        ("predict lab.occam new.csv --out lab.occam", "would overwrite the model"),
        ("predict lab.occam new.csv --out no/such.csv", "does not exist"),
        ("predict new.csv lab.occam", "new.csv"),
        ("predict cut.occam new.csv --out lab.csv", "cut.occam"),
        ("predict newer.occam new.csv", "pgrade"),
        ("predict bare.occam new.csv", "holds a GPRegressor"),
        ("evaluate lab.occam new.csv", "no column 'strength'"),
        ("describe absent.occam", "absent.occam"),
        ("demo --out lab.csv", "Cannot make the folder"),
    ],
)
def test_bad_input_gets_one_line_and_damages_nothing(lab, run, line, message):
    Path("empty.csv").touch()
    Path("flat.csv").write_text("x,y\n" + "".join(f"{i},7\n" for i in range(20)))
    Path("cut.occam").write_bytes(Path("lab.occam").read_bytes()[:-100])
    ok.save(GPRegressor(), "bare.occam")
    with zipfile.ZipFile("newer.occam", "w") as newer:
        newer.writestr("model.json", '{"format_version": 99}')
    before = {path: path.read_bytes() for path in lab.iterdir()}

    result = run(line)

    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err
    assert {path: path.read_bytes() for path in lab.iterdir()} == before


@pytest.mark.usefixtures("blank_figures")
def test_the_demo_writes_only_to_the_folder_that_it_is_given(run, tmp_path):
    before = set(tmp_path.iterdir())
    assert run("demo --out birds").status == 0
    assert set(tmp_path.iterdir()) - before == {tmp_path / "birds"}
    assert "predicted" in ok.read_table("birds/species_predictions.csv").columns


def test_help_lists_the_options(run):
    assert "--target" in run("fit --help").out


def test_a_target_named_like_a_pattern_may_have_failed_runs(run):
    rows = "".join(f"{i},{'failed' if i > 25 else 2.5 * i + i % 3}\n" for i in range(30))
    Path("t.csv").write_text("x,^y$\n" + rows)
    assert run("fit t.csv --target ^y$ --effort quick").status == 0
    chances = [float(row["p_failed"]) for row in rows_of(run("predict t.occam t.csv").out)]
    assert chances[0] < chances[-1]


@pytest.mark.parametrize(
    "line",
    [
        "fit t.csv --target ^y$ --target ^n$ --weights ^w$ --groups ^g$",
        "fit t.csv --target ^n$ --exposure ^w$",
        "fit t.csv --target ^n$ --trials ^all$",
        "fit t.csv --target ^y$ --event ^e$",
        "fit t.csv --target ^y$ --errors ^w$",
        "fit t.csv --target ^g$ --order a,b,c,d,e",
        "compare t.csv --target ^y$ --by ^e$ --groups ^g$",
    ],
)
@pytest.mark.usefixtures("brief_surrogate")
def test_every_option_takes_a_name_that_looks_like_a_pattern(run, request, line):
    rows = (
        f"{i},{1 + i + i % 7 / 3},{i % 11},{1 + i % 3},{'abcde'[i % 5]},{i % 2},12\n"
        for i in range(30)
    )
    Path("t.csv").write_text("^x$,^y$,^n$,^w$,^g$,^e$,^all$\n" + "".join(rows))
    if "--weights" in line or "--errors" in line:
        # These have the figures of any regression, which an earlier test draws with such names.
        request.getfixturevalue("blank_figures")
    is_fit = line.startswith("fit")
    assert run(line + " --effort quick" * is_fit).status == 0
    if is_fit:
        assert len(rows_of(run("predict t.occam t.csv").out)) == 30
        Path("few.csv").write_text("\n".join(Path("t.csv").read_text().splitlines()[:4]))
        assert len(rows_of(run("explain t.occam few.csv").out)) == 3
