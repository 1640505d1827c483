"""Stated probabilities of classes against how often they came true."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from occamkit.calibration import reliability_curve
from occamkit.errors import InputError
from occamkit.plots._arguments import as_class_predictions
from occamkit.plots._chance import chance_range
from occamkit.plots._style import (
    BLUE,
    PALE,
    add_legend,
    label_axes,
    percent_square,
    styled_axes,
)


def reliability(
    observed: ArrayLike,
    probs: ArrayLike,
    classes: Sequence[object] | None = None,
    *,
    n_bins: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Group rows by stated probability, and plot how often each group came true.

    Of two classes, the probability is that of the second. Of more, it is that of the predicted
    class. Beside each point is its number of rows; an honest point lies on its bar about 95% of
    the time.

    observed : (n,) indices of classes.
    probs : (n, n_classes)
    classes : the classes' names.
    n_bins : equal ranges of probability; by default 5, or 10 from 500 rows.
    """
    dist, truth = as_class_predictions(observed, probs)
    n, n_classes = dist.probs.shape
    names = [f"class {i}" for i in range(n_classes)] if classes is None else list(classes)
    if len(names) != n_classes:
        raise InputError(f"classes has {len(names)} names, but probs has {n_classes} columns.")
    if n_bins is None:
        n_bins = 5 if n < 500 else 10
    curve = reliability_curve(dist, truth, n_bins=n_bins)
    x, y, rows = curve.stated, curve.observed, curve.weight.astype(int)

    if n_classes == 2:
        labels = f"Predicted probability of “{names[1]}”", f"Observed frequency of “{names[1]}”"
    else:
        labels = "Predicted probability of the likeliest class", "How often that class was right"

    ax = styled_axes(ax)
    ax.plot(x, y, "o", color=BLUE, zorder=3, label="This model (with the number of rows)")
    low, high = chance_range(x, rows)
    ax.vlines(x, low, high, color=PALE, linewidth=8, zorder=1, label="Range expected by chance")
    for point, count in zip(zip(x, y, strict=True), rows, strict=True):
        offset, side = ((-7, -3), "right") if point[0] > 0.9 else ((7, -3), "left")
        ax.annotate(
            f"{count:,}", point, offset, textcoords="offset points", ha=side, color=BLUE, size=8
        )
    percent_square(ax)
    label_axes(ax, *labels)
    add_legend(ax)
    return ax
