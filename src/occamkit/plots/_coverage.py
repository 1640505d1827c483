"""Stated against achieved coverage of intervals."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from occamkit.plots._arguments import as_probabilities
from occamkit.plots._chance import chance_range
from occamkit.plots._style import BLUE, PALE, add_legend, label_axes, percent_square, styled_axes


def interval_coverage(pit: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Plot how often central intervals of every level held the observed value.

    pit : (n,) the probability that each prediction gave to values below the observed one, as
        from `metrics.pit`. The interval of level p held the value if |2 pit - 1| <= p.

    At each level, honest intervals fall within the band 95% of the time.
    """
    least_level = np.sort(np.abs(2 * as_probabilities(pit, "pit") - 1))
    n = len(least_level)
    levels = np.linspace(0, 1, 101)
    achieved = np.searchsorted(least_level, levels, side="right") / n

    ax = styled_axes(ax)
    ax.plot(levels, achieved, color=BLUE, linewidth=2, label="This model")
    low, high = chance_range(levels, n)
    ax.fill_between(levels, low, high, color=PALE, linewidth=0, label="What chance allows")
    percent_square(ax)
    ax.text(0.02, 0.98, "Intervals too wide", va="top", fontsize=9, style="italic")
    ax.text(0.98, 0.02, "Intervals too narrow", ha="right", fontsize=9, style="italic")
    label_axes(ax, "Stated level of the interval", "How often it held the observed value")
    add_legend(ax)
    return ax
