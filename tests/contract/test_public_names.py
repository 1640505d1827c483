"""A program that follows the released user docs keeps working."""

from typing import Annotated

import pytest
import typer
from sklearn.base import BaseEstimator

from . import shown, snapshot
from .discovery import lacks_its_extra, public_modules, public_names


def test_no_public_name_is_gone_or_has_changed():
    promised = snapshot.read()
    assert {"TableModel.fit", "linear.Ridge", "rl.solve", "occamkit predict"} < set(promised)
    problems = snapshot.broken(promised, snapshot.exported_api())
    assert not problems, "\n".join(problems.values())


def test_the_record_holds_the_names_that_the_docs_show():
    promised = {name for name in snapshot.read() if not lacks_its_extra(name)}
    present = set(snapshot.public_api())
    assert not present - promised, "Run python -m tests.contract.snapshot."
    assert not promised - present, "Show these again, or withdraw them with an upgrade step."


def test_the_docs_use_only_exported_names():
    exported = {name for name, _ in public_names()}
    modules = {module.__name__.removeprefix("occamkit.") for module in public_modules()}
    paths = {path for page in shown.pages() for path in page.paths if not lacks_its_extra(path)}
    members = {path for path in paths if path.rpartition(".")[0] in exported - modules}
    assert paths - exported - modules - members == set()


def test_only_what_a_page_shows_is_recorded():
    class Model:
        __module__ = "occamkit.shapes"

        def fit(self, X): ...
        def helper(self): ...

    class Round(Model):
        __module__ = "occamkit.shapes"

    def area(side): ...
    def prose(): ...
    def elsewhere(): ...

    names = {"shapes.Model": Model, "shapes.Round": Round, "shapes.inner.Model": Model}
    names |= {"area": area, "shapes.area": area, "shapes.prose": prose, "other.fit": elsewhere}
    text = "In prose, `Model` and `Round` have `fit`.\n```\nfrom occamkit.shapes import area\n```"
    assert snapshot.shown_api(names.items(), [shown.Page.read(text)]) == {
        "area": "(side)",
        "shapes.area": "(side)",
        "shapes.Model": "",
        "shapes.Model.fit": "(X)",
        "shapes.Round": "",
    }


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        ("(a, b=1)", "(a, b=1, c=None, *args, d=(1, 2), **options)"),
        ("(a)", "(a=1)"),
        ("(*, a=1, b=2)", "(*, b=2, c=3, a=1)"),
        ("(*, a)", "(a)"),
        ("(a, /)", "(b)"),
        ("(*args, **options)", "(*items, **settings)"),
    ],
)
def test_a_compatible_change_passes(old, new):
    assert not snapshot.broken({"f": old}, {"f": new, "added": "(x)"})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", "()"),
        ("()", ""),
        ("(a)", "(b)"),
        ("(a, b)", "(b, a)"),
        ("(a, b=1)", "(a)"),
        ("(a, b=1)", "(a, b)"),
        ("(a, b=1)", "(a, b=2)"),
        ("(a, b=1)", "(a, c=0, b=1)"),
        ("(a, b=1)", "(a, *, b=1)"),
        ("(a)", "(a, b)"),
        ("(a)", "(a, *, b)"),
        ("(a)", "(a, /)"),
        ("(*, a='x')", "(*, b='x')"),
        ("(*, a=1)", "(**a)"),
        ("(*args)", "()"),
        ("(**options)", "()"),
    ],
)
def test_an_incompatible_change_fails(old, new):
    assert snapshot.broken({"f": old}, {"f": new}) == {"f": f"f{old} became f{new}"}


def test_a_lost_name_fails():
    assert snapshot.broken({"f": "(a)", "g": ""}, {"g": ""}) == {"f": "f(a) is gone"}


def test_an_update_only_adds(tmp_path):
    promised = {"m.C": "(a)", "m.C.gone": "", "m.C.changed": "(a)", "m.grown": "(a)"}
    present = {"m.C": "(a)", "m.C.changed": "(b)", "m.grown": "(a, b='(.')", "occamkit new": "()"}
    snapshot.write(snapshot.extended(promised, present), tmp_path / "record")
    added = {"m.grown": "(a, b='(.')", "occamkit new": "()"}
    assert snapshot.read(tmp_path / "record") == promised | added


def test_members_are_ours_and_public():
    class Model(BaseEstimator):
        __module__ = "occamkit.example"
        size = property(len)

        def fit(self, X, /, y=None, *, sample_weight=(1.0, "a")): ...
        def __call__(self): ...
        def _private(self): ...

    assert snapshot.members(Model, inherited=False) == {
        "__call__": "()",
        "fit": "(X, /, y=None, *, sample_weight=(1.0, 'a'))",
        "size": "",
    }
    assert snapshot.members(Model, inherited=True)["get_params"] == "(deep=True)"


def test_commands_record_arguments_flags_and_defaults():
    app = typer.Typer(add_completion=False)

    @app.command()
    def first(table: str, out: Annotated[str, typer.Option("--out-file", "-o")], n: int = 3): ...

    @app.command()
    def second(): ...

    assert snapshot.commands(app) == {
        "occamkit": "()",
        "occamkit first": "(table, /, *, out_file, o, n=3)",
        "occamkit second": "()",
    }
