"""The look that the figures share. It is set on each axes, never on matplotlib itself."""

import textwrap
import unicodedata

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

BLUE, ORANGE, GREY, PALE = "#1f6399", "#c8500a", "#5b6672", "#dde3e9"


def styled_axes(ax: Axes | None) -> Axes:
    if ax is None:
        # Imported late, because pyplot chooses a backend and keeps every figure alive.
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(GREY)
    ax.tick_params(which="both", color=GREY)
    ax.set_box_aspect(1)
    return ax


def label_axes(ax: Axes, x: str, y: str) -> None:
    """Show the labels literally: a user's `$` and `\\` are not mathematics."""
    ax.set_xlabel(wrapped(x, 42), parse_math=False, usetex=False)
    ax.set_ylabel(wrapped(y, 42), parse_math=False, usetex=False)


def add_legend(ax: Axes) -> None:
    """Put the legend above the axes, where it hides no data."""
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), frameon=False, borderaxespad=0, fontsize=9)


def percent_square(ax: Axes) -> None:
    """Run both axes from 0% to 100%, with the diagonal on which the two agree."""
    ax.axline((0, 0), (1, 1), color=GREY, linewidth=0.8, linestyle="--", zorder=1.5)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks(np.linspace(0, 1, 5))
        axis.set_major_formatter(PercentFormatter(1, decimals=0))


def display_width(text: str) -> int:
    """Count CJK characters and emoji twice, as they are twice as wide."""
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text)


def wrapped(text: str, width: int) -> str:
    if not text.strip():
        return text
    characters = max(width * len(text) // display_width(text), 1)
    return "\n".join(textwrap.wrap(text, characters, break_on_hyphens=False))
