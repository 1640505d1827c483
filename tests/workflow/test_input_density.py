import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import occamkit as ok
from occamkit.latent.density._mixture import Gaussian, Mixture
from occamkit.tables import as_raw_table
from occamkit.workflow._training_data import read_training_data


def read(inputs):
    inputs = pl.DataFrame(inputs)
    table = inputs.with_columns(y=np.random.default_rng(9).normal(size=len(inputs)))
    return read_training_data(as_raw_table(table), "y", None, None, None, None)


def encoded(data, inputs):
    return data.encoder.encode(data.encoder.parse(as_raw_table(inputs)))


def warned(data, inputs):
    return data.encoder.warnings(data.encoder.parse(as_raw_table(inputs))).fill_null("")


def blend(n, rng):
    a, b, c = rng.dirichlet([3, 3, 3], n).T
    return {"a": a, "b": b, "c": c, "other": rng.normal(size=n)}


def pair(n, rng):
    a, noise, other = rng.normal(size=(3, n))
    return {"a": a, "b": a + 0.2 * noise, "other": other}


def ring(n, rng):
    angle, radius = rng.uniform(0, 7, n), rng.normal(1, 0.04, n)
    return {"a": radius * np.cos(angle), "b": radius * np.sin(angle), "other": rng.normal(size=n)}


def metals(n, rng):
    code = rng.integers(3, size=n)
    density = np.array([2.7, 4.5, 7.8])[code] + 0.1 * rng.normal(size=n)
    metal = np.array(["al", "ti", "fe"])[code]
    return {"density": density, "metal": metal, "other": rng.normal(size=n)}


def spectra(n, rng):
    peaks = np.sin(np.outer([1, 2, 3], np.linspace(0.3, 6, 150)))
    X = rng.normal(size=(n, 3)) @ peaks + 0.05 * rng.normal(size=(n, 150))
    return {f"x{j}": x for j, x in enumerate(X.T)}


@pytest.mark.parametrize(
    ("make", "n", "row", "named"),
    [
        (blend, 30, {"a": 0.4, "b": 0.4, "c": 0.3}, "a, b and c"),
        (pair, 100, {"a": 1.0, "b": -1.0}, "a and b"),
        (ring, 500, {"a": 0.0, "b": 0.0}, ""),
        (metals, 200, {"density": 2.7, "metal": "fe"}, "density and metal"),
    ],
)
def test_an_implausible_combination_is_named_and_usual_rows_pass(make, n, row, named):
    rng = np.random.default_rng(0)
    data = read(make(n, rng))
    odd, fresh = pl.DataFrame(row | {"other": 0.0}), pl.DataFrame(make(2000, rng))
    (alone,) = warned(data, odd)
    assert alone.startswith(f"an implausible combination of {named}")
    together = warned(data, pl.concat([odd, fresh]))
    assert together[0] == alone
    assert together[1:].str.contains("implausible").mean() < 0.015


def test_a_wide_table_notices_a_broken_pattern():
    rng = np.random.default_rng(0)
    data, fresh = read(spectra(60, rng)), pl.DataFrame(spectra(300, rng))
    assert warned(data, fresh).str.contains("implausible").mean() < 0.02
    shuffled = fresh.with_columns(pl.col(f"x{j}").reverse() for j in range(20, 40))
    assert warned(data, shuffled).str.contains("implausible").mean() > 0.8


def test_a_value_out_of_range_is_not_also_a_combination():
    data = read(pair(100, np.random.default_rng(0)))
    (text,) = warned(data, {"a": [50.0], "b": [0.0], "other": [0.0]})
    assert text.startswith("a is outside")
    assert "implausible" not in text


def test_a_slip_in_training_does_not_silence_the_warning():
    inputs = pair(150, np.random.default_rng(0))
    inputs["other"][0] = -9999
    assert "a and b" in warned(read(inputs), {"a": [1.0], "b": [-1.0], "other": [0.0]})[0]


@pytest.mark.parametrize("n_missing", [1, 2, 5])
def test_conditionals_match_the_partitioned_covariance(n_missing):
    rng = np.random.default_rng(0)
    axes, variances = np.linalg.qr(rng.normal(size=(7, 3)))[0], np.array([5.0, 2.0, 1.0])
    mean, x = rng.normal(size=(2, 7))
    cov = axes * (variances - 0.3) @ axes.T + 0.3 * np.eye(7)
    gap, known = slice(n_missing), slice(n_missing, None)
    x[gap] = np.nan
    seen = Mixture(np.ones(1), [Gaussian.from_axes(mean, axes, variances, 0.3)]).condition(x[None])

    slopes = cov[gap, known] @ np.linalg.inv(cov[known, known])
    draws = seen.draws(16)[0, gap]
    assert_allclose(draws.mean(axis=1), mean[gap] + slopes @ (x - mean)[known])
    assert_allclose(np.cov(draws, ddof=0), cov[gap, gap] - slopes @ cov[known, gap])
    assert_allclose(seen.variances()[0, gap], draws.var(axis=1))
    density = stats.multivariate_normal(mean[known], cov[known, known]).logpdf(x[known])
    assert_allclose(seen.log_density(), density + (7 - n_missing) * np.log(2 * np.pi) / 2)


@pytest.mark.parametrize(("n_missing", "width"), [(0, 3), (3, 3), (100, 4)])
def test_a_missing_value_is_imputed_from_the_other_inputs(n_missing, width):
    inputs = pair(300, np.random.default_rng(0))
    inputs["b"][:n_missing] = np.nan
    data = read(inputs)
    mean, spread = np.nanmean(inputs["b"]), np.nanstd(inputs["b"])
    design = encoded(data, {"a": [0.0, 1.0], "b": [0.0, None], "other": [0.0, 0.0]})
    rows, draws = design.imputation_draws
    assert (rows.tolist(), design.plain.shape[1]) == ([1], width)
    assert_allclose(mean + spread * design.plain[1, 1], 1, atol=0.06)
    assert_allclose(spread * draws.plain[:, 1].std(), 0.2, rtol=0.2)


def test_held_out_rows_get_the_draws_that_new_rows_get():
    inputs = pl.DataFrame(metals(100, np.random.default_rng(0)))
    inputs[5, "metal"] = inputs[8, "density"] = None
    data, rows = read(inputs), np.array([8, 2, 5])
    (held, ours), (new, theirs) = (
        data.design.take(rows).imputation_draws,
        encoded(data, inputs[rows]).imputation_draws,
    )
    assert held.tolist() == new.tolist() == [0, 2]
    assert_allclose(ours.plain, theirs.plain)
    assert data.design.take(np.array([1, 2])).imputation_draws is None


def test_a_missing_category_follows_the_numbers():
    data = read(metals(300, np.random.default_rng(0)))
    design = encoded(data, {"density": [4.5, 4.5], "metal": ["ti", None], "other": [0.0, 0.0]})
    assert_allclose(design.plain[1], design.plain[0], atol=0.05)
    assert data.encoder.spans() == {
        "density": slice(0, 1),
        "metal": slice(1, 4),
        "other": slice(4, 5),
    }
    assert_array_equal(data.encoder.indicators(), [False, True, True, True, False])


def test_missing_values_widen_the_interval_and_a_saved_model_agrees(tmp_path):
    rng = np.random.default_rng(0)
    table = pl.DataFrame(pair(1200, rng)).with_columns(
        y=10 * pl.col("b") + 0.5 * rng.normal(size=1200)
    )
    gapped = table.with_columns(b=pl.lit(None, pl.Float64))
    model = ok.TableModel(models="ard").fit(pl.concat([gapped[:4], table[4:200]]), "y")
    for rows in (table[200:], gapped[200:]):
        assert 0.91 < model.evaluate(rows)["coverage"] < 0.995
    assert_allclose(model.predict_dist(gapped[200:]).std().mean(), np.hypot(2, 0.5), rtol=0.25)
    ok.save(model, tmp_path / "m.occam")
    assert ok.load(tmp_path / "m.occam").predict_table(gapped).equals(model.predict_table(gapped))
