"""A path that the user did not name replaces only our own file for the same target."""

import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import occamkit as ok
from occamkit.cli import _demo, _paths

from ..figures import DRAWING, blank_figure

FIT = "fit t.csv --models linear --no-compare --json"
POLICY = "policy t.csv --state x --action step --episode unit --discount 0.5 --json"
KEPT = Path(__file__).parents[1] / "modelfile" / "kept"


@pytest.fixture(autouse=True)
def table(tmp_path, blank_figures):
    x, y, z = np.random.default_rng(0).normal(size=(3, 40))
    steps = {"step": np.where(z > 0, "up", "down"), "unit": np.arange(40) // 8}
    table = pl.DataFrame({"x": x, "y": x + y, "z": x + z, "<a/b>": x - y**2, **steps})
    table.write_csv(tmp_path / "t.csv")
    return table


def written(result):
    assert result.status == 0, result.err
    return [path for key, path in json.loads(result.out).items() if key in ("model", "report")]


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def test_each_target_keeps_its_own_files(run):
    assert written(run(f"{FIT} --target y")) == ["t.occam", "t.html"]
    first = contents()
    second = run(f"{FIT} --target z")
    assert written(second) == ["t.z.occam", "t.z.html"]
    assert "t.occam exists and is not an earlier model of 'z', so it was kept" in second.err
    assert first.items() <= contents().items()
    again = run(f"{FIT} --target y --ignore z")
    assert written(again) == ["t.occam", "t.html"]
    assert "was kept" not in again.err
    assert contents()["t.occam"] != first["t.occam"]
    assert written(run(f"{FIT} --target z")) == ["t.z.occam", "t.z.html"]


@pytest.mark.parametrize(("targets", "stem"), [("y,z", "t.y+z"), ("<a/b>", "t._a_b_")])
def test_several_targets_and_odd_names_find_their_files_again(run, targets, stem):
    written(run(f"{FIT} --target y"))
    for _ in range(2):
        assert written(run(f"{FIT} --target {targets}")) == [f"{stem}.occam", f"{stem}.html"]


def test_the_order_of_targets_does_not_matter_but_each_one_does(run):
    for targets in ("y,z", "z,y"):
        assert written(run(f"{FIT} --target {targets}")) == ["t.occam", "t.html"]
    assert written(run(f"{FIT} --target y")) == ["t.y.occam", "t.y.html"]


@pytest.mark.parametrize(
    ("theirs", "options", "expected"),
    [
        (["t.html"], "", ["t.occam", "t.y.html"]),
        (["t.html", "t.y.html"], "", ["t.occam", "t.y-2.html"]),
        (["t.occam"], "", ["t.y.occam", "t.y.html"]),
        (["index.html"], "--out index.occam", ["index.occam", "index.y.html"]),
    ],
)
def test_other_peoples_files_are_kept(run, theirs, options, expected):
    for name in theirs:
        Path(name).write_text("<h1>Predicting <bdi>y</bdi></h1> by someone else")
    before = contents()
    assert written(run(f"{FIT} --target y {options}")) == expected
    assert before.items() <= contents().items()


def test_a_named_path_is_replaced(run):
    for name in ("m.occam", "r.html"):
        Path(name).write_text("old")
    assert written(run(f"{FIT} --target y --out m.occam --report r.html")) == ["m.occam", "r.html"]
    assert b"old" not in contents().values()


@pytest.mark.parametrize("name", ["u.occam", "u.html"])
def test_a_table_with_an_outputs_name_is_kept(run, name):
    shutil.copy("t.csv", name)
    assert name not in written(run(f"{FIT} --target y".replace("t.csv", name)))
    assert contents()[name] == contents()["t.csv"]


@pytest.mark.parametrize("model", ["v1/regression-table.occam", "v2/equation-table.occam"])
def test_the_files_of_a_release_are_our_own(run, table, model):
    shutil.copy(KEPT / model, "t.occam")
    target = ok.load("t.occam").describe()["target"]
    page = f"<h1>Predicting <bdi>{target}</bdi></h1><footer>Made by occamkit 0.1.0.</footer>"
    Path("t.html").write_text(page)
    table.select("x", pl.col("y").alias(target)).write_csv("t.csv")
    assert written(run(f"{FIT} --target {target}")) == ["t.occam", "t.html"]


def test_a_fit_that_ends_first_keeps_the_name(run, table, monkeypatch):
    rival = ok.TableModel(models="linear").fit(table, "z", compare=False)

    def draw_while_the_rival_saves(*arguments, **options):
        ok.save(rival, "t.occam")
        return blank_figure()

    monkeypatch.setattr(DRAWING, draw_while_the_rival_saves)
    assert written(run(f"{FIT} --target y")) == ["t.y.occam", "t.y.html"]
    assert "occamkit predict t.y.occam" in Path("t.y.html").read_text(encoding="utf-8")


def test_a_model_is_loaded_once_to_see_whose_it_is_and_again_if_it_changes(run, table, monkeypatch):
    written(run(f"{FIT} --target y"))
    loaded, load = [], _paths.load_model
    monkeypatch.setattr(_paths, "load_model", lambda path: loaded.append(path) or load(path))
    assert written(run(f"{FIT} --target y")) == ["t.occam", "t.html"]
    assert len(loaded) == 1
    ok.save(ok.TableModel(models="linear").fit(table, "z", compare=False), "t.occam")
    assert written(run(f"{FIT} --target y")) == ["t.y.occam", "t.y.html"]


def test_a_policy_and_a_model_keep_apart(run):
    assert written(run(f"{POLICY} --reward y")) == ["t.occam"]
    assert written(run(f"{FIT} --target y")) == ["t.y.occam", "t.y.html"]
    assert written(run(f"{POLICY} --cost z")) == ["t.policy.occam"]
    assert written(run(f"{POLICY} --reward y")) == ["t.occam"]


def test_embed_keeps_another_page(run):
    Path("t.embed.html").write_text("someone's page")
    for _ in range(2):
        assert "Report: t.embed-2.html" in run("embed t.csv").err
    assert contents()["t.embed.html"] == b"someone's page"


def test_the_demo_keeps_other_files_and_replaces_its_own(run, monkeypatch):
    fit = ok.TableModel.fit

    def quick_fit(self, table, target, **options):
        self.models = "logistic" if target == "species" else "linear"
        return fit(self, table, target, compare=False, **options)

    monkeypatch.setattr(ok.TableModel, "fit", quick_fit)
    for name in ("known_penguins.csv", "species.html", "body_mass_g.occam"):
        Path(name).write_text("mine")
    shutil.copy(Path(_demo.__file__).parent / "data/penguins.csv", "species_predictions.csv")
    before = contents()
    assert run("demo --out .").status == 0
    first = contents()
    assert before.items() <= first.items()
    assert len(first) == len(before) + 8
    assert run("demo --out .").status == 0
    assert contents().keys() == first.keys()


@pytest.mark.parametrize("line", [f"{FIT} --target y --out o.occam", "embed t.csv --out o.csv"])
@pytest.mark.parametrize("failure", ["ctrl-c", "first file", "second file"])
def test_a_failure_while_drawing_or_saving_changes_neither_file(run, monkeypatch, line, failure):
    assert run(line).status == 0
    before, room = contents(), ["first file", "second file"]

    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    def fill_disk(descriptor):
        if room.pop(0) == failure:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    if failure == "ctrl-c":
        monkeypatch.setattr(DRAWING, interrupt)
    monkeypatch.setattr(os, "fsync", fill_disk)
    result = run(f"{line} --ignore z")
    assert contents() == before
    if failure == "ctrl-c":
        assert result.status == 130
    else:
        assert result.status == 2
        assert result.err.splitlines()[-1].startswith("Error: Cannot write")
