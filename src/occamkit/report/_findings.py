"""A model's insights as the page shows them: bars, small charts and sentences."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from io import BytesIO
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from occamkit._numerals import amount, count, score
from occamkit._types import Array
from occamkit.plots import ModelPlots
from occamkit.report._svg import inline_svg
from occamkit.workflow.insights import Effect, Importance, Insights, OddRow, PicturedRow
from occamkit.workflow.text import importance_sentence, in_words

# A curve turns if it comes back by this share of its whole range, and by more than its band.
_TURN = 0.15
_DAYS_FOR_DATES = 30
_FLAT = "no change beyond the uncertainty band."


def findings(insights: Insights, about: Mapping[str, Any], plots: ModelPlots) -> dict[str, Any]:
    classes, unit = about["classes"], about["unit"]
    measure = about["effect_measure"] or "prediction"
    effects = [
        {
            "name": effect.name,
            "sentence": (sentence := effect_sentence(effect, unit, classes, measure)),
            "is_flat": sentence == _FLAT,
            "importance": next(one for one in insights.importances if one.name == effect.name),
            "left_out": effect.n_left_out / about["rows"],
            "chart": inline_svg(
                partial(plots.effect, effect.name, same_scale=True),
                f"The effect of {effect.name}",
                inches=2.5,
            ),
        }
        for effect in insights.effects
    ]
    return {
        "insights": insights,
        "bars": _bars(insights.importances, 1 if about["importance_measure"] == "error" else 100),
        "effects": effects,
        "odd_rows": [_cells(row) for row in insights.odd_rows],
        "next_rows": [_cells(row) for row in insights.next_rows if row.observed != row.expected],
        "images": [_pictured(one) for one in insights.images],
        "importance_verdict": importance_sentence([vars(one) for one in insights.importances]),
        "odd_verdict": _odd_verdict(insights, about["rows"]),
    }


def effect_sentence(
    effect: Effect, unit: str | None, classes: Sequence[str] | None, measure: str = "prediction"
) -> str:
    """Describe the curve; of several classes, that of the one that moves most."""
    output = -1 if len(classes or ()) <= 2 else int(np.ptp(effect.change, axis=0).argmax())
    change, error = effect.change[:, output], effect.standard_error[:, output]
    subject = f"the probability of “{classes[output]}”" if classes else f"the {measure}"

    def gap(first: int, second: int) -> str:
        size = abs(change[first] - change[second])
        if classes:
            return count(round(100 * size), "percentage point")
        return amount(float(f"{size:.2g}"), unit)

    def at(index: int) -> str:
        if effect.kind == "category":
            return f"“{effect.levels[index]}”"
        if effect.kind == "date":
            when = datetime(1970, 1, 1) + timedelta(days=effect.points[index])
            with_time = np.ptp(effect.points) < _DAYS_FOR_DATES and np.any(effect.points % 1)
            return when.isoformat(" ", "minutes") if with_time else when.date().isoformat()
        return f"{_observed(effect.points[index])} {effect.unit or ''}".rstrip()

    low, high = int(change.argmin()), int(change.argmax())
    if not _differ(change, error, low, high):
        # The extremes are often the least certain points.
        low, high = int(np.argmin(change + 2 * error)), int(np.argmax(change - 2 * error))
    if not _differ(change, error, low, high):
        return _FLAT
    if effect.kind == "category":
        return f"{subject} is {gap(low, high)} higher for {at(high)} than for {at(low)}."
    stops = _turning_points(change, error, sorted([low, high]))
    if len(stops) > 3:
        return f"{subject} goes up and down, by {gap(low, high)} in all, and peaks at {at(high)}."
    moves = [
        f"{'rises' if change[end] > change[start] else 'falls'} by {gap(start, end)}"
        for start, end in pairwise(stops)
    ]
    rest = f", then {moves[1]} up to {at(stops[2])}" if len(moves) > 1 else ""
    return f"from {at(stops[0])} to {at(stops[1])}, {subject} {moves[0]}{rest}."


def _differ(change: Array, error: Array, first: int, second: int) -> bool:
    return bool(abs(change[first] - change[second]) > 2 * np.hypot(error[first], error[second]))


def _turning_points(change: Array, error: Array, stops: list[int]) -> list[int]:
    """Extend two stops to all the peaks and troughs between which the curve clearly moves."""

    def moves(start: int, end: int) -> bool:
        large = abs(change[end] - change[start]) > _TURN * np.ptp(change)
        return large and _differ(change, error, start, end)

    between = np.arange(stops[0], stops[1] + 1)
    onward = change[between] * np.sign(change[stops[1]] - change[stops[0]])
    dip = int(np.argmax(np.maximum.accumulate(onward) - onward))
    setback = [int(between[onward[: dip + 1].argmax()]), int(between[dip])]
    if moves(*setback):
        stops = [stops[0], *setback, stops[1]]
    for outward in (1, -1):
        while len(beyond := np.arange(len(change))[stops[-1] :: outward]) > 1:
            back = np.sign(change[stops[-2]] - change[stops[-1]])
            turn = int(beyond[np.argmax(back * change[beyond])])
            if not moves(stops[-1], turn):
                break
            stops.append(turn)
        stops.reverse()
    return stops


def _bars(importances: Sequence[Importance], factor: float) -> list[dict[str, Any]]:
    """Give each loss two digits of the greatest, and its place on a scale from 0 to 100."""
    longest = max(one.loss + one.standard_error for one in importances)
    scale = 100 / longest if longest > 0 else 0.0
    size = factor * max(abs(one.loss) + one.standard_error for one in importances) or 1.0
    decimals = max(2 - int(np.floor(np.log10(size))), 0)

    def text(value: float) -> str:
        return score(factor * value, decimals) if decimals <= 6 else f"{factor * value:.1e}"

    return [
        {
            **vars(one),
            "text": f"{text(one.loss)} ± {text(one.standard_error)}",
            "ends": [max(scale * (one.loss + k * one.standard_error), 0) for k in (-1, 0, 1)],
        }
        for one in importances
    ]


def _observed(value: float) -> str:
    """Keep enough digits to find the value in the file."""
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.5g}"


def _cells(row: OddRow) -> dict[str, Any]:
    if isinstance(row.expected, str) or row.interval is None:
        return vars(row)
    # Enough digits to tell the interval's ends apart.
    width = max(row.interval[1] - row.interval[0], 1e-300)
    decimals = 1 - int(np.floor(np.log10(width / 2)))
    expected, low, high = (
        score(value, max(decimals, 0)) if decimals <= 6 else f"{value:.4g}"
        for value in (row.expected, *row.interval)
    )
    observed = row.observed if isinstance(row.observed, str) else f"{row.observed:.10g}"
    observed = observed.replace("-", "−")
    return vars(row) | {"observed": observed, "expected": expected, "interval": f"{low} to {high}"}


def _pictured(one: PicturedRow) -> dict[str, Any]:
    row = one.row
    is_wrong = row.observed != row.expected if row.interval is None else row.probability < 0.05
    pictures = list(zip(one.names, map(_as_jpeg, one.thumbnails), strict=True))
    return _cells(row) | {"is_wrong": is_wrong, "pictures": pictures}


def _as_jpeg(pixels: NDArray[np.uint8]) -> str:
    Image.fromarray(pixels if pixels.shape[-1] == 3 else pixels[..., 0]).save(
        file := BytesIO(), "JPEG", quality=88
    )
    return b64encode(file.getvalue()).decode()


def _odd_verdict(insights: Insights, n_rows: int) -> str:
    checked = count(insights.n_rows_checked, "row")
    among = f"the {checked}" if insights.n_rows_checked == n_rows else f"the {checked} checked"
    if not insights.n_odd_rows:
        return f"None of {among} is more surprising than chance explains."
    places = [row.place for row in insights.odd_rows[:3]]
    if not places:  # An equation's file keeps their number alone.
        return f"More surprising than chance explains: {insights.n_odd_rows:,} of {among}."
    if insights.n_odd_rows == 1:
        return f"One of {among} is more surprising than chance explains: {places[0]}."
    lead = ", above all" if insights.n_odd_rows > len(places) else ":"
    odd = f"{insights.n_odd_rows:,} of {among}"
    return f"{odd} are more surprising than chance explains{lead} {in_words(places)}."
