"""Fitting several models to the same rows, and scoring each in every way that it allows."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone, is_classifier

from occamkit._arrays import as_array, as_input_errors, check_present
from occamkit._dispatch import predict_dist
from occamkit._types import Array, Indices, Seed
from occamkit.errors import InputError
from occamkit.selection._comparison import Comparison, ModelScore
from occamkit.selection._criteria import bic, log_evidence, log_prior, model_probabilities
from occamkit.selection._data import as_table, check_outcomes
from occamkit.selection._held_out import Folds, held_out_log_densities, make_folds, mean_and_error
from occamkit.selection._models import (
    Models,
    check_task,
    final_step,
    has_distribution,
    named_models,
)

Figures = dict[str, dict[str, Any]]


def compare(
    models: Models,
    X: Any,
    y: ArrayLike,
    *,
    cv: Any = 5,
    groups: ArrayLike | None = None,
    prior: ArrayLike | None = None,
    random_state: Seed = 0,
) -> Comparison:
    """Return a table of evidence, BIC and held-out log score. The models given are not changed.

    models : a dict by name, (name, model) pairs, or a list; all regressors or all classifiers.
    cv : a number of shuffled folds, a scikit-learn splitter, a list of (training, held-out) rows,
        or None to skip the held-out score. Every model gets the same folds.
    groups : (n,) rows with the same label are held out together, and count as one in the
        standard errors.
    prior : a weight for each model, for the posterior probabilities. None gives equal weights.
    random_state : seeds the folds, but not the models.

    >>> import numpy as np
    >>> from sklearn.pipeline import make_pipeline
    >>> from occamkit.basis import Polynomial
    >>> from occamkit.linear import BayesianLinearRegression
    >>> from occamkit.selection import compare
    >>> X = np.linspace(-2, 2, 30)[:, None]
    >>> y = X[:, 0] ** 2 + np.random.default_rng(0).normal(0, 0.1, 30)
    >>> models = {d: make_pipeline(Polynomial(d), BayesianLinearRegression()) for d in (1, 2)}
    >>> compare(models, X, y).best().name
    '2'
    """
    named = named_models(models)
    first = next(iter(named.values()))
    classify = is_classifier(first)
    check_task(named, classify=classify)
    X = as_table(X)
    outcomes = check_outcomes(first, X, y, classify=classify)
    priors = dict(zip(named, np.exp(log_prior(prior, len(named))), strict=True))
    clusters = _clusters(groups, len(outcomes))
    folds = (
        [] if cv is None else make_folds(cv, X, outcomes, groups, random_state, classify=classify)
    )

    evidences, densities, notes = {}, {}, []
    figures: Figures = defaultdict(dict)
    for name, model in named.items():
        fitted = clone(model).fit(X, outcomes)
        figures[name]["bic"] = criterion = bic(fitted)
        if criterion is not None and classify and _scores_inputs_too(fitted, X, outcomes):
            notes.append(_bic_note(name, fitted))
        if (evidence := log_evidence(fitted)) is not None:
            evidences[name] = evidence
        if folds and has_distribution(fitted):
            densities[name] = held_out_log_densities(model, X, outcomes, folds)
    if evidences:
        _add_evidence(figures, evidences, priors)
    if densities:
        _add_log_scores(figures, densities, clusters, folds)
    return Comparison(tuple(ModelScore(name, **figures[name]) for name in named), tuple(notes))


def _clusters(groups: ArrayLike | None, n_rows: int) -> Indices:
    """A row is its own cluster by default, so holding it out again does not shrink the error."""
    if groups is None:
        return np.arange(n_rows)
    with as_input_errors():
        labels = as_array(groups)
        if labels.shape != (n_rows,):
            raise InputError(f"groups has shape {labels.shape}, but needs ({n_rows},).")
        check_present(labels, "groups")
        return np.unique(labels, return_inverse=True)[1]


def _scores_inputs_too(fitted: Any, X: Any, y: NDArray[Any]) -> bool:
    """Tell whether a classifier's likelihood is other than that of the labels given the inputs."""
    if not has_distribution(fitted):
        return False
    conditional = predict_dist(fitted, X).logpdf(y).sum()
    return not np.isclose(final_step(fitted).log_likelihood_, conditional, rtol=1e-4, atol=1e-2)


def _bic_note(name: str, fitted: Any) -> str:
    if getattr(final_step(fitted), "class_weight", None) is not None:
        return (
            f"The BIC of {name} weights each row by its class_weight. Compare it only with models "
            "that have the same class weights."
        )
    return (
        f"The BIC of {name} is not based on p(y | X): a generative model's likelihood includes "
        "the density of X. Compare it only with other generative models of the same features."
    )


def _add_evidence(figures: Figures, evidences: dict[str, float], priors: dict[str, float]) -> None:
    probabilities = model_probabilities(list(evidences.values()), [priors[n] for n in evidences])
    best = max(evidences.values())
    for (name, value), probability in zip(evidences.items(), probabilities, strict=True):
        figures[name].update(
            log_evidence=value, log_bayes_factor=value - best, probability=float(probability)
        )


def _add_log_scores(
    figures: Figures, densities: dict[str, Array], clusters: Indices, folds: Folds
) -> None:
    scores = {name: mean_and_error(values, clusters, folds) for name, values in densities.items()}
    best = max(scores, key=lambda name: scores[name][0])
    for name, (score, error) in scores.items():
        figures[name].update(log_score=score, log_score_se=error)
        if np.isfinite(scores[best][0]):
            gap, gap_error = mean_and_error(densities[name] - densities[best], clusters, folds)
            figures[name].update(log_score_gap=gap, log_score_gap_se=gap_error)
