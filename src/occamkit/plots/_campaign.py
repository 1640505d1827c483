"""Figures of a campaign of experiments: its progress, a trade-off, and a map of the response."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from occamkit._types import Array, Indices
from occamkit.plots._style import (
    BLUE,
    GREY,
    LITERAL,
    ORANGE,
    add_legend,
    label_axes,
    name_ticks,
    number_ticks,
    shortened,
    styled_axes,
    wrapped,
)


@dataclass(frozen=True, eq=False)
class MapAxis:
    """values : the grid. runs : where the tested runs lie. levels : a category's, for 0, 1, ..."""

    name: str
    values: Array
    runs: Array
    log: bool = False
    levels: Sequence[str] | None = None


def progress(results: Array, name: str, *, ax: Axes | None = None) -> Axes:
    """Plot results in the table's order, with the highest and the lowest so far."""
    ax, runs = styled_axes(ax), np.arange(1, len(results) + 1)
    ax.step(runs, np.fmax.accumulate(results), where="post", color=BLUE, label="highest so far")
    lowest = np.fmin.accumulate(results)
    ax.step(runs, lowest, where="post", color=ORANGE, linestyle="--", label="lowest so far")
    ax.plot(runs, results, "o", color=GREY, markersize=3.5)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    number_ticks(ax.yaxis)
    label_axes(ax, "Run, in the order of the table", name)
    add_legend(ax, ncols=2)
    return ax


def trade_off(
    points: Array, front: Indices, names: Sequence[str], *, ax: Axes | None = None
) -> Axes:
    """Plot two targets' results (n, 2), and the front: runs from the best in the first onwards."""
    ax = styled_axes(ax)
    ax.plot(
        *np.delete(points, front, axis=0).T, "o", color=GREY, markersize=3.5, label="other runs"
    )
    steps: dict[str, Any] = {"drawstyle": "steps-post", "color": BLUE, "markersize": 5}
    ax.plot(*points[front].T, "D-", label="Pareto front", **steps)
    for axis in (ax.xaxis, ax.yaxis):
        number_ticks(axis)
    label_axes(ax, names[0], names[1])
    add_legend(ax, ncols=2)
    return ax


def response_map(
    x: MapAxis, y: MapAxis, values: Array, title: str, colours: str, *, ax: Axes | None = None
) -> Axes:
    """Colour a grid (y, x) of values, and mark the runs that were tested."""
    ax, low, high = styled_axes(ax), np.nanmin(values), np.nanmax(values)
    margin = 0.01 * max(abs(low), abs(high)) or 1
    bands = MaxNLocator(10).tick_values(low, high if high - low > 1e-3 * margin else low + margin)
    ax.set(xscale="log" if x.log else "linear", yscale="log" if y.log else "linear")
    shown: Any
    if x.levels or y.levels:
        shown = ax.pcolormesh(x.values, y.values, values, cmap=colours, edgecolors="face")
    else:
        shown = ax.contourf(x.values, y.values, values, bands, cmap=colours)
    limits = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
    inside = (x.runs <= max(limits["xlim"])) & (y.runs <= max(limits["ylim"]))
    marks: dict[str, Any] = {"markersize": 4, "markeredgewidth": 0.7, "clip_on": False}
    ax.plot(x.runs[inside], y.runs[inside], "o", color="white", markeredgecolor="black", **marks)
    ax.set(**limits)
    if x.levels:
        name_ticks(ax, list(x.levels))
    if y.levels:
        ax.set_yticks(y.values, [shortened(level, 20) for level in y.levels], **LITERAL)
    for axis, own in ((ax.xaxis, x), (ax.yaxis, y)):
        if not own.levels:
            number_ticks(axis)
    label_axes(ax, x.name, y.name)
    bar = ax.figure.colorbar(shown, cax=ax.inset_axes((1.04, 0, 0.05, 1)))
    bar.outline.set_visible(False)
    if bar.solids is not None:
        # The page may load no image.
        bar.solids.set(rasterized=False, edgecolor="face")
    number_ticks(bar.ax.yaxis)
    ax.set_title(wrapped(title, 36), fontsize=10, **LITERAL)
    return ax
