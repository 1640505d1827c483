"""Which inputs matter."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from occamkit.errors import InputError
from occamkit.plots._arguments import as_numbers
from occamkit.plots._style import (
    BLUE,
    GREY,
    LITERAL,
    PALE,
    add_legend,
    label_axes,
    number_ticks,
    shortened,
    styled_axes,
)

_MOST_BARS, _LONGEST_NAME = 20, 32


def input_importance(
    names: Sequence[object],
    losses: ArrayLike,
    standard_errors: ArrayLike | None = None,
    *,
    clear: ArrayLike | None = None,
    measure: str = "Loss when the input is shuffled",
    ax: Axes | None = None,
) -> Axes:
    """Plot the 20 greatest losses as bars, with one standard error to either side.

    losses, standard_errors : (m,), one for each name.
    clear : (m,) whether each loss can be told from zero. The others are drawn pale.
    measure : the label of the axis.
    """
    # A list, because a pandas column would be indexed by its labels and not by position.
    names = list(names)
    loss = as_numbers(losses, "losses")
    error = 0 * loss if standard_errors is None else as_numbers(standard_errors, "standard_errors")
    real = np.ones(len(loss), bool) if clear is None else as_numbers(clear, "clear").astype(bool)
    if not len(names) == len(loss) == len(error) == len(real):
        raise InputError(f"There are {len(names)} names. Give one value for each, in every array.")
    order = np.argsort(-loss, kind="stable")[:_MOST_BARS]
    loss, error, real, down = loss[order], error[order], real[order], np.arange(len(order))

    ax = styled_axes(ax)
    ax.set_box_aspect(None)
    ax.barh(down[real], loss[real], 0.7, color=BLUE)
    if not real.all():
        ax.barh(down[~real], loss[~real], 0.7, color=PALE, label="Not clearly above zero")
        add_legend(ax)
    ax.hlines(down, loss - error, loss + error, color="black", linewidth=1.2)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set_yticks(down, [shortened(str(names[i]), _LONGEST_NAME) for i in order], **LITERAL)
    ax.set_ylim(len(order) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    number_ticks(ax.xaxis)
    label_axes(ax, measure, "", width=60)
    return ax
