"""The report on censored numbers, counts, proportions and grades."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import occamkit as ok
from occamkit.errors import InputError
from occamkit.plots import ModelPlots
from occamkit.report import render_report

N = 500
TARGETS = ["life", "level", "faults", "sprouted", "grade"]


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    hot, size = rng.integers(2, size=N), rng.integers(2, 12, N)
    life, level = rng.lognormal(5 - 2 * hot, 0.6), rng.lognormal(hot, 0.6)
    # The hot units are stopped much sooner, so the mean prediction is not Kaplan-Meier's curve.
    end = np.where(hot, 15, 400)
    grades = np.array(["poor", "fair", "good"])
    table = {
        "oven": np.where(hot, "<b>hot", "cool"),
        "noise": rng.normal(size=N),
        "life": np.where(life > end, np.char.add(">", end.astype(str)), life.astype(str)),
        "level": np.where(level < 1, "<1", level.astype(str)),
        "faults": rng.poisson(0.3 * size * np.exp(hot)),
        "sprouted": rng.binomial(size, special.expit(2 * hot - 1)),
        "grade": grades[np.digitize(2 * hot + rng.logistic(size=N), [0, 2])],
        "size": size,
    }
    return ok.TableModel(models=["linear", "linear-flat"], n_jobs=1).fit(
        table,
        TARGETS,
        exposure={"faults": "size"},
        trials={"sprouted": "size"},
        order={"grade": list(grades)},
    )


def test_a_right_models_curve_is_kaplan_meiers_though_some_rows_were_stopped_sooner(model):
    whole, parted = model.for_target("life").insights_.curves
    y, is_limit = whole.observed, whole.censoring > 0
    steps = stats.ecdf(stats.CensoredData(y[~is_limit], right=y[is_limit])).cdf
    assert_allclose(whole.cdfs[0], steps.evaluate(whole.grid), atol=0.04)
    assert parted.by == "oven"
    for name, cdf in zip(parted.names, parted.cdfs, strict=True):
        law = stats.lognorm(0.6, scale=np.exp(5 if name == "cool" else 3))
        assert_allclose(cdf, law.cdf(parted.grid), atol=0.08)


@pytest.mark.parametrize("target", TARGETS[1:])
def test_a_right_model_expects_what_each_group_shows(model, target):
    for curves in model.for_target(target).insights_.curves:
        known = curves.grid >= (1 if target == "level" else 0)
        for k, cdf in enumerate(curves.cdfs):
            shares = (curves.observed[curves.groups == k, None] <= curves.grid).mean(axis=0)
            assert_allclose(cdf[known], shares[known], atol=0.07)


def test_each_of_several_kinds_gets_its_own_checks_and_words(model, tmp_path):
    ok.save(model, tmp_path / "all.occam")
    page = render_report(ok.load(tmp_path / "all.occam"))
    chapters = dict(zip(TARGETS, page.split("<article")[1:], strict=True))
    wanted = {
        "life": ["Kaplan-Meier", "the true value is greater", "the median life is"],
        "level": ["Kaplan-Meier", "the true value is less", "the median level is"],
        "faults": ["each count as often", "the faults per unit of size is", "whole numbers"],
        "sprouted": ["each proportion as often", "the proportion sprouted / size is"],
        "grade": ["this grade or higher", "Which grades does it confuse?"],
    }
    for target, phrases in wanted.items():
        assert [phrase for phrase in phrases if phrase not in chapters[target]] == []
        assert ("Typical error" in chapters[target]) == (target in ("faults", "sprouted"))
    assert "<b>hot" not in page
    ids = re.findall(r' id="([^"]*)"', page)
    assert len(ids) == len(set(ids))


def test_a_figure_that_does_not_suit_the_target_is_refused(model):
    with pytest.raises(InputError, match="cannot be grouped by an input"):
        ModelPlots(model.for_target("faults")).distribution(by_input=True)
    plain = ok.TableModel(models="linear").fit({"x": range(20), "y": np.arange(20) ** 0.5}, "y")
    with pytest.raises(InputError, match="is none of these"):
        ModelPlots(plain).distribution()
