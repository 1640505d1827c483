"""Estimates and intervals of a number's coefficients among grouped rows, as `compare` has them."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from occamkit._types import Array, Indices
from occamkit.linear.columns._span import Span
from occamkit.linear.mixed._model import MixedModel, has_scatter
from occamkit.linear.mixed._treatment_model import fit_treatments
from occamkit.workflow._training_data import TrainingData
from occamkit.workflow.encoding._features import CategoryFeature
from occamkit.workflow.equation._terms import Term


def suits_mixed_model(data: TrainingData, design: Array) -> bool:
    """The mixed model knows neither classes nor weights, and needs rows to spare."""
    if data.groups is None or data.target.classes is not None or data.weights is not None:
        return False
    return has_scatter(design, data.y - data.y.mean(), [data.groups])


def mixed_intervals(
    data: TrainingData, terms: Sequence[Term], directions: sparse.csr_array
) -> tuple[Array, Array]:
    """Return each term's estimate, and half the width of its 95% interval."""
    assert data.groups is not None
    scale, named = data.y.std(), _named_groups(data)
    y, spans = (data.y - data.y.mean()) / scale, data.encoder.spans()
    features = {feature.column.name: feature for feature in data.encoder.features}
    fits: dict[tuple[str, ...], tuple[Array, Span, MixedModel]] = {}
    estimates, reaches = np.zeros((2, len(terms)))
    for name in dict.fromkeys(term.input for term in terms):
        # A column that names groups is random, except in the fit for its own terms or the constant.
        random = tuple(other for other in named if name not in (None, other))
        if random not in fits:
            fixed = np.ones(data.encoder.width, dtype=bool)
            for other in set(random) & set(spans):
                fixed[spans[other]] = False
            span = Span.of(data.design.plain[:, fixed])
            outer = [named[other] for other in list(named)[:-1] if other in random]
            fits[random] = fixed, span, MixedModel(span.design(), y, [*outer, data.groups])
        fixed, span, model = fits[random]
        # An input with levels is a treatment, and may need variances of its own.
        if name and (type(features[name]) is CategoryFeature or data.cells[name].n_unique() == 2):
            levels = np.unique(features[name].values(data.cells[name]), return_inverse=True)[1]
            model = fit_treatments(model, levels.ravel()).model
        own = np.flatnonzero([term.input == name for term in terms])
        steps = span.steps(directions[own][:, np.append(fixed, True)])[0]
        # No row has a term whose step is 0, and the caller gives it its prior's width.
        own, found = own[steps.any(axis=1)], model.contrasts(steps[steps.any(axis=1)])
        estimates[own], reaches[own] = found.estimates, found.interval(0.95)[1] - found.estimates
    return scale * estimates + data.y.mean() * directions[:, [-1]].toarray()[:, 0], scale * reaches


def _named_groups(data: TrainingData) -> dict[str, Indices]:
    columns = (one for dependence in data.dependences for one in dependence.labels)
    return {
        column.name: cells.rank("dense").fill_null(0).to_numpy().astype(np.intp)
        for column, cells in columns
    }
