"""Predicted against observed values."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.plots._arguments import as_censoring, as_numbers
from occamkit.plots._style import (
    BLUE,
    CENSORED_MARKS,
    GREY,
    ORANGE,
    add_legend,
    label_axes,
    number_ticks,
    styled_axes,
)


def predicted_against_observed(
    observed: ArrayLike,
    predicted: ArrayLike,
    interval: tuple[ArrayLike, ArrayLike] | None = None,
    *,
    censoring: ArrayLike | None = None,
    name: str = "value",
    log: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Plot each row's prediction (up) against what was observed (across).

    observed, predicted : (n,)
    interval : `(lower, upper)`, each (n,). Rows that their interval missed stand out.
    censoring : (n,) 1 or -1 where `observed` is a limit that the true value is above or below.
    name : what was predicted, for the axes' labels.
    log : use logarithmic axes.
    """
    x = as_numbers(observed, "observed")
    y = as_numbers(predicted, "predicted", rows=len(x))
    ends = [] if interval is None else _interval_ends(interval, len(x))
    sides = np.zeros(len(x)) if censoring is None else as_censoring(censoring, len(x))
    if log and min(x.min(), y.min()) <= 0:
        raise InputError("Logarithmic axes need positive values. Use log=False.")

    ax = styled_axes(ax)
    if log:
        ax.set(xscale="log", yscale="log")
    limits = _limits(np.concatenate([x, y]), ends, log=log)
    ax.set(xlim=limits, ylim=limits)
    ax.plot(limits, limits, color=GREY, linewidth=0.8, linestyle="--")
    size = float(np.clip(150 / np.sqrt(len(x)), 4, 24))
    measured, held = sides == 0, np.ones(len(x), dtype=bool)
    if ends:
        lower, upper = ends
        # An interval has missed a limit only if it lies wholly on the wrong side.
        held = ((lower <= x) | (sides > 0)) & ((x <= upper) | (sides < 0))
        faint = float(np.clip(4 / np.sqrt(len(x)), 0.08, 0.5))
        for rows, colour, marker, alpha, words in (
            (measured & held, BLUE, "o", faint, "Interval contains the observed value"),
            (measured & ~held, ORANGE, "D", 0.45, "Interval misses it"),
        ):
            bottom = np.maximum(lower[rows], limits[0]) if log else lower[rows]
            ax.vlines(x[rows], bottom, upper[rows], color=colour, alpha=alpha, linewidth=0.8)
            label = f"{words} ({rows.sum():,})"
            ax.scatter(
                x[rows], y[rows], size, colour, marker=marker, linewidths=0, zorder=3, label=label
            )
    else:
        ax.scatter(x[measured], y[measured], size, BLUE, linewidths=0, zorder=3)
    for side, marker in CENSORED_MARKS.items():
        for rows, colour, words in (
            ((sides == side) & held, GREY, "Censored: the true value is"),
            ((sides == side) & ~held, ORANGE, "Censored, and missed: it is"),
        ):
            if rows.any():
                label = f"{words} {'greater' if side > 0 else 'less'} ({rows.sum():,})"
                look: dict[str, Any] = {"marker": marker, "edgecolors": colour, "linewidths": 0.8}
                ax.scatter(x[rows], y[rows], 1.3 * size, "none", zorder=4, label=label, **look)
    if ends or sides.any():
        add_legend(ax)

    number_ticks(ax.xaxis)
    number_ticks(ax.yaxis)
    label_axes(ax, f"Observed {name}", f"Predicted {name}")
    return ax


def _interval_ends(interval: tuple[ArrayLike, ArrayLike], rows: int) -> list[Array]:
    parts = interval if np.iterable(interval) else ()
    ends = [as_numbers(end, "interval", rows=rows) for end in parts]
    if len(ends) != 2 or (ends[0] > ends[1]).all():
        raise InputError("interval must be a pair of arrays, in the order (lower, upper).")
    return ends


def _limits(points: Array, ends: list[Array], *, log: bool) -> tuple[float, float]:
    """Frame every point, and as much of the intervals as leaves the points legible."""
    reach = np.concatenate([points, *ends])
    if log:
        points, reach = np.log(points), np.log(reach[reach > 0])
    span = np.ptp(points) or abs(points[0]) or 1.0
    low = max(reach.min(), points.min() - span / 4) - span / 25
    high = min(reach.max(), points.max() + span / 4) + span / 25
    return (np.exp(low), np.exp(high)) if log else (low, high)
