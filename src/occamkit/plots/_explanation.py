"""Why one row got its prediction."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from occamkit._numerals import amount
from occamkit.errors import InputError
from occamkit.plots._arguments import as_numbers
from occamkit.plots._style import (
    BLUE,
    GREY,
    LITERAL,
    ORANGE,
    label_axes,
    number_ticks,
    shortened,
    styled_axes,
)

_MOST_BARS, _LONGEST_NAME = 12, 32


def row_explanation(
    explained: Any, row: int = 0, *, target: str | None = None, ax: Axes | None = None
) -> Axes:
    """Plot the steps from the baseline to one row's prediction, the largest first.

    explained : the dataframe that `TableModel.explain` returns, or that `occamkit explain` wrote.
    row : its position, from 0.
    target : which to show, if the model has several.
    """
    cells, prefix = _cells(explained, row), "" if target is None else f"{target}_"
    own = {name.removeprefix(prefix): x for name, x in cells.items() if name.startswith(prefix)}
    own = own if "baseline" in own else cells
    names = [name.removeprefix("effect_") for name in own if name.startswith("effect_")]
    if "baseline" not in own or not names:
        targets = [name.removesuffix("_baseline") for name in cells if name.endswith("_baseline")]
        remedy = (
            f"Choose a target from {targets}."
            if targets
            else "Pass the table that explain returns."
        )
        raise InputError(f"The table has no columns {prefix}baseline and effects. {remedy}")
    effects = as_numbers([own[f"effect_{name}"] for name in names], "The effects")
    order = np.argsort(-np.abs(effects), kind="stable")
    labels, steps = [shortened(names[i], _LONGEST_NAME) for i in order], effects[order]
    if len(steps) > _MOST_BARS:
        labels[_MOST_BARS - 1 :] = [f"{len(steps) - _MOST_BARS + 1} other inputs"]
        steps = np.append(steps[: _MOST_BARS - 1], steps[_MOST_BARS - 1 :].sum())
    ends, down = float(own["baseline"]) + np.cumsum([0, *steps]), np.arange(len(steps)) + 1
    is_class = "probability" in own

    def spell(value: float) -> str:
        return (f"{value:z.1%}" if is_class else amount(value)).replace("-", "−")

    ax = styled_axes(ax)
    ax.set_box_aspect(None)
    ax.use_sticky_edges = False
    bars = ax.barh(down, steps, 0.64, ends[:-1], color=np.where(steps < 0, ORANGE, BLUE))
    ax.bar_label(bars, [f"{'+' * int(x > 0)}{spell(x)}" for x in steps], padding=4, fontsize=9)
    ax.vlines(ends, np.arange(len(ends)), np.arange(len(ends)) + 1, color=GREY, linewidth=0.8)
    ax.plot(ends[[0, -1]], [0, len(ends)], "o", color="black")
    rows = [f"baseline: {spell(ends[0])}", *labels, f"predicted: {spell(ends[-1])}"]
    ax.set_yticks(range(len(rows)), rows, **LITERAL)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.margins(x=0.25)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    if is_class:
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    else:
        number_ticks(ax.xaxis)
    measure = f"Probability of {own.get('predicted')}" if is_class else target or "Prediction"
    label_axes(ax, measure, "", width=60)
    return ax


def _cells(explained: Any, row: int) -> dict[str, Any]:
    # Imported late, since the other figures need no dataframe.
    from occamkit.tables import as_raw_table

    table = as_raw_table(explained).cells
    if not (isinstance(row, int | np.integer) and -table.height <= row < table.height):
        raise InputError(f"row must be a position from 0 to {table.height - 1}, not {row!r}.")
    return table.row(int(row), named=True)
