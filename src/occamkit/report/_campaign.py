"""The sections on a small table of experiments: the best runs, trade-offs, and a response map."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from occamkit._numerals import amount
from occamkit._types import Array, Indices
from occamkit.plots._campaign import MapAxis, progress, response_map, trade_off
from occamkit.plots._style import with_unit
from occamkit.report._svg import inline_svg
from occamkit.workflow import TableModel
from occamkit.workflow.space import Results, response_of, translate
from occamkit.workflow.text import in_words

_MOST_TRADED, _LEAST_PAIRS, _MOST_SHOWN_INPUTS = 3, 3, 8
_WORDS = {1: "high", -1: "low"}


def best_section(whole: TableModel, name: str) -> dict[str, Any] | None:
    """Return the highest and the lowest run of a target, and the map of its response."""
    if whole.results_ is None or name not in whole.results_.outcomes:
        return None
    results, model = whole.results_, whole.for_target(name)
    y, label = results.outcomes[name], _label(whole, name)
    ends = np.array([np.nanargmax(y), np.nanargmin(y)])
    inputs = results.table()[ends]
    estimates = model.predict_table(inputs)["predicted"]
    high, low = (
        f"{amount(y[run], model.target_.column.unit)}, at {results.places[run]}" for run in ends
    )
    return {
        "verdict": f"The highest result is {high}. The lowest is {low}.",
        "results": _texts(pl.Series(y[ends])),
        "estimates": estimates,
        "inputs": [(cells.name, _texts(cells)) for cells in inputs],
        "progress": inline_svg(partial(progress, y, label), "The best result so far"),
        "map": _map(model, results, name, label),
    }


def trade_offs(model: TableModel) -> Iterator[dict[str, Any]]:
    """Yield each pair of targets, with its front for each way that they could be wanted."""
    if (results := model.results_) is None:
        return
    inputs = results.table()
    for names in combinations(list(results.outcomes)[:_MOST_TRADED], 2):
        points = np.column_stack([results.outcomes[name] for name in names])
        runs = np.flatnonzero(~np.isnan(points).any(axis=1))
        if len(runs) < _LEAST_PAIRS:
            continue
        points, labels = points[runs], [_label(model, name) for name in names]
        ways = []
        for signs in ((1, -1), (1, 1), (-1, -1), (-1, 1)):
            front = _front(points * signs)
            wish = " and ".join(f"{_WORDS[s]} {x}" for s, x in zip(signs, names, strict=True))
            shown = inputs[runs[front], : inputs.width * (inputs.width <= _MOST_SHOWN_INPUTS)]
            columns = [[results.places[run] for run in runs[front]]]
            columns += [_texts(pl.Series(own)) for own in points[front].T] + list(
                map(_texts, shown)
            )
            ways.append(
                {
                    "wish": wish,
                    "chart": inline_svg(partial(trade_off, points, front, labels), wish),
                    "names": [*labels, *shown.columns],
                    "rows": list(zip(*columns, strict=True)),
                }
            )
        # The goal is not known here, but a campaign crowds the front that it seeks.
        ways.sort(key=lambda way: -len(way["rows"]))
        yield {"names": names, "runs": len(runs), "ways": ways}


def _front(points: Array) -> Indices:
    """Return the points (n, 2) that no other is as high as in both, by falling first value."""
    order = np.lexsort(-points.T[::-1])
    before = np.append(-np.inf, np.maximum.accumulate(points[order, 1])[:-1])
    return order[points[order, 1] > before]


def _map(model: TableModel, results: Results, name: str, label: str) -> dict[str, Any] | None:
    if (response := response_of(model)) is None:
        return None
    measured = results.rows[~np.isnan(results.outcomes[name])]
    runs, axes = translate(measured, results.factors, response.factors), []
    for factor, values, own in zip(response.factors, response.axes, runs.T, strict=True):
        levels = None if factor.levels is None else _texts(factor.cells(values))
        title = with_unit(factor.name, factor.column.unit)
        axes.append(MapAxis(title, values, own, factor.log, levels))
    draw = partial(response_map, axes[0], axes[1])
    charts = (
        (response.mean, f"Predicted {label}", "viridis"),
        (response.std, "Uncertainty (standard deviation)", "Oranges"),
    )
    return {
        "names": [factor.name for factor in response.factors],
        "charts": [inline_svg(partial(draw, *own), own[1], 3.0) for own in charts],
        "held": [(cells.name, _texts(cells)[0]) for cells in response.held],
        "giving_way": response.giving_way and in_words(response.giving_way),
        "has_gaps": bool(np.isnan(response.mean).any()),
    }


def _label(model: TableModel, name: str) -> str:
    return with_unit(name, model.for_target(name).target_.column.unit)


def _texts(cells: pl.Series) -> list[str]:
    return ["–" if x is None else f"{x:.7g}" if isinstance(x, float) else str(x) for x in cells]
