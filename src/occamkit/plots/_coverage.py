"""Stated against achieved coverage of intervals."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from occamkit.metrics._ranks import coverage_of_ranks
from occamkit.plots._arguments import as_censoring, as_probabilities
from occamkit.plots._chance import chance_range
from occamkit.plots._style import BLUE, PALE, add_legend, label_axes, percent_square, styled_axes


def interval_coverage(
    pit: ArrayLike, *, censoring: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Plot how often central intervals of every level held the observed value.

    pit : (n,) the probability that each prediction gave to values below the observed one, as
        from `metrics.pit`. The interval of level p held the value if |2 pit - 1| <= p.
    censoring : (n,) 1 or -1 where the observed value is a limit that the true one is above or
        below. Such a row counts by its chance of lying inside.

    At each level, honest intervals fall within the band 95% of the time.
    """
    ranks = as_probabilities(pit, "pit")
    n, levels = len(ranks), np.linspace(0, 1, 101)
    sides = None if censoring is None else as_censoring(censoring, n)
    achieved = coverage_of_ranks(ranks, sides, levels)
    label = "This model"
    if sides is not None and sides.any():
        label += f" ({np.count_nonzero(sides):,} of {n:,} rows censored)"

    ax = styled_axes(ax)
    ax.plot(levels, achieved, color=BLUE, linewidth=2, label=label)
    low, high = chance_range(levels, n)
    ax.fill_between(levels, low, high, color=PALE, linewidth=0, label="Range expected by chance")
    percent_square(ax)
    ax.text(0.02, 0.98, "Intervals too wide", va="top", fontsize=9, style="italic")
    ax.text(0.98, 0.02, "Intervals too narrow", ha="right", fontsize=9, style="italic")
    label_axes(ax, "Stated level of the interval", "Observed coverage")
    add_legend(ax)
    return ax
