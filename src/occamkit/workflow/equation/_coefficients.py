"""A fitted linear or logistic model's coefficients and their intervals, as plain values."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from occamkit._quiet import quiet
from occamkit._types import Array
from occamkit.inference._family_regression import LinearLatent, fit_linear_latent
from occamkit.linear import LeastSquares, LogisticRegression
from occamkit.linear.columns._span import Span
from occamkit.smoothing._known_errors import ROUNDS, fit_by_precision
from occamkit.workflow._notes import Note
from occamkit.workflow._training_data import TrainingData
from occamkit.workflow.candidates._candidate import fitting
from occamkit.workflow.ensemble._latent import outcomes_of
from occamkit.workflow.equation._family import describe_family
from occamkit.workflow.equation._fixed_encoder import FixedEncoder
from occamkit.workflow.equation._latent_intervals import (
    has_no_maximum,
    latent_coefficients,
    latent_intervals,
)
from occamkit.workflow.equation._missing import pooled, tables_without_gaps
from occamkit.workflow.equation._sharing import reveals_rows
from occamkit.workflow.equation._terms import Term, list_terms
from occamkit.workflow.equation._uncertainty import Intervals, intervals, is_separated
from occamkit.workflow.targets._number import NumberTarget

# What rounding all coefficients may add up to, in log odds or in spreads of the target.
_ROUNDING = 1e-3
_SEPARATED = Note(
    "separated",
    "some inputs separate the classes perfectly, so with a flat prior their odds ratios have no "
    "finite value, and the sizes shown mean nothing. Use",
    "warning",
    option=("models", "logistic"),
)
_UNBOUNDED = Note(
    "separated",
    "some inputs single out rows that all lie at one extreme, such as a level whose rows are all "
    "censored or all 0. With a flat prior their effects have no finite value, and the sizes shown "
    "mean nothing. Use",
    "warning",
    option=("models", "linear"),
)


def notes_on_separation(model: Any, data: TrainingData) -> list[Note]:
    if not _is_flat(model) or isinstance(model, LeastSquares):
        return []
    is_latent = isinstance(model, LinearLatent)
    note, diverges = (_UNBOUNDED, has_no_maximum) if is_latent else (_SEPARATED, is_separated)
    # The complete rows may be separated although the filled table is not.
    others = (diverges(_refitted(model, one), one) for one in tables_without_gaps(data)[1])
    return [note] if diverges(model, data) or any(others) else []


def read_equation(model: Any, data: TrainingData, positive: str | None) -> dict[str, Any]:
    """Return `describe()["equation"]` for a model of `data`.

    positive : of two classes, the one whose odds are wanted.
    """
    assert isinstance(data.encoder, FixedEncoder)
    terms, directions, inputs = list_terms(data.encoder)
    span, family = Span.of(data.design.plain), None
    classes = list[str | None](data.target.column.levels) or [None, None]
    if isinstance(model, LinearLatent):
        family, classes = describe_family(model.family, data), [None, None]
        means, ratio = latent_coefficients(model, directions)[0][None], family["ratio"]
    else:
        means, ratio = _coefficients(model, directions), "odds_ratio" if classes[0] else None
    lower, upper, is_mixed = _intervals(model, data, span, terms, directions)
    method, tables = tables_without_gaps(data)
    # A term for a missing cell goes with the fixed fill, and means nothing without it.
    is_redone = np.array([bool(method) and term.kind != "missing" for term in terms])
    is_centred = is_redone | is_mixed
    if method:
        each = [
            _intervals(_refitted(model, one), one, Span.of(one.design.plain), terms, directions)
            for one in tables
        ]
        ends = pooled(np.array([one.lower for one in each]), np.array([one.upper for one in each]))
        lower, upper, is_mixed = *np.where(is_redone, ends, (lower, upper)), each[0].is_mixed
    estimates = np.where(is_centred & ~np.isnan(lower), (lower + upper) / 2, means)
    # The evidence may have drawn a coefficient beyond its interval.
    lower, upper = np.minimum(lower, estimates), np.maximum(upper, estimates)
    found = np.stack([means, estimates, lower, upper], axis=2)

    if positive is not None and positive == classes[0]:
        classes, found = classes[::-1], -found[..., [0, 1, 3, 2]]
    allowed = _ROUNDING * (1.0 if ratio else float(data.y.std())) / len(terms)
    outputs: list[dict[str, Any]] = [
        {
            "class": name,
            "terms": [
                _entry(term, numbers, allowed, ratio, bool(method or is_mixed))
                for term, numbers in zip(terms, own, strict=True)
            ],
        }
        for name, own in zip(classes[1:], found.tolist(), strict=True)
    ]
    return {
        "target": data.target.column.name,
        "prior": "flat" if _is_flat(model) else "evidence",
        "is_mixed": is_mixed,
        "missing_cells": method,
        "groups": None if data.groups is None else int(data.groups.max()) + 1,
        "is_in_time": data.times is not None,
        "reveals_rows": reveals_rows(data, span),
        "is_bounded": isinstance(data.target, NumberTarget) and data.target.bounds is not None,
        "reference_class": classes[0],
        "family": family,
        "inputs": inputs,
        "outputs": outputs,
    }


def _is_flat(model: Any) -> bool:
    if isinstance(model, LinearLatent):
        return not model.prior_variance
    return isinstance(model, LeastSquares | LogisticRegression)


def _refitted(model: Any, data: TrainingData) -> Any:
    """Return the model for another table, if its intervals rest on its own fit."""
    X = data.design.plain
    if isinstance(model, LinearLatent) and _is_flat(model):
        return fit_linear_latent(model.family, X, outcomes_of(data.design, data.y), data.weights, 0)
    if isinstance(model, LogisticRegression):
        # The equation's own note says if the classes are separated.
        with quiet():
            return fitting(model)(X, data.y, data.weights)
    return model


def _intervals(
    model: Any, data: TrainingData, span: Span, terms: list[Term], directions: sparse.csr_array
) -> Intervals:
    if isinstance(model, LinearLatent):
        return latent_intervals(model, data, span, directions)
    if data.errors is not None:
        rows = data.design.plain, data.y, data.weights, data.errors
        data = replace(data, weights=fit_by_precision(fitting(model), *rows, ROUNDS).weights)
    return intervals(data, span, terms, directions, model if _is_flat(model) else None)


def _entry(
    term: Term, found: list[float], allowed: float, ratio: str | None, has_estimate: bool
) -> dict[str, Any]:
    (mean, estimate), ends = found[:2], [None if math.isnan(end) else end for end in found[2:]]
    digits = math.ceil(math.log10(max(abs(mean) * term.reach / (2 * allowed), 1))) + 1
    entry = {"input": term.input, "kind": term.kind, "level": term.level, "label": term.label}
    numbers = {"estimated": term.estimated, "coefficient": mean, "lower": ends[0], "upper": ends[1]}
    if has_estimate:
        numbers["estimate"] = estimate
    if ratio:
        with np.errstate(over="ignore"):
            ratios = [None if end is None else float(np.exp(end)) for end in (estimate, *ends)]
        names = (ratio, f"{ratio}_lower", f"{ratio}_upper")
        numbers |= dict(zip(names, ratios, strict=True))
    return {**entry, **numbers, "rounded": float(f"{mean:.{max(digits, 3)}g}")}


def _coefficients(model: Any, directions: sparse.csr_array) -> Array:
    weights = np.column_stack([np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_)])
    return (directions @ (weights if len(weights) == 1 else weights[1:] - weights[0]).T).T
