"""Which classes are mistaken for which."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from numpy.typing import ArrayLike

from occamkit.plots._arguments import as_class_indices
from occamkit.plots._style import (
    BLUE,
    LITERAL,
    ORANGE,
    display_width,
    label_axes,
    styled_axes,
    wrapped,
)

_CORNERS = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)]) / 2
# Names wider than this are cut short on the axes, and spelled out below them.
_LONG_NAME = 24
# About this many characters fit across the axes.
_CHARACTERS = 36
_MOST_CLASSES_WITH_COUNTS = 30


def confusion_matrix(
    observed: ArrayLike,
    predicted: ArrayLike,
    classes: Sequence[object],
    *,
    ax: Axes | None = None,
) -> Axes:
    """Plot how many rows of each observed class (down) got each prediction (across).

    A cell is shaded by its share of the observed class, and for up to 30 classes shows its count.

    observed, predicted : (n,) indices into `classes`.
    classes : the classes' names.
    """
    names = [str(name) for name in classes]
    k = len(names)
    truth = as_class_indices(observed, "observed", k)
    guess = as_class_indices(predicted, "predicted", k, rows=len(truth))
    counts = np.bincount(truth * k + guess, minlength=k * k).reshape(k, k)

    ax = styled_axes(ax)
    size = 10 if k <= 8 else 8
    # Only occupied cells are drawn, which keeps a vector image of many classes small.
    down, across = counts.nonzero()
    shares = counts[down, across] / counts.sum(axis=1)[down]
    colours = to_rgba_array([BLUE, ORANGE])[(down != across).astype(int)]
    colours[:, 3] = 0.15 + 0.85 * shares
    squares = np.column_stack([across, down])[:, None] + _CORNERS
    ax.add_collection(PolyCollection(list(squares), facecolors=colours, edgecolors="white"))
    if k <= _MOST_CLASSES_WITH_COUNTS:
        for row, column in np.argwhere((counts > 0) | (k <= 8)):
            count = counts[row, column]
            ink = "white" if count > 0.75 * counts[row].sum() else "black"
            ax.text(column, row, f"{count:,}", color=ink, size=size, ha="center", va="center")
    ax.set(xlim=(-0.5, k - 0.5), ylim=(k - 0.5, -0.5))
    ax.spines[:].set_visible(True)
    _name_classes(ax, names, size)
    label_axes(ax, "Predicted", "Observed")
    return ax


def _name_classes(ax: Axes, names: list[str], size: int) -> None:
    ticks: list[str] = []
    footnotes: list[str] = []
    for name in names:
        if display_width(name) > _LONG_NAME:
            mark = f"[{len(footnotes) + 1}]"
            footnotes.append(wrapped(f"{mark} {name}", 2 * _LONG_NAME))
            name = f"{name[: (_LONG_NAME - 6) * len(name) // display_width(name)]}… {mark}"
        ticks.append(name)
    fits = len(ticks) * (max(map(display_width, ticks)) + 1) <= _CHARACTERS
    literal: dict[str, Any] = LITERAL | {"size": size}
    upright: dict[str, Any] = {
        "rotation": 90,
        "rotation_mode": "anchor",
        "ha": "right",
        "va": "center",
    }
    ax.set_xticks(range(len(ticks)), ticks, **(literal if fits else literal | upright))
    ax.set_yticks(range(len(ticks)), ticks, **literal)
    ax.tick_params(length=0, pad=6)
    if footnotes:
        key = ax.annotate(
            "\n".join(footnotes),
            (0, 0),
            (0, -8),
            ("axes fraction", ax.xaxis.label),
            "offset points",
        )
        key.set(va="top", **literal)
