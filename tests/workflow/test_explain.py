"""Shapley values, against the definition applied to what `predict` returns."""

import math
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.special import expit

import occamkit as ok
from occamkit.cli import main
from occamkit.errors import InputError, TooLargeError
from occamkit.workflow.explain import _shapley

KEPT = Path(__file__).resolve().parents[1] / "modelfile" / "kept"
INPUTS = ["a", "b", "c", "kind"]


def make_table(n=70, seed=0):
    """Inputs that go together, and a signal in which three of them interact."""
    rng = np.random.default_rng(seed)
    a, c, kind = rng.normal(size=n), rng.uniform(0, 2, n), rng.choice(["p", "q", "r"], n)
    b = 0.6 * a + 0.8 * rng.normal(size=n)
    signal = a + a * b * c / 2 + (kind == "q") * c
    return pl.DataFrame({"a": a, "b": b, "c": c, "kind": kind}), signal, rng


def enumerated(predict, row, background, names=INPUTS):
    d = len(names)
    values = {
        taken: predict(background.with_columns(pl.lit(row[x]).alias(x) for x in taken)).mean()
        for size in range(d + 1)
        for taken in map(frozenset, combinations(names, size))
    }
    return [
        sum(
            (values[taken | {name}] - value) / (d * math.comb(d - 1, len(taken)))
            for taken, value in values.items()
            if name not in taken
        )
        for name in names
    ]


def effects(found):
    return found.select(pl.selectors.starts_with("effect_")).to_numpy()


def assert_adds_up(model, rows, found):
    predicted = model.predict_table(rows)
    assert found["predicted"].to_list() == pytest.approx(predicted["predicted"].to_list())
    total = found["predicted"]
    if "probability" in found:
        total = [predicted[f"p_{label}"][i] for i, label in enumerate(found["predicted"])]
    assert_allclose(found["baseline"] + effects(found).sum(axis=1), total, rtol=1e-9, atol=1e-12)


@pytest.fixture(scope="module")
def number():
    inputs, signal, rng = make_table()
    table = inputs.with_columns(y=signal + 0.1 * rng.normal(size=len(signal)))
    return ok.TableModel(models="gp").fit(table, "y"), table


def test_a_number_agrees_with_enumeration(number):
    model, table = number
    rows = make_table(5, seed=1)[0]
    found = model.explain(rows)
    assert found.columns == ["predicted", "baseline", *(f"effect_{x}" for x in INPUTS)]
    exact = [enumerated(model.predict, row, table) for row in rows.iter_rows(named=True)]
    assert_allclose(effects(found), exact, atol=0.02 * table["y"].std())
    assert_allclose(found["baseline"], model.predict(table).mean())
    assert_adds_up(model, rows, found)


@pytest.mark.parametrize("kind", ["classes", "grade", "count", "proportion", "censored"])
@pytest.mark.usefixtures("brief_surrogate")
def test_each_kind_of_target_agrees_with_enumeration(kind):
    inputs, signal, rng = make_table()
    noisy, size = signal + 0.3 * rng.normal(size=len(signal)), rng.integers(5, 12, len(signal))
    grades = np.array(["low", "mid", "top"])[np.digitize(noisy, [-0.3, 0.8])]
    y, options = {
        "classes": (grades, {}),
        "grade": (grades, {"order": ["low", "mid", "top"]}),
        "count": (rng.poisson(size * np.exp(signal / 3)), {"exposure": "size"}),
        "proportion": (rng.binomial(size, expit(signal)), {"trials": "size"}),
        "censored": ([f"{x:.3f}" if x > -0.5 else "<-0.5" for x in noisy], {}),
    }[kind]
    inputs = inputs.with_columns(size=size) if "size" in options.values() else inputs
    table = inputs.with_columns(y=pl.Series(y))
    model = ok.TableModel(models="gp").fit(table, "y", **options)
    found = model.explain(inputs[:2])
    assert_adds_up(model, inputs[:2], found)
    for i, row in enumerate(inputs[:2].iter_rows(named=True)):
        predict, background = model.predict, inputs
        if "probability" in found:
            k = list(model.classes_).index(found["predicted"][i])
            predict = lambda rows, k=k: model.predict_proba(rows)[:, k]  # noqa: E731
        elif "size" in row:
            background = inputs.with_columns(size=row["size"])
        values = predict(background)
        assert found["baseline"][i] == pytest.approx(values.mean())
        exact = enumerated(predict, row, background)
        assert_allclose(effects(found)[i], exact, atol=0.02 * values.std())


def test_a_useless_surrogate_costs_no_accuracy(number, monkeypatch):
    model, table = number
    monkeypatch.setattr(_shapley, "_LESSONS", 20)
    monkeypatch.setattr(_shapley, "_MOST_STEPS", 100_000)
    explainer, row = _shapley.Explainer(model), table[3]
    exact = enumerated(model.predict, row.row(0, named=True), table)
    rough, full = (explainer(model._read(row)[1], rough=x).effects[0] for x in (True, False))
    assert np.abs(full - exact).max() < 0.02 * table["y"].std() < np.abs(rough - exact).max()


def test_the_rough_effects_hold_between_the_few_dates_that_were_seen():
    model = ok.load(KEPT / "v2" / "robust-table.occam")
    row = {"a": [3.6], "b": [0.06], "site": ["DE"], "dry": [False], "day": ["2013-04-05"]}
    explainer, design = model.explainer_, model._read(row)[1]
    rough, full = (explainer(design, rough=x).effects for x in (True, False))
    assert_allclose(rough, full, atol=0.05 * explainer.spread)


def test_a_row_has_the_same_effects_in_any_table_and_after_saving(number, tmp_path):
    model, table = number
    ok.save(model, tmp_path / "m.occam")
    alone = ok.load(tmp_path / "m.occam").explain(table[2])
    assert_allclose(alone.to_numpy(), model.explain(table[:3])[2].to_numpy(), atol=1e-9)


def test_missing_new_and_far_cells_add_up(number):
    rows = pl.DataFrame(
        {"a": [None, 0, 1e12], "b": [2.0, 0, 0], "c": [1.0, 1, 1], "kind": ["p", "new", None]},
        strict=False,
    )
    found = number[0].explain(rows)
    assert_adds_up(number[0], rows, found)
    # With b so high, the missing a is likely high too.
    assert found["effect_a"][0] > 0.3


def test_an_equation_needs_no_rows_and_a_refit_forgets_the_old_effects(tmp_path):
    inputs, _, rng = make_table(72)
    model = ok.TableModel(models="linear")
    for slope in (3, -1):
        y = slope * inputs["a"] - 2 * inputs["c"] + 1e-4 * rng.normal(size=72)
        found = model.fit(inputs.with_columns(y=y), "y").explain(inputs)
        assert_allclose(found["effect_a"], slope * (inputs["a"] - inputs["a"].mean()), atol=1e-3)
        assert_allclose(found["effect_b"], 0, atol=1e-3)
    assert model.background_ is None


@pytest.mark.usefixtures("brief_surrogate")
def test_a_logistic_equation_is_compared_with_rows_like_its_table():
    inputs, _, rng = make_table(300)
    chances = expit(2 * inputs["a"] + 2 * inputs["b"] + (inputs["kind"] == "q") - 2)
    table = inputs.with_columns(y=rng.random(300) < chances.to_numpy())
    model = ok.TableModel(models="logistic").fit(table, "y")
    row = {"a": 1.5, "b": 1.0, "c": 1.0, "kind": "q"}
    exact = enumerated(lambda rows: model.predict_proba(rows)[:, 1], row, inputs)
    assert_allclose(effects(model.explain(pl.DataFrame(row)))[0], exact, atol=0.02)


def test_a_large_table_is_sampled_so_that_its_means_hold():
    inputs, _, rng = make_table(6000)
    y = 3 * inputs["a"] + rng.normal(size=6000)
    model = ok.TableModel(models="ard").fit(inputs.with_columns(y=y), "y")
    assert len(model.background_[0]) < 2000
    # A random sample of that size would be out by 0.03 spreads.
    assert_allclose(model.background_[0].mean(axis=0), 0, atol=0.006)


@pytest.mark.usefixtures("brief_surrogate")
def test_a_group_has_an_effect_of_its_own():
    inputs, _, rng = make_table(72)
    batch, offsets = np.arange(72) % 12, 3 * rng.normal(size=12)
    y = inputs["a"] + offsets[batch] + 0.05 * rng.normal(size=72)
    table = inputs.with_columns(y=y, batch=pl.Series([f"B{k}" for k in batch]))
    model = ok.TableModel(models="gp").fit(table, "y", groups="batch")
    found = model.explain(table[:4])
    assert_allclose(found["effect_batch"], offsets[:4] - offsets.mean(), atol=0.2)
    assert_adds_up(model, inputs[:2], model.explain(inputs[:2]))


@pytest.mark.usefixtures("brief_surrogate")
def test_a_lone_input_takes_all():
    table = pl.DataFrame({"x": np.linspace(0, 6, 30), "y": np.sin(np.linspace(0, 6, 30))})
    found = ok.TableModel(models="gp").fit(table, "y").explain(table[::10])
    assert_allclose(found["effect_x"], found["predicted"] - found["baseline"])


def test_too_wide_a_model_is_refused(number, monkeypatch):
    monkeypatch.setattr(_shapley, "MOST_COLUMNS", 5)
    with pytest.raises(TooLargeError, match="at most 5"):
        _shapley.Explainer(number[0])


@pytest.mark.parametrize(
    "name", ["v1/classification-table", "v2/equation-table", "v2/shaped-table"]
)
@pytest.mark.usefixtures("brief_surrogate")
def test_a_released_file_is_explained(name):
    model = ok.load(KEPT / f"{name}.occam")
    rows = pl.DataFrame(
        {
            f.column.name: f.levels[:1] * 2 if hasattr(f, "levels") else (f.low, f.high)
            for f in model.encoder_.features
        }
    ).with_columns(
        pl.col(f.column.name).cast(pl.Int32).cast(pl.Date)
        for f in model.encoder_.features
        if f.column.kind == "date"
    )
    found = model.explain(rows)
    assert_adds_up(model, rows, found)
    assert np.abs(effects(found)).max() > 0


def test_the_command_explains_several_targets_and_the_plot_draws_one(tmp_path):
    inputs, signal, _ = make_table()
    model = ok.TableModel(models="linear").fit(inputs.with_columns(y=signal, z=-signal), ["y", "z"])
    files = [str(tmp_path / name) for name in ("m.occam", "new.csv", "why.csv")]
    ok.save(model, files[0])
    inputs[:3].write_csv(files[1])
    assert main(["explain", *files[:2], "--out", files[2]]) == 0
    found = ok.read_table(files[2])
    assert found.columns[:7] == [*INPUTS, "y_predicted", "y_baseline", "y_effect_a"]
    assert_allclose(found["y_effect_a"], -found["z_effect_a"], atol=1e-6)

    bars = ok.plots.row_explanation(found, 1, target="z", ax=Figure().subplots()).patches
    widths = [bar.get_width() for bar in bars]
    assert_allclose(widths, sorted((found[f"z_effect_{x}"][1] for x in INPUTS), key=abs)[::-1])
    assert bars[-1].get_x() + widths[-1] == pytest.approx(found["z_predicted"][1])
    with pytest.raises(InputError, match="Choose a target"):
        ok.plots.row_explanation(found)
    with pytest.raises(InputError, match="from 0 to 2"):
        ok.plots.row_explanation(found, 3, target="y")
