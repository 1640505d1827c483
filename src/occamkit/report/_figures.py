"""The figures of a model's held-out predictions, and the numbers that stand beside them."""

from functools import partial
from typing import Any

import numpy as np

from occamkit import plots
from occamkit._types import Array
from occamkit.report._svg import inline_svg
from occamkit.report._verdicts import intervals_verdict, probabilities_verdict
from occamkit.workflow import HeldOut

_LEVELS = (0.5, 0.8, 0.95)


def regression_figures(held_out: HeldOut, name: str) -> dict[str, Any]:
    observed, predicted, lower, upper, pit = (
        np.asarray(getattr(held_out, field))
        for field in ("observed", "predicted", "lower", "upper", "pit")
    )
    log = _suits_log_axes(observed, predicted)
    draw = partial(
        plots.predicted_against_observed, observed, predicted, (lower, upper), name=name, log=log
    )
    coverage = [(level, float(np.mean(np.abs(2 * pit - 1) <= level))) for level in _LEVELS]
    return {
        "rows": len(observed),
        "log": log,
        "interval_width": float(np.median(upper - lower)),
        "coverage": coverage,
        "verdict": intervals_verdict(coverage, len(observed)),
        "predictions": inline_svg(draw, "Predicted against observed values"),
        "calibration": inline_svg(
            partial(plots.interval_coverage, pit), "Stated against achieved coverage"
        ),
    }


def classification_figures(held_out: HeldOut, classes: list[str]) -> dict[str, Any]:
    assert held_out.probs is not None
    observed, predicted = held_out.observed.astype(int), held_out.probs.argmax(axis=1)
    by_class = []
    for index, name in enumerate(classes):
        given = np.bincount(predicted[observed == index], minlength=len(classes))
        rows, right = given.sum(), given[index]
        given[index] = 0
        mistake = classes[given.argmax()] if given.any() else None
        by_class.append({"name": name, "rows": rows, "right": right, "mistake": mistake})
    k = len(classes)
    return {
        "rows": len(observed),
        "by_class": by_class,
        "verdict": probabilities_verdict(observed, held_out.probs),
        "predictions": inline_svg(
            partial(plots.confusion_matrix, observed, predicted, classes),
            "Confusion matrix",
            inches=max(2.8, min(0.3 * k, 6.0), 0.125 * k),
        ),
        "calibration": inline_svg(
            partial(plots.reliability, observed, held_out.probs, classes),
            "Stated probability against observed frequency",
        ),
    }


def _suits_log_axes(observed: Array, predicted: Array) -> bool:
    """Tell whether plain axes would crowd half of the rows into a corner."""
    low, high = observed.min(), observed.max()
    crowded = np.median(observed) - low < 0.1 * (high - low)
    return bool(low > 0 and predicted.min() > 0 and high > 100 * low and crowded)
