"""The page that shows an embedding."""

import os
from functools import partial
from typing import Any

import numpy as np
from markupsafe import Markup

from occamkit import plots
from occamkit._files import PathLike, atomic_write
from occamkit._numerals import percent
from occamkit._types import Indices
from occamkit.errors import InputTypeError
from occamkit.report._svg import inline_svg
from occamkit.report._templates import fill_template
from occamkit.workflow import Embedding

_MOST_POINTS, _MOST_DIMENSIONS, _MOST_COLUMNS = 5000, 5, 30


def render_embedding_report(embedding: Embedding, *, source: PathLike | None = None) -> str:
    """Return the report on an embedding: one HTML page that fetches nothing.

    source : the name of the table's file, for the heading.
    """
    if not isinstance(embedding, Embedding):
        raise InputTypeError(f"This report needs an Embedding, not a {type(embedding).__name__}.")
    placed = np.flatnonzero(~np.isnan(embedding.coordinates[:, 0]))
    drawn = placed
    if len(placed) > _MOST_POINTS:
        drawn = np.sort(np.random.default_rng(0).choice(placed, _MOST_POINTS, replace=False))
    shares = embedding.explained_variance_ratio
    facts = {
        "embedding": embedding,
        "source": os.fspath(source) if source else None,
        "placed": len(placed),
        "drawn": len(drawn),
        "dimensions": len(embedding.names),
        "charts": _charts(embedding, drawn),
        "shares": None if shares is None else shares.tolist(),
        "tabled": embedding.names[:_MOST_DIMENSIONS],
        "weights": _strongest_weights(embedding),
    }
    return fill_template("embedding.html", facts)


def write_embedding_report(
    embedding: Embedding, path: PathLike, *, source: PathLike | None = None
) -> None:
    """Write the report to `path` in UTF-8. A failure leaves any existing file as it was."""
    page = render_embedding_report(embedding, source=source)
    with atomic_write(path) as file:
        file.write(page.encode())


def _charts(embedding: Embedding, rows: Indices) -> list[Markup]:
    """Plot the first dimension against the second and third, or else against the rows' order."""
    points, names = embedding.coordinates[rows], list(embedding.names)
    if (shares := embedding.explained_variance_ratio) is not None:
        names = [f"{n} ({percent(s)} of the variance)" for n, s in zip(names, shares, strict=True)]
    alone = len(names) == 1
    if alone:
        points, names = np.column_stack([points, rows + 1]), [*names, "Row"]
    color = embedding.color
    return [
        inline_svg(
            partial(
                plots.embedding_scatter,
                points[:, [0, other]],
                None if color is None else color.gather(rows).to_list(),
                color_name=embedding.color_name or "",
                axis_names=(names[0], names[other]),
                same_scale=not alone,
            ),
            f"Scatter plot of {names[other]} against {names[0]}",
            inches=4.6,
        )
        for other in range(1, min(len(names), 3))
    ]


def _strongest_weights(embedding: Embedding) -> list[tuple[str, Any]]:
    """Return the loadings, or else the correlations, of the inputs that matter most."""
    weights = embedding.correlations if embedding.loadings is None else embedding.loadings
    weights = weights[:, :_MOST_DIMENSIONS]
    strongest = np.argsort(-np.square(weights).sum(axis=1), kind="stable")[:_MOST_COLUMNS]
    order = sorted(strongest, key=lambda row: -abs(weights[row, 0]))
    return [(embedding.features[row], weights[row].tolist()) for row in order]
