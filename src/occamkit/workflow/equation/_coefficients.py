"""A fitted linear or logistic model's coefficients and their intervals, as plain values."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, stats
from sklearn.base import clone

from occamkit._types import Array, Indices, Mask
from occamkit.errors import ConvergenceWarning, OccamWarning
from occamkit.linear import BayesianLinearRegression, BayesianLogisticRegression, LeastSquares
from occamkit.linear._scaling import reciprocal
from occamkit.workflow._notes import Note
from occamkit.workflow._training_data import TrainingData
from occamkit.workflow.candidates._recipes import fit_flat_logistic
from occamkit.workflow.equation._fixed_encoder import FixedEncoder
from occamkit.workflow.equation._terms import Term, list_terms

# What rounding all coefficients may add up to, in log odds or in spreads of the target.
_ROUNDING = 1e-3
# A direction is not in the data if their extent along it is below this share of the greatest.
_FLATTEST = 1e-7
_MOST_REFITS = 30
_SEPARATED = Note(
    "separated",
    "some inputs part the classes perfectly, so with a flat prior their odds ratios have no "
    "finite value, and the sizes shown mean nothing. Use",
    "warning",
    option=("models", "logistic"),
)


class _Estimates(NamedTuple):
    """means, variances : (outputs, terms). A variance is NaN if the rows do not fix the term."""

    means: Array
    variances: Array
    df: float = math.inf


def notes_on_separation(model: Any, data: TrainingData) -> list[Note]:
    is_flat = data.target.classes is not None and not isinstance(model, BayesianLogisticRegression)
    return [_SEPARATED] if is_flat and _is_separated(data) else []


def read_equation(model: Any, data: TrainingData, positive: str | None) -> dict[str, Any]:
    """Return `describe()["equation"]` for a model of `data`.

    positive : of two classes, the one whose odds are wanted.
    """
    assert isinstance(data.encoder, FixedEncoder)
    terms, directions, inputs = list_terms(data.encoder)
    is_flat = not isinstance(model, BayesianLinearRegression | BayesianLogisticRegression)
    if isinstance(model, BayesianLinearRegression):
        found = _bayesian_line(model, directions, len(data.y))
    elif isinstance(model, BayesianLogisticRegression):
        found = _bayesian_odds(model, directions)
    else:
        found = _flat(model, directions, data)
    if data.groups is not None:
        found = _allowing_for_groups(found, model, directions, data, data.groups)

    classes, means = list[str | None](data.target.column.levels) or [None, None], found.means
    if positive is not None and positive == classes[0]:
        classes, means = classes[::-1], -means
    reaches = stats.t.ppf(0.975, found.df) * np.sqrt(found.variances.clip(0))
    allowed = _ROUNDING * (1.0 if classes[0] else float(data.y.std())) / len(terms)
    outputs = [
        {
            "class": name,
            "terms": [
                _entry(term, mean, reach, allowed, odds=name is not None)
                for term, mean, reach in zip(terms, *own, strict=True)
            ],
        }
        for name, *own in zip(classes[1:], means.tolist(), reaches.tolist(), strict=True)
    ]
    return {
        "target": data.target.column.name,
        "prior": "flat" if is_flat else "evidence",
        "groups": None if data.groups is None else int(data.groups.max()) + 1,
        "reference_class": classes[0],
        "inputs": inputs,
        "outputs": outputs,
    }


def _entry(term: Term, mean: float, reach: float, allowed: float, *, odds: bool) -> dict[str, Any]:
    digits = math.ceil(math.log10(max(abs(mean) * term.reach / (2 * allowed), 1))) + 1
    ends = [None, None] if math.isnan(reach) else [mean - reach, mean + reach]
    entry = {"input": term.input, "kind": term.kind, "level": term.level, "label": term.label}
    numbers = {"estimated": term.estimated, "coefficient": mean, "lower": ends[0], "upper": ends[1]}
    if odds:
        with np.errstate(over="ignore"):
            ratios = [None if end is None else float(np.exp(end)) for end in (mean, *ends)]
        names = ("odds_ratio", "odds_ratio_lower", "odds_ratio_upper")
        numbers |= dict(zip(names, ratios, strict=True))
    return {**entry, **numbers, "rounded": float(f"{mean:.{max(digits, 3)}g}")}


def _centred(directions: sparse.csr_array, center: Array) -> sparse.csr_array:
    """Return the directions for a model of X - center. Only the constant's changes."""
    constant = directions[:1].toarray() - np.append(center, 0)
    return sparse.csr_array(sparse.vstack([constant, directions[1:]]))


def _bayesian_line(
    model: BayesianLinearRegression, directions: sparse.csr_array, n_rows: int
) -> _Estimates:
    posterior = model.posterior_
    steps = _centred(directions, posterior.center)[:, :-1]
    means = steps @ posterior.coef
    steps = steps * reciprocal(posterior.input_scale)
    along = (steps @ posterior.directions) ** 2
    across = (steps**2).sum(axis=1) - along.sum(axis=1)
    # What is left where the data spans every direction is rounding, which the prior would magnify.
    across[across < 1e-12 * along.sum(axis=1)] = 0
    variances = along @ posterior.variances + posterior.prior_variance * across
    means[0] += posterior.level
    variances[0] += posterior.level_variance
    return _Estimates(
        means[None], variances[None], max(n_rows - 1 - model.effective_parameters_, 1)
    )


def _bayesian_odds(model: BayesianLogisticRegression, directions: sparse.csr_array) -> _Estimates:
    posterior = model.posterior_
    m, p = posterior.weights.shape
    steps = _centred(directions, posterior.center) * np.append(reciprocal(posterior.spread), 1)
    blocks = posterior.covariance.reshape(m, p, m, p)
    variances = [(steps * (steps @ blocks[k, :, k])).sum(axis=1) for k in range(m)]
    return _Estimates((steps @ posterior.weights.T).T, np.array(variances))


def _flat(model: Any, directions: sparse.csr_array, data: TrainingData) -> _Estimates:
    """Return Student's or Wald's estimates, from the information in the rows."""
    X = np.column_stack([data.design.plain, np.ones(len(data.y))])
    # A category's indicators are collinear by design, so work within the span of the rows.
    _, sizes, axes = np.linalg.svd(np.linalg.qr(X, mode="r"))
    spanned = sizes > _FLATTEST * sizes[0]
    whitener = axes[spanned].T / sizes[spanned]
    steps = directions @ whitener
    if isinstance(model, LeastSquares):
        variances, df = model.noise_variance_ * (steps**2).sum(axis=1)[None], model.residual_df_
    else:
        probs = model.predict_proba(data.design.plain)[:, 1:]
        variances, df = _wald_variances(X @ whitener, probs, steps), math.inf
    variances[:, _leave_the_span(directions, axes[~spanned])] = np.nan
    return _Estimates(_coefficients(model, directions), variances, df)


def _coefficients(model: Any, directions: sparse.csr_array) -> Array:
    weights = np.column_stack([np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_)])
    return (directions @ (weights if len(weights) == 1 else weights[1:] - weights[0]).T).T


def _allowing_for_groups(
    found: _Estimates, model: Any, directions: sparse.csr_array, data: TrainingData, groups: Indices
) -> _Estimates:
    """Raise each variance to that of the jackknife, which leaves out whole groups in turn."""
    blocks, whole, strays = groups % _MOST_REFITS, _coefficients(model, directions), []
    # Without one of the classes, or without any spread, there is no such equation.
    needed = len(data.target.column.levels) or 2
    for block in range(blocks.max() + 1):
        X, y = data.design.plain[blocks != block], data.y[blocks != block]
        if len(np.unique(y)) >= needed:
            with warnings.catch_warnings(action="ignore", category=OccamWarning):
                strays.append(_coefficients(clone(model).fit(X, y), directions) - whole)
    if len(strays) < 2:
        return found._replace(variances=np.full_like(found.variances, np.nan))
    df = len(strays) - 1
    variances = np.maximum(found.variances, df * np.mean(np.square(strays), axis=0))
    return _Estimates(found.means, variances, min(found.df, df))


def _leave_the_span(directions: sparse.csr_array, beyond: Array) -> Mask:
    outside = ((directions @ beyond.T) ** 2).sum(axis=1)
    return np.asarray(outside > 1e-10 * (directions**2).sum(axis=1))


def _wald_variances(design: Array, probs: Array, steps: Array) -> Array:
    """design : (n, r). probs : (n, m), of all classes but the first. steps : (terms, r)."""
    m, r = probs.shape[1], design.shape[1]
    information = np.block(
        [
            [design.T * (probs[:, j] * ((j == k) - probs[:, k])) @ design for k in range(m)]
            for j in range(m)
        ]
    )
    values, vectors = np.linalg.eigh(information)
    roots = (vectors / np.sqrt(values.clip(1e-15))).reshape(m, r, m * r)
    return ((steps @ roots) ** 2).sum(axis=2)


def _is_separated(data: TrainingData) -> bool:
    """Fit again to hear the solver's warning, which the trials silence."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        fit_flat_logistic(data.design.plain, data.y)
    return any(issubclass(one.category, ConvergenceWarning) for one in caught)
