import json
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import polars as pl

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
