"""The API gives what the commands and the model's own methods give."""

import base64
import datetime
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import occamkit as ok
from occamkit.cli import main
from occamkit.serve._served import Served

ROOT = Path(__file__).resolve().parents[2]
ROW = {"heat": 100, "<b>resin</b>": 1.0, "cure": "oven"}


def alike(rows):
    return [pytest.approx(row) for row in rows]


def test_eight_clients_at_once_get_what_predict_gives(ask, given, coatings):
    parts = [coatings[k::8] for k in range(8)]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda x: ask("/api/predict", {"rows": x.to_dicts()}), parts))
    for part, answer in zip(parts, answers, strict=True):
        assert answer.json["rows"] == alike(given.model.predict_table(part).to_dicts())


def test_predict_takes_options_text_and_missing_cells(ask, given):
    rows = [ROW | {"heat": "100"}, {"heat": 900, "cure": "air"}]
    answer = ask("/api/predict", {"rows": rows, "level": 0.5, "above": {"gloss": 18}}).json["rows"]
    table = {"heat": [100, 900], "<b>resin</b>": [1.0, None], "cure": ["oven", "air"]}
    assert answer == alike(given.model.predict_table(table, 0.5, above={"gloss": 18}).to_dicts())
    assert "heat is outside" in answer[1]["warning"]


@pytest.mark.usefixtures("brief_surrogate")
def test_explain_is_the_models_own(ask, given):
    answer = ask("/api/explain", {"rows": [ROW]}).json["rows"]
    assert answer == alike(given.model.explain(pl.DataFrame([ROW])).to_dicts())


def test_a_profile_changes_one_input_at_a_time(ask, given):
    stops = {one["name"]: one["stops"] for one in ask("/api/model").json["inputs"]}
    answer, gloss = ask("/api/profile", {"row": ROW}).json, given.model.for_target("gloss")
    assert answer["curves"].keys() == ROW.keys()
    for name, curve in answer["curves"].items():
        rows = pl.DataFrame([ROW | {name: stops[name][i]} for i in curve["places"]])
        for column in gloss.predict_table(rows).drop("warning"):
            assert curve[column.name] == pytest.approx(column.to_list())
    assert answer["predictions"]["cost"]["predicted"] == pytest.approx(10, abs=0.3)
    assert [answer["explanation"]] == alike(gloss.explain(pl.DataFrame([ROW])).to_dicts())


def test_a_profile_finds_an_input_by_any_spelling_that_predict_takes(ask):
    row = {f" {name.upper()}": value for name, value in ROW.items()}
    assert ask("/api/profile", {"row": row}).json == ask("/api/profile", {"row": ROW}).json


def test_every_stop_of_every_kind_of_input_is_a_value_that_the_model_knows(serve, tmp_path):
    rng, n = np.random.default_rng(0), 40
    table = pl.DataFrame(
        {
            "day": [datetime.date(2024, 1, 1) + datetime.timedelta(9 * i) for i in range(n)],
            "dose": 10 ** rng.uniform(-9, -3, n),
            "share": [f"{x:.1f}%" for x in rng.uniform(0, 60, n)],
            "lit": rng.random(n) < 0.5,
            "extra": [None, None, None, "wax"] * 10,
            "y": rng.choice(["low", "high"], n),
        }
    )
    model = ok.TableModel(models="quadratic").fit(table, "y")
    with serve(Served(model, tmp_path, "m.occam")) as ask:
        inputs = {one["name"]: one for one in ask("/api/model").json["inputs"]}
        row = {name: one["start"] for name, one in inputs.items()}
        assert inputs.keys() == set(table.columns[:-1])
        assert inputs["dose"]["stops"][len(inputs["dose"]["stops"]) // 2] < 1e-5
        rows = [row | {name: stop} for name, one in inputs.items() for stop in one["stops"]]
        warnings = {one["warning"] for one in ask("/api/predict", {"rows": rows}).json["rows"]}
        assert not re.search("outside|unseen", str(warnings))
        curves = ask("/api/profile", {"row": row, "effects": False}).json["curves"]
        assert np.add(curves["day"]["p_low"], curves["day"]["p_high"]) == pytest.approx(1)


def test_a_file_of_predictions_is_the_one_that_the_command_writes(ask, given, tmp_path):
    new, out = tmp_path / "new.csv", tmp_path / "out.csv"
    new.write_text("note;heat;<b>resin</b>;cure\n=1+1;100;0,5;air\nlate;900;1,5;oven\n")
    assert main(["predict", str(given.path), str(new), "--out", str(out)]) == 0
    answer = ask("/api/files/predict?name=new.csv", new.read_bytes()).json
    assert base64.b64decode(answer["file"]["base64"]) == out.read_bytes()
    assert b"'=1+1" in out.read_bytes()
    assert (answer["file"]["name"], answer["n_warned"]) == ("new_predictions.csv", 1)


def test_suggestions_are_the_models_own(ask, given):
    wishes = {"goals": {"gloss": "max", "cost": "<8"}, "factors": {"heat": [30, 90]}, "count": 2}
    answer = ask("/api/suggest", wishes).json
    assert answer["rows"] == alike(given.model.suggest(**wishes).to_dicts())
    assert pl.read_csv(base64.b64decode(answer["file"]["base64"]))["heat"].max() <= 90


def test_a_model_of_classes_alone_suggests_within_its_table(serve, coatings, tmp_path):
    table = coatings.drop("cost").with_columns(gloss=pl.col("gloss") > 20)
    with serve(Served(ok.TableModel(models="logistic").fit(table, "gloss"), tmp_path, "m")) as ask:
        rows = ask("/api/suggest", {"goals": {"gloss": "true"}, "count": 2}).json["rows"]
    assert [row["heat"] / 10 + 5 * row["<b>resin</b>"] > 20 for row in rows] == [True, True]


@pytest.mark.parametrize(
    ("text", "labels", "values"),
    [
        ("a;x\np;1.234\nq;2.345\n", ["It is 1.234", "It is 1234"], "1.234 to 2.345"),
        ("a,x\np,01/02/2024\nq,03/02/2024\n", ["It is 01 February 2024", "It is 02 January 2024"],
         "2024-02-01 to 2024-02-03"),
        ("a,x\n" + "".join(f"p,{i}.5\n" for i in range(30)) + "q,oops\n", ["'oops' means no value"],
         "0.5 to 29.5"),
    ],
)  # fmt: skip
def test_a_doubt_about_a_column_comes_with_choices_that_settle_it(ask, text, labels, values):
    problem = ask("/api/files/read", text.encode()).json["columns"][1]["problem"]
    assert [choice["label"] for choice in problem["choices"]] == labels
    answer = "/api/files/read?{option}={value}".format(**problem["choices"][0])
    assert ask(answer, text.encode()).json["columns"][1]["values"] == values


@pytest.mark.parametrize("word", ["<0.5", "ND", "failed"])
def test_a_limit_or_a_failed_run_is_not_offered_as_a_missing_cell(ask, word):
    text = "a,x\n" + "".join(f"p,{i}.5\n" for i in range(30)) + f"q,{word}\n"
    column = ask("/api/files/read", text.encode()).json["columns"][1]
    assert (column["kind"], column["problem"]) == ("result", None)


def test_a_profile_gives_the_chance_of_failure(serve, coatings, tmp_path):
    gloss = (
        pl.when(pl.col("heat") > 150).then(pl.lit("failed")).otherwise(pl.col("gloss").cast(str))
    )
    model = ok.TableModel(models="linear").fit(
        coatings.with_columns(gloss=gloss), ["gloss", "cost"]
    )
    with serve(Served(model, tmp_path, "m.occam")) as ask:
        answer = ask("/api/profile", {"row": ROW | {"heat": 175}, "effects": False}).json
    assert (
        answer["p_failed"]
        == model.predict_table(pl.DataFrame([ROW | {"heat": 175}]))["p_failed"][0]
    )
    assert answer["p_failed"] > 0.5


def test_a_doubt_about_the_file_names_it_as_its_owner_does(ask, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        for name in ("old", "new"):
            sheet = book.add_worksheet(name)
            for line, cells in enumerate([[name, "y"], [1, 2], [3, 5]]):
                sheet.write_row(line, 0, cells)
    content = (tmp_path / "book.xlsx").read_bytes()
    refusal = ask("/api/files/read?name=mine.xlsx", content)
    assert refusal.status == 422
    assert refusal.json["error"].startswith("mine.xlsx has several sheets")
    assert [choice["value"] for choice in refusal.json["choices"]] == ["old", "new"]
    assert ask("/api/files/read?sheet=new", content).json["columns"][0]["name"] == "new"


def test_the_manual_lists_every_route(ask):
    manual = (ROOT / "docs" / "json-api.md").read_text(encoding="utf-8")
    paths = ask("/api/openapi.json").json["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    listed = set(re.findall(r"^\| `([A-Z]+ /api/\S+)`", manual, re.MULTILINE))
    assert routes == listed - {"GET /api/openapi.json"}
