import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal, norm

from occamkit import metrics
from occamkit.distributions import MultivariateNormal

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


def test_mauna_loa_forecasts_ten_years(tmp_path):
    pytest.importorskip("statsmodels")
    example = runpy.run_path(str(EXAMPLES / "mauna_loa.py"))
    years, ppm = example["monthly_means"]()
    future = years[:, 0] >= example["FORECAST_FROM"]
    model = example["fit"](years, ppm, max_tuning_rows=200, tol=0.1)
    forecast = model.predict_dist(years[future])

    line = np.polynomial.Polynomial.fit(years[~future, 0], ppm[~future], 1)
    line_rmse = np.sqrt(np.mean((line(years[future, 0]) - ppm[future]) ** 2))
    assert future.sum() == 120
    assert metrics.rmse(forecast, ppm[future]) < min(2, line_rmse / 2)
    # The seasons swing by 6 ppm, and a forecast that missed them would be 1.2 ppm off each step.
    assert np.std(np.diff(forecast.mean() - ppm[future])) < 0.4
    example["plot"](model, years, ppm).savefig(tmp_path / "picture.png", dpi=30)


def test_grey_to_colour_posterior_matches_quadrature():
    example = runpy.run_path(str(EXAMPLES / "grey_to_colour.py"))
    parts = [
        (0.3, [130, 90, 80], 40 * np.eye(3) + 20),
        (0.7, [90, 110, 130], np.diag([30, 60, 50])),
    ]
    grid = np.stack(np.meshgrid(*[np.arange(30.0, 190, 3)] * 3), axis=-1).reshape(-1, 3)
    joint = sum(weight * multivariate_normal(mean, cov).pdf(grid) for weight, mean, cov in parts)
    joint *= norm.pdf(103, grid.mean(axis=1), np.sqrt(example["NOISE_VARIANCE"]))
    expected = np.average(grid, axis=0, weights=joint)
    std = np.sqrt(np.average((grid - expected) ** 2, axis=0, weights=joint))

    prior = [(weight, MultivariateNormal(mean, cov)) for weight, mean, cov in parts]
    assert_allclose(example["posterior"](prior, 103), (expected, std), rtol=1e-6)


def test_grey_to_colour_beats_grey_and_knows_its_error(tmp_path, capsys):
    runpy.run_path(str(EXAMPLES / "grey_to_colour.py"))["main"](str(tmp_path / "picture.png"))
    lines = capsys.readouterr().out.splitlines()
    grey, posterior, expected = (float(line.split()[-1]) for line in lines[:3])
    assert posterior < 0.9 * grey
    assert_allclose(expected, posterior, rtol=0.1)
    assert (tmp_path / "picture.png").is_file()
