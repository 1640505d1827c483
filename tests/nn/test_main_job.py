"""Images in fit, predict, evaluate, explain and the report."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

pytest.importorskip("torch")

from PIL import Image

import occamkit as ok
from occamkit.cli import main
from occamkit.errors import InputError
from occamkit.nn.images import _reading
from occamkit.report import render_report
from occamkit.tables import open_table

RNG = np.random.default_rng(0)
N = 60
RED, DOSE = RNG.uniform(0, 1, N), RNG.uniform(0, 1, N).round(2)
Y = (10 * RED + 5 * DOSE + RNG.normal(0, 0.3, N)).round(2)
TABLE = pl.DataFrame({"photo": [f"photos/a  {i}.png" for i in range(N)], "dose": DOSE, "y": Y})


def paint(path, colour):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = 200 * np.array(colour) + RNG.integers(50, size=(*RNG.integers(20, 40, 2), 3))
    Image.fromarray(pixels.astype(np.uint8)).save(path)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    for name, red in zip(TABLE["photo"], RED, strict=True):
        paint(folder / name, [red, 0.5, 0.2])
    TABLE[:40].write_csv(folder / "known.csv")
    return folder


@pytest.fixture(scope="module")
def model(lab, tiny_backbone):
    own = ok.TableModel(backbone=tiny_backbone, models=["linear", "gp"], effort="quick", n_jobs=1)
    return own.fit(ok.open_with_images(lab / "known.csv"), "y")


@pytest.fixture
def opened(monkeypatch):
    """The image files that have been opened."""
    paths, naming = [], _reading._naming
    monkeypatch.setattr(_reading, "_naming", lambda path: paths.append(path) or naming(path))
    return paths


def test_a_folder_goes_through_the_commands(tiny_backbone, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for i in range(39):
        paint(Path("train" if i < 30 else "test", f"0{i % 3}", f"{i}.png"), np.eye(3)[i % 3])
    paint(Path("train/00/<b>slip.png"), np.eye(3)[1])
    paint(Path("loose/x.jpg"), np.eye(3)[2])
    assert not main(["fit", "train/", "--backbone", str(tiny_backbone)])
    page = Path("train.html").read_text()
    assert page.count('<img src="data:image/jpeg') == 12
    assert page.split("<img")[1].split(">")[0].endswith('alt="&lt;b&gt;slip.png"')
    assert "1 image was given the wrong class" in page
    assert "100% logistic" in " ".join(capsys.readouterr().out.split())
    assert not main(["evaluate", "train.occam", "test", "--json"])
    assert json.loads(capsys.readouterr().out)["accuracy"] == 1
    assert not main(["predict", "train.occam", "loose"])
    header, row = capsys.readouterr().out.splitlines()
    assert header == "image,predicted,p_00,p_01,p_02,warning"
    assert row.startswith(f"{Path('loose/x.jpg')},02,")
    assert main(["fit", "loose"]) == 2
    assert "Make a subfolder for each" in capsys.readouterr().err


@pytest.mark.usefixtures("brief_surrogate")
def test_an_image_and_a_number_predict_together(model, lab):
    new = ok.open_with_images(TABLE[40:], folder=lab)
    assert model.evaluate(new)["rmse"] < 0.7
    assert {one["name"] for one in model.describe()["importance"] if one["clear"]} == {
        "photo",
        "dose",
    }
    effects = model.explain(ok.open_with_images(TABLE[40:46], folder=lab))
    assert_allclose(effects["effect_photo"], 10 * (RED[40:46] - RED[:40].mean()), atol=1)
    with pytest.raises(InputError, match="suggest cannot choose values"):
        model.suggest(maximize=True, factors={"dose": (0, 1)})


def test_a_missing_image_widens_the_interval_and_a_strange_one_is_warned_of(model, lab):
    paint(lab / "blue.png", [0, 0, 1])
    table = {"photo": [TABLE["photo"][0], "NA", "blue.png"], "dose": [0.5] * 3}
    found = model.predict_table(ok.open_with_images(table, folder=lab))
    assert found["std"][1] == pytest.approx(10 * RED.std(), rel=0.35)
    assert found["std"][0] < 1
    assert found["warning"].to_list() == [
        None,
        "photo is missing",
        "photo is unlike any training image",
    ]
    nothing = ok.open_with_images({"photo": [None], "dose": [0.5]})
    assert model.predict(nothing) == pytest.approx(found["predicted"][1])


def test_paths_start_from_the_table_wherever_it_is_moved(model, lab, tmp_path, capsys):
    moved = shutil.copytree(lab, tmp_path / "moved")
    ok.save(model, tmp_path / "model.occam")
    assert str(lab).encode() not in (tmp_path / "model.occam").read_bytes()
    loaded, table = ok.load(tmp_path / "model.occam"), moved / "known.csv"
    expected = model.predict(ok.open_with_images(lab / "known.csv"))
    assert_array_equal(loaded.predict(ok.open_with_images(table)), expected)
    assert render_report(loaded) == render_report(model)
    (moved / TABLE["photo"][3]).unlink()
    assert main(["predict", str(tmp_path / "model.occam"), str(table)]) == 2
    assert "at line 5 of" in capsys.readouterr().err


def test_several_kinds_of_target_share_one_look_at_each_image(lab, tiny_backbone, opened):
    grades = np.array(["low", "mid", "high"])[(3 * RED).astype(int)]
    photos = [None if i % 15 == 0 else name for i, name in enumerate(TABLE["photo"])]
    table = {"photo": photos, "cells": RNG.poisson(1 + 30 * RED), "grade": grades}
    table |= {"level": [f"{y}" if y > 3 else "<3" for y in Y]}
    model = ok.TableModel(task={"cells": "count"}, models="linear", backbone=tiny_backbone)
    raw = ok.open_with_images(table, folder=lab)
    model.fit(raw, ["cells", "grade", "level"], order={"grade": ["low", "mid", "high"]})
    assert model.describe()["beats_guessing"]
    assert render_report(model).count("Which images did it get most wrong?") == 3
    opened.clear()
    model.predict_table(ok.open_with_images({"photo": photos[1:2] * 2}, folder=lab))
    # Its header, and then its pixels.
    assert len(opened) == 2


@pytest.mark.parametrize("as_file", [False, True])
def test_a_table_that_nobody_vouched_for_opens_no_file(as_file, model, lab, opened, monkeypatch):
    monkeypatch.chdir(lab)
    table = open_table(lab / "known.csv") if as_file else TABLE
    with pytest.raises(InputError, match="may not open files"):
        model.predict(table)
    plain = ok.TableModel(models="linear").fit(table, "y")
    assert [one["name"] for one in plain.describe()["inputs"]] == ["dose"]
    assert any("photo names images, which were not used" in note for note in plain.notes_)
    assert not opened


def test_names_of_absent_files_are_only_identifiers(tmp_path):
    model = ok.TableModel(models="linear").fit(ok.open_with_images(TABLE, folder=tmp_path), "y")
    assert sum(note.startswith("photo") for note in model.notes_) == 1
    with pytest.raises(InputError, match=r"no input holds images.*were not found"):
        ok.TableModel(backbone="any/name").fit(ok.open_with_images(TABLE, folder=tmp_path), "y")


def test_without_the_extra_one_line_says_what_to_install(lab, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "transformers", None)
    for arguments in ([lab], [lab / "known.csv", "--target", "y"]):
        assert main(["fit", *map(str, arguments)]) == 2
        assert capsys.readouterr().err.endswith('run: pip install ".[nn]"\n')
