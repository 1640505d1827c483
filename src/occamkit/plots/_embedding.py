"""Rows as points in a plane, coloured by a number or a label."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from occamkit._arrays import as_array, is_missing
from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.plots._arguments import as_numbers
from occamkit.plots._style import (
    BLUE,
    COLOURS,
    GREY,
    LITERAL,
    MARKERS,
    label_axes,
    styled_axes,
    wrapped,
)

_OTHER = "#a9b2bc"
_LONGEST_LABEL = 60


def embedding_scatter(
    points: ArrayLike,
    color: ArrayLike | Sequence[Any] | None = None,
    *,
    color_name: str = "",
    axis_names: tuple[str, str] = ("Dimension 1", "Dimension 2"),
    same_scale: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Plot each row at its two coordinates.

    points : (n, 2)
    color : (n,) numbers, for a colour scale, or labels, of which the ten commonest get a colour
        each. None and NaN are missing.
    same_scale : make a unit as long on both axes, so that distances can be compared by eye.
    """
    xy = as_numbers(points, "points", ndim=2)
    if xy.shape[1] != 2:
        raise InputError(f"points must have two columns, not {xy.shape[1]}.")
    values = None if color is None else as_array(color, object)
    if values is not None and values.shape != (len(xy),):
        raise InputError(f"color must have one value for each of the {len(xy)} points.")

    ax = styled_axes(ax)
    size = float(np.clip(300 / np.sqrt(len(xy)), 4, 30))
    style: dict[str, Any] = {"s": size, "linewidths": 0, "alpha": 0.8}
    if values is None:
        ax.scatter(xy[:, 0], xy[:, 1], color=BLUE, **style)
    else:
        missing = np.array([is_missing(v) for v in values])
        entries = []
        if not missing.all():
            known = values[~missing]
            if np.array(known.tolist()).dtype.kind in "iuf":
                _scale_points(ax, xy[~missing], as_numbers(known, "color"), color_name, style)
                color_name = ""
            else:
                entries = _label_points(ax, xy[~missing], [str(v) for v in known], style)
        if missing.any():
            hollow: dict[str, Any] = style | {"facecolors": "none", "linewidths": 0.7}
            drawn = ax.scatter(xy[missing, 0], xy[missing, 1], edgecolors=GREY, **hollow)
            entries.append((drawn, f"missing ({missing.sum():,})"))
        if entries:
            _add_key(ax, entries, color_name, size)
    if same_scale:
        reach = 0.54 * np.ptp(xy, axis=0).max() or 1.0
        x, y = (xy.min(axis=0) + xy.max(axis=0)) / 2
        ax.set(xlim=(x - reach, x + reach), ylim=(y - reach, y + reach))
    label_axes(ax, *axis_names)
    return ax


def _scale_points(ax: Axes, xy: Array, values: Array, name: str, style: dict[str, Any]) -> None:
    # A few far values would otherwise leave all the rest one colour.
    low, high = np.quantile(values, [0.02, 0.98])
    if not 0 < high - low < np.ptp(values) / 2:
        low, high = values.min(), values.max()
    drawn = ax.scatter(xy[:, 0], xy[:, 1], c=values, cmap="viridis", vmin=low, vmax=high, **style)
    extend = ("neither", "min", "max", "both")[int(values.min() < low) + 2 * (values.max() > high)]
    bar = ax.figure.colorbar(
        drawn,
        cax=ax.inset_axes((1.05, 0, 0.035, 0.85)),
        extend=extend,
        ticks=MaxNLocator(6, steps=[1, 2, 5, 10]),
        format="{x:.12g}",
    )
    bar.set_label(_fitted(name, 42), **LITERAL)
    bar.ax.spines[:].set_visible(False)
    # matplotlib would embed a bitmap, and its opaque bands overlap without seams.
    assert bar.solids is not None
    bar.solids.set(rasterized=False, alpha=1, edgecolor="face")


def _label_points(
    ax: Axes, xy: Array, labels: list[str], style: dict[str, Any]
) -> list[tuple[Any, str]]:
    counts = Counter(labels)
    shown = sorted((label for label, _ in counts.most_common(len(COLOURS))), key=_natural_order)
    places = {label: place for place, label in enumerate(shown)}
    codes = np.array([places.get(label, -1) for label in labels])
    entries = []
    for code, label in enumerate(shown):
        x, y = xy[codes == code].T
        # Small groups lie on top of large ones.
        layer = 3 - counts[label] / len(labels)
        drawn = ax.scatter(x, y, color=COLOURS[code], marker=MARKERS[code], zorder=layer, **style)
        entries.append((drawn, f"{_fitted(label, 24)} ({counts[label]:,})"))
    if others := len(counts) - len(shown):
        x, y = xy[codes < 0].T
        drawn = ax.scatter(x, y, color=_OTHER, **style)
        entries.append((drawn, f"{others:,} more ({len(x):,})"))
    return entries


def _add_key(ax: Axes, entries: list[tuple[Any, str]], title: str, size: float) -> None:
    legend = ax.legend(
        [drawn for drawn, _ in entries],
        # Set below, because matplotlib may drop a label that begins with an underscore.
        ["label"] * len(entries),
        title=_fitted(title, 24),
        loc="upper left",
        bbox_to_anchor=(1.02, 1),
        alignment="left",
        frameon=False,
        borderaxespad=0,
        handletextpad=0.2,
        markerscale=math.sqrt(36 / size),
        fontsize=9,
    )
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=label, **LITERAL)
    legend.get_title().set(**LITERAL)


def _natural_order(label: str) -> tuple[float, str]:
    """Put 9 before 10."""
    return (float(label) if label.removeprefix("-").isdecimal() else math.inf, label)


def _fitted(text: str, width: int) -> str:
    return wrapped(text if len(text) <= _LONGEST_LABEL else f"{text[:_LONGEST_LABEL]}…", width)
