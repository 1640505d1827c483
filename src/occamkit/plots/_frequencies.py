"""How often counts, shares and grades occurred, against how often a model expected them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.plots._arguments import as_class_indices, as_groups, as_numbers
from occamkit.plots._chance import chance_range
from occamkit.plots._style import (
    BLUE,
    COLOURS,
    GREY,
    MARKERS,
    ORANGE,
    add_legend,
    label_axes,
    name_ticks,
    number_ticks,
    percent_ticks,
    shortened,
    styled_axes,
)


def expected_frequencies(
    observed: ArrayLike,
    grid: ArrayLike,
    cdf: ArrayLike,
    *,
    shares: bool = False,
    name: str = "value",
    ax: Axes | None = None,
) -> Axes:
    """Plot how many rows fell in each bin, how many a model expected, and what chance allows.

    observed : (n,) counts, or with `shares` proportions.
    grid, cdf : (m,) the top of each bin but the last, and the rows' mean predicted probability of
        a value up to it.
    name : what was counted, for the axis's label.
    """
    y, tops = as_numbers(observed, "observed"), as_numbers(grid, "grid")
    below = as_groups(cdf, None, None, len(y), len(tops))[0][0]
    if np.any(np.diff(tops) <= 0):
        raise InputError("grid must be strictly increasing.")
    chances, n = np.diff(below, prepend=0, append=1).clip(0, 1), len(y)
    across = np.arange(len(chances))

    ax = styled_axes(ax)
    found = np.bincount(tops.searchsorted(y), minlength=len(across))
    bars = ax.bar(across, found, 0.8, color=BLUE, alpha=0.45, linewidth=0, label="Observed")
    low, high = chance_range(chances, n)
    ax.vlines(across, n * low, n * high, color=ORANGE, linewidth=1.2)
    label = "Expected, with the range due to chance"
    points = ax.plot(across, n * chances, "D", color=ORANGE, markersize=4.5, label=label)
    name_ticks(ax, _share_bins(tops) if shares else _count_bins(tops))
    number_ticks(ax.yaxis)
    label_axes(ax, name, "Number of rows")
    add_legend(ax, handles=[bars, *points])
    return ax


def cumulative_grades(
    observed: ArrayLike,
    cdfs: ArrayLike,
    grades: Sequence[object],
    *,
    groups: ArrayLike | None = None,
    names: Sequence[object] | None = None,
    name: str = "grade",
    ax: Axes | None = None,
) -> Axes:
    """Plot the share of rows that reached each grade, against a model's and what chance allows.

    observed : (n,) indices into `grades`, which run from the lowest to the highest.
    cdfs : (k, n_grades - 1), each group's mean predicted probability of each grade or a lower one.
    groups, names : (n,) indices of the k groups, or -1 to leave a row out; and their names.
    """
    y = as_class_indices(observed, "observed", len(grades))
    steps = np.arange(1, len(grades))
    expected, members, labels = as_groups(cdfs, groups, names, len(y), len(steps))

    ax = styled_axes(ax)
    keys: list[Any] = []
    for k, rows in enumerate(members):
        colour, marker = COLOURS[k % len(COLOURS)], MARKERS[k % len(MARKERS)]
        across, chances = steps - 1 + 0.16 * (k - (len(members) - 1) / 2), 1 - expected[k]
        low, high = chance_range(chances, rows.sum())
        ax.bar(across, high - low, 0.14, low, color=colour, alpha=0.22, linewidth=0)
        ax.hlines(chances, across - 0.07, across + 0.07, color=colour, linewidth=1.2)
        label = f"{shortened(labels[k], 28)} ({rows.sum():,} rows)"
        reached = (y[rows, None] >= steps).mean(axis=0)
        keys += ax.plot(across, reached, marker, color=colour, markersize=5, label=label)
    ink = GREY if len(members) > 1 else COLOURS[0]
    if len(members) > 1:
        keys.append(Line2D([], [], color=ink, marker="o", markersize=5, linestyle=""))
    keys[-1].set_label("Observed")
    keys.append(Patch(color=ink, alpha=0.22, lw=0, label="Expected, with the range due to chance"))
    add_legend(ax, handles=keys)
    name_ticks(ax, [str(grade) for grade in grades][1:])
    ax.set_ylim(-0.03, 1.03)
    percent_ticks(ax.yaxis)
    label_axes(ax, name, "Share of rows with this grade or higher")
    return ax


def _count_bins(tops: Array) -> list[str]:
    inner = (
        "–".join(dict.fromkeys(f"{end:,.0f}" for end in (below + 1, top)))
        for below, top in pairwise(tops)
    )
    return [f"≤ {tops[0]:,.0f}" if tops[0] else "0", *inner, f"> {tops[-1]:,.0f}"]


def _share_bins(tops: Array) -> list[str]:
    """A top just below 1 gives the rows with nothing but successes a bin of their own."""
    ends = [f"{100 * top:.6g}" for top in tops]
    first = f"≤ {ends[0]}%" if tops[0] else "none"
    last = "all" if ends[-1] == "100" else f"> {ends[-1]}%"
    return [first, *(f"{low}–{high}%" for low, high in pairwise(ends)), last]
