"""How mistakes fall when the least sure rows are referred to a person."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from occamkit.decision import referral_curve
from occamkit.plots._arguments import as_class_predictions
from occamkit.plots._style import BLUE, GREY, add_legend, label_axes, styled_axes

# Beyond this share, too few rows are left for their mistakes to mean much.
_MOST_REFERRED = 0.9


def referral(observed: ArrayLike, probs: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Plot the share of mistakes among the rows that are kept, as the least sure are referred.

    observed : (n,) indices of classes.
    probs : (n, n_classes)
    """
    dist, truth = as_class_predictions(observed, probs)
    ax = styled_axes(ax)
    highest = 0.01
    for labels, colour, style, words in (
        (truth, BLUE, "-", "What happened"),
        (None, GREY, "--", "What the model expected"),
    ):
        curve = referral_curve(dist, labels)
        shown = curve.referral_rate <= _MOST_REFERRED
        mistakes = curve.cost_per_decision()[shown]
        highest = max(highest, np.max(mistakes))
        width = 1.0 if labels is None else 2.0
        ax.plot(curve.referral_rate[shown], mistakes, style, color=colour, lw=width, label=words)
    ax.set(xlim=(-0.02, _MOST_REFERRED + 0.02), ylim=(-0.03 * highest, 1.08 * highest))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(
            PercentFormatter(1, decimals=int(highest < 0.04 and axis is ax.yaxis))
        )
    label_axes(ax, "Rows referred, least certain first", "Error rate among the other rows")
    add_legend(ax)
    return ax
