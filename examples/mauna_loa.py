"""Forecast the CO2 at Mauna Loa with a composed kernel, and plot it beside held-out years.

Run: python examples/mauna_loa.py [picture.png] (a few seconds)

The measurements are by C. D. Keeling and T. P. Whorf, Scripps Institution of Oceanography
(1958-2001, public domain). They ship with statsmodels: pip install statsmodels.
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from statsmodels.datasets import co2

from occamkit import metrics
from occamkit.gp import GPRegressor
from occamkit.kernels import RBF, Periodic, RationalQuadratic

FORECAST_FROM = 1992

# Lengths are in years and amplitudes in ppm squared. Each is only a start for the evidence.
TREND = 50.0**2 * RBF(50.0)
SEASONS = 2.0**2 * RBF(100.0) * Periodic(length_scale=1.0, period=1.0)
IRREGULARITIES = 0.5**2 * RationalQuadratic(1.0)
WEATHER = 0.1**2 * RBF(0.1)


def monthly_means() -> tuple[np.ndarray, np.ndarray]:
    """Return the middle of each month in years, as a column, and its mean CO2 in ppm."""
    ppm = co2.load_pandas().data["co2"].resample("MS").mean().dropna()
    years = ppm.index.year + (ppm.index.month - 0.5) / 12
    return years.to_numpy()[:, None], ppm.to_numpy()


def fit(years: np.ndarray, ppm: np.ndarray, **settings: float) -> GPRegressor:
    """Fit the months before the forecast begins."""
    past = years[:, 0] < FORECAST_FROM
    model = GPRegressor(TREND + SEASONS + IRREGULARITIES + WEATHER, noise_variance=0.1**2)
    return model.set_params(**settings).fit(years[past], ppm[past])


def plot(model: GPRegressor, years: np.ndarray, ppm: np.ndarray) -> Figure:
    """Draw the whole series, and below it the held-out years alone."""
    past = years[:, 0] < FORECAST_FROM
    grid = np.linspace(FORECAST_FROM, years.max(), 600)
    forecast = model.predict_dist(grid[:, None])
    figure = Figure(figsize=(9, 7), layout="constrained")
    whole, close = figure.subplots(2)
    whole.plot(years[past], ppm[past], ".", ms=3, color="0.35", label="training months")
    for axes in (whole, close):
        axes.plot(
            years[~past], ppm[~past], ".", ms=4, color="C1", label="held-out months", zorder=3
        )
        axes.plot(grid, forecast.mean(), lw=1.2, label="forecast")
        axes.fill_between(grid, *forecast.interval(0.95), alpha=0.2, lw=0, label="95% interval")
        axes.set_ylabel("CO₂ (ppm)")
        axes.spines[["top", "right"]].set_visible(False)
    whole.set_title(f"CO₂ at Mauna Loa, forecast from the months before {FORECAST_FROM}")
    whole.legend(frameon=False)
    close.set_xlabel("year")
    figure.supxlabel("Data: Keeling and Whorf, Scripps", x=0.99, ha="right", size=8, color="0.4")
    return figure


def main(picture_path: str = "mauna_loa.png") -> None:
    years, ppm = monthly_means()
    model = fit(years, ppm)
    future = years[:, 0] >= FORECAST_FROM
    forecast = model.predict_dist(years[future])
    print(model.kernel_)
    print(
        f"RMSE over {future.sum()} held-out months: {metrics.rmse(forecast, ppm[future]):.2f} ppm"
    )
    print(f"Inside the 95% interval: {metrics.coverage(forecast, ppm[future]):.0%}")
    plot(model, years, ppm).savefig(picture_path, dpi=120)
    print(f"Wrote {picture_path}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
