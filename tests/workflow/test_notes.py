import json
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import polars as pl
import pytest

import occamkit as ok
from occamkit.cli import main


def leaky(n=40):
    x, noise = np.random.default_rng(0).normal(size=(2, n))
    return pl.DataFrame({"x": x, "y late": 2 * (x + noise), "y": x + noise})


def test_a_saved_note_names_a_flag_in_a_command_and_an_argument_in_python(tmp_path, capsys):
    ok.save(ok.TableModel(models="linear").fit(leaky(), "y"), path := tmp_path / "m.occam")
    assert main(["describe", str(path), "--json"]) == 0
    (printed,) = json.loads(capsys.readouterr().out)["warnings"]
    assert printed.endswith('use --ignore "y late".')
    assert ok.load(path).notes_ == (printed.replace('--ignore "', 'ignore="'),)


def test_many_columns_that_are_alike_get_one_note():
    table = leaky().drop("y late").with_columns(**{f"c{j}": pl.lit(1) for j in range(201)})
    (note,) = ok.TableModel(models="linear").fit(table, "y").notes_
    assert note.startswith("c0 was left out")
    assert "200 more columns: 'c1', " in note


def test_notes_of_older_files_keep_their_words():
    found = []
    for path in (Path(__file__).parents[1] / "modelfile" / "kept").glob("v[12]/*-[ta]*.occam"):
        with ZipFile(path) as archive:
            fields = json.loads(archive.read("model.json"))["model"]["fields"]
        if notes := fields.get("notes_") or fields.get("saved_notes_"):
            assert list(ok.load(path).notes_) == notes["items"]
            found += notes["items"]
    assert found


@pytest.mark.parametrize(
    ("cells", "n_lines"),
    [
        ([None] * 40, 1),
        ([f"text {i}" for i in range(40)], 1),
        ([*range(39), -9999], 1),
        (["a", "b", "a"] * 13 + ["c"], 1),
        ([f"1:{i:02}:00" for i in range(40)], 9),
    ],
)
def test_no_note_is_repeated_for_every_column(cells, n_lines):
    table = leaky().drop("y late").with_columns(pl.Series(f"c{j}", cells) for j in range(30))
    assert len(ok.TableModel(models="linear").fit(table, "y").notes_) == n_lines


def test_no_note_in_an_equations_file_quotes_a_cell(tmp_path):
    rows = [
        f"00{7919 * i % 9973:04},{'Oslo' if i % 2 else 'Bergen'},{i}:17:23,{x:.3f},{y:.3f}"
        for i, (x, _, y) in enumerate(leaky().rows())
    ]
    rows += ["004710,Tromso,2:00:00,0.3,0.1"]
    rows += ["004711,Oslo,3:00:00,987654,0.1", "004712,OSLO,4:00:00,0.5,123456"]
    (tmp_path / "t.csv").write_text("\n".join(["Secret title", "record,site,took,x,y", *rows]))
    model = ok.TableModel(models="linear").fit(ok.tables.open_table(tmp_path / "t.csv"), "y")
    ok.save(model, tmp_path / "m.occam")
    with ZipFile(tmp_path / "m.occam") as archive:
        saved = archive.read("model.json").decode()
    for cell in ("'000000'", "Tromso", "OSLO", "0:17:23", "987654", "123456", "Secret"):
        assert cell in " ".join(model.notes_)
        assert cell not in saved
