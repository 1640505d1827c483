import zipfile

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import occamkit as ok
from occamkit.errors import InputError, TableError
from occamkit.tables import append_columns, as_raw_table
from occamkit.workflow.encoding._own_columns import find_own_columns
from occamkit.workflow.space import space_of


def fit(table, target="y", models="gp", **options):
    return ok.TableModel(models=models, effort="quick", n_jobs=1).fit(table, target, **options)


def inputs(model):
    return [one["name"] for one in model.describe()["inputs"]]


def with_word(table, where, word):
    return table.with_columns(y=pl.when(where).then(pl.lit(word)).otherwise(pl.col("y").cast(str)))


@pytest.fixture(scope="module")
def runs():
    rng = np.random.default_rng(0)
    heat, lower = rng.uniform(20, 180, 40).round(2), rng.uniform(0, 1, 40).round(2)
    y, z = heat / 10 + lower + 0.1 * rng.normal(size=40), np.sin(3 * lower)
    return pl.DataFrame({"heat": heat, "lower": lower, "y": y.round(3), "z": z.round(3)})


@pytest.mark.parametrize("targets", [["y"], ["y", "z"]])
def test_pasted_suggestions_change_nothing_but_the_rows(runs, targets):
    runs = runs.select("heat", "lower", *targets)
    model = fit(runs[:30], targets)
    batch = append_columns(as_raw_table(runs[30:]), model.predict_table(runs[30:], above=1))
    pasted = fit(pl.concat([runs[:30], batch.with_columns(p_limits=0.5)], how="diagonal"), targets)
    assert inputs(pasted.for_target("y")) == ["heat", "lower"]
    assert_frame_equal(pasted.predict_table(runs), fit(runs, targets).predict_table(runs))
    assert pasted.evaluate(batch) == pasted.evaluate(runs[30:])


def test_columns_that_only_share_our_names_stay(runs):
    def ours(table, keep=()):
        return find_own_columns(as_raw_table(table), keep)[0]

    y = pl.col("y")
    assert ours(runs.with_columns(upper=1, std=0.1, warning=pl.lit("hot"))) == []
    forecast = runs.with_columns(predicted=y, lower=y - 1, upper=y + 1)
    assert ours(forecast) == []
    ours_too = forecast.with_columns(std=0.5, warning=None)
    assert ours(ours_too) == ["lower", "predicted", "upper", "std", "warning"]
    assert ours(ours_too, keep=["std"]) == ["lower", "predicted", "upper", "warning"]
    late = {
        name: pl.when(y > 10).then(y + i) for i, name in enumerate(["predicted", "std", "upper"])
    }
    assert ours(runs.with_columns(**late, warning=pl.lit("hot"))) == list(late)


def test_blank_results_are_pending_and_survive_saving(runs, tmp_path):
    metals = ["Cu", "Zn"] * 19 + ["Au", "Cu"]
    blank = pl.when(pl.int_range(40) < 37)
    table = runs.with_columns(metal=pl.Series(metals), y=blank.then("y"), z=blank.then("z"))
    table[37, "z"] = 0.5
    ok.save(fit(table, ["y", "z"]), tmp_path / "m.occam")
    space = space_of(ok.load(tmp_path / "m.occam"))
    assert_frame_equal(space.table(space.pending), table[38:].drop("y", "z"))
    assert space.is_tried(space.pending).all()


def test_failure_is_learned_where_it_happens(runs):
    metals = np.resize(["Cu", "Zn", "Cu", "Zn", "Pb"], 40)
    table = runs.drop("z").with_columns(metal=metals)
    model = fit(
        with_word(table, (pl.col("heat") > 145) | (metals == "Pb"), " Burnt"), failed="burnt"
    )
    new = {"heat": [175, 60, 60, 60], "lower": [0.5] * 4, "metal": ["Cu", "Pb", "Cu", "Au"]}
    added = model.predict_table(new)
    assert added.columns[-2:] == ["p_failed", "warning"]
    assert (added["p_failed"] > 0.5).to_list() == [True, True, False, False]
    space = space_of(model, {"metal": ["Cu", "Pb", "Au"]})
    assert_allclose(space.chance_of_failure(space.read(as_raw_table(new))), added["p_failed"])
    assert len(space.failed) == 40 - model.n_rows_
    assert not any(" has no " in note or " have no " in note for note in model.notes_)
    assert model.evaluate(with_word(table, pl.col("heat") > 145, "BURNT"))["rows"] < 40


def test_the_word_failed_needs_no_option_and_another_is_told_of_it(runs):
    runs, hottest = runs.drop("z"), pl.col("heat") == pl.col("heat").max()
    chances = fit(with_word(runs, hottest, "Failed")).predict_table(runs.sort("heat"))["p_failed"]
    assert chances[-1] > 10 * chances[:20].max()
    with pytest.raises(TableError, match="--failed"):
        fit(with_word(runs, hottest, "burnt"))
    grades = with_word(runs.with_columns(y=pl.int_range(40) % 2), pl.col("heat") > 120, "fail")
    assert list(fit(grades, models="logistic").classes_) == ["0", "1", "fail"]


@pytest.mark.parametrize(("limit", "is_learned"), [(168, False), (130, True)])
def test_an_equations_file_holds_no_unfinished_row(runs, limit, is_learned, tmp_path):
    table = with_word(
        with_word(runs.drop("z"), pl.col("heat") > limit, "failed"), pl.col("heat") < 30, ""
    )
    ok.save(fit(table, models="linear"), tmp_path / "m.occam")
    model = ok.load(tmp_path / "m.occam")
    with zipfile.ZipFile(tmp_path / "m.occam") as archive:
        stored = b"".join(map(archive.read, archive.namelist()))
    for heat in runs["heat"]:
        assert np.float64(heat).tobytes() not in stored
    assert not model.describe()["contains_training_rows"]
    assert any("keeps no rows" in note for note in model.notes_)
    chances = model.predict_table({"heat": [50, 175], "lower": [0.5, 0.5]})["p_failed"]
    assert (chances[1] > 0.5 > chances[0]) if is_learned else chances[0] == chances[1]


def test_a_batch_is_recognised_without_its_headings_or_most_of_its_columns(runs):
    runs = runs.drop("z")
    added = fit(runs[:30]).predict_table(runs[30:]).drop("warning")
    unnamed = added.rename({name: f"column_{i + 4}" for i, name in enumerate(added.columns)})

    def pasted(*parts):
        return pl.concat([runs[:30], pl.concat(parts, how="horizontal")], how="diagonal")

    for ours in (unnamed, unnamed[:, 1:], added[:, :1], added.rename(str.upper)):
        assert find_own_columns(as_raw_table(pasted(runs[30:], ours)), ["y"])[0] == ours.columns
    assert not find_own_columns(as_raw_table(pasted(runs[30:], unnamed[:, :2])), ["y"])[0]
    headless = pl.DataFrame(np.random.default_rng(0).normal(size=(500, 6)))
    assert not find_own_columns(as_raw_table(headless), ["column_0"])[0]
    with pytest.raises(TableError, match=r"row 31 .* prediction pasted from suggest"):
        fit(pasted(runs[30:].drop("y"), unnamed.rename({"column_4": "y"})))


def test_run_numbers_and_remarks_are_no_inputs_and_an_empty_row_is_no_run(runs):
    sheet = runs[:12].drop("z").with_columns(additive=pl.Series([None, None, "A"] * 4))
    blank = pl.DataFrame({"heat": [50.0, None, None], "lower": [0.5, None, None]})
    sheet = pl.concat([sheet, blank], how="diagonal").with_row_index("Run", 1)
    model = fit(sheet.with_columns(notes=pl.when(pl.col("Run") == 3).then(pl.lit("cloudy"))))
    assert inputs(model) == ["heat", "lower", "additive"]
    assert space_of(model).pending[:, :2].tolist() == [[50, 0.5]]


@pytest.mark.parametrize("results", [["0"] * 8, ["failed"] * 8, ["0", "failed"] * 4])
def test_a_first_batch_that_teaches_nothing_is_told_how_to_go_on(runs, results):
    with pytest.raises(InputError, match="design --after"):
        fit(runs[:8].with_columns(y=pl.Series(results)))
