import runpy
from pathlib import Path

import numpy as np
import pytest

from occamkit import metrics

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
