"""Mixtures of models, weighted by evidence or by stacking."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import logsumexp
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils import Tags, get_tags

from occamkit._checks import check_choice, check_fitted, forget_fit
from occamkit._dispatch import predict_dist
from occamkit._scoring import Classifier, Regressor
from occamkit._types import Array, Seed
from occamkit.distributions import Categorical, Mixture
from occamkit.errors import InputError, InputTypeError
from occamkit.selection._criteria import log_evidence, log_prior, model_probabilities
from occamkit.selection._data import as_table, check_outcomes
from occamkit.selection._held_out import held_out_log_densities, make_folds
from occamkit.selection._models import Models, check_task, has_distribution, named_models
from occamkit.selection._stacking import stacking_weights


class _Averaging(BaseEstimator):
    def __init__(
        self,
        estimators: Models,
        *,
        weighting: str = "stacking",
        prior: ArrayLike | None = None,
        cv: Any = 5,
        random_state: Seed = 0,
    ) -> None:
        self.estimators = estimators
        self.weighting = weighting
        self.prior = prior
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit a copy of each model, and weigh them. Rows of one group are held out together."""
        forget_fit(self)
        check_choice("weighting", self.weighting, ("stacking", "evidence"))
        if self.weighting == "stacking" and self.prior is not None:
            raise InputError("Stacking takes no prior. Remove it, or set weighting='evidence'.")
        named, classify = named_models(self.estimators), is_classifier(self)
        check_task(named, classify=classify)
        X = as_table(X)
        outcomes = check_outcomes(self, X, y, classify=classify)
        fitted = {name: clone(model).fit(X, outcomes) for name, model in named.items()}
        for name, model in fitted.items():
            if not has_distribution(model):
                raise InputTypeError(f"{name!r} has no predict_dist or predict_proba. Remove it.")

        if self.weighting == "evidence":
            logs = _log_evidences(fitted)
            self.weights_ = model_probabilities(logs, self.prior)
            self.log_evidence_ = float(logsumexp(logs + log_prior(self.prior, len(logs))))
        else:
            folds = make_folds(self.cv, X, outcomes, groups, self.random_state, classify=classify)
            columns = [held_out_log_densities(m, X, outcomes, folds) for m in named.values()]
            self.weights_ = _stack(np.column_stack(columns))
        self.names_, self.estimators_ = list(fitted), list(fitted.values())
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self.estimators_[0], name):
                setattr(self, name, getattr(self.estimators_[0], name))
        if classify:
            self.classes_ = np.unique(outcomes)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Tags are read before `fit`, which is the place to refuse unusable estimators.
        with suppress(AttributeError, TypeError, ValueError):
            inputs = [get_tags(m).input_tags for m in named_models(self.estimators).values()]
            tags.input_tags.sparse = all(member.sparse for member in inputs)
            tags.input_tags.allow_nan = all(member.allow_nan for member in inputs)
        return tags

    def _predictions(self, X: Any) -> list[Any]:
        check_fitted(self)
        return [predict_dist(model, X) for model in self.estimators_]


class AveragingRegressor(Regressor, _Averaging):
    """A weighted mixture of regressors' predictive distributions.

    Parameters
    ----------
    estimators : the models, as a dict by name, (name, model) pairs, or a list. They may be
        pipelines.
    weighting : "stacking" maximises the mixture's cross-validated log score. "evidence" uses the
        posterior model probabilities, which needs no folds, but an evidence from every model.
    prior : for "evidence", each model's prior weight. None gives equal weights.
    cv : for "stacking", a number of shuffled folds, a scikit-learn splitter or a list of splits.
    random_state : seeds the folds, but not the models.

    Attributes
    ----------
    names_, estimators_, weights_ : the models fitted to all rows, and their weights (k,).
    log_evidence_ : that of the mixture, for "evidence" only.

    >>> import numpy as np
    >>> from sklearn.pipeline import make_pipeline
    >>> from occamkit.basis import Polynomial
    >>> from occamkit.linear import BayesianLinearRegression
    >>> from occamkit.selection import AveragingRegressor
    >>> X = np.linspace(-2, 2, 30)[:, None]
    >>> y = X[:, 0] ** 2 + np.random.default_rng(0).normal(0, 0.1, 30)
    >>> models = {d: make_pipeline(Polynomial(d), BayesianLinearRegression()) for d in (1, 2)}
    >>> print(AveragingRegressor(models).fit(X, y).weights_.round(1))
    [0. 1.]
    """

    def predict_dist(self, X: Any) -> Mixture:
        """Return the mixture. Its variance includes the disagreement between the models."""
        return Mixture(self._predictions(X), self.weights_)

    def predict(self, X: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Return the mixture's mean, and on request its standard deviation."""
        mixture = self.predict_dist(X)
        return (mixture.mean(), mixture.std()) if return_std else mixture.mean()


class AveragingClassifier(Classifier, _Averaging):
    """A weighted average of classifiers' probabilities.

    It has the attributes of `AveragingRegressor`, and the sorted labels `classes_`.

    Parameters
    ----------
    estimators : the models, as a dict by name, (name, model) pairs, or a list. They may be
        pipelines.
    weighting : "stacking" maximises the mixture's cross-validated log score. "evidence" uses the
        posterior model probabilities, which needs no folds, but an evidence from every model.
    prior : for "evidence", each model's prior weight. None gives equal weights.
    cv : for "stacking", a number of shuffled folds, a scikit-learn splitter or a list of splits.
    random_state : seeds the folds, but not the models.

    >>> from occamkit.linear import BayesianLogisticRegression, LogisticRegression
    >>> from occamkit.selection import AveragingClassifier
    >>> X, y = [[x] for x in range(20)], [0] * 9 + [1, 0] + [1] * 9
    >>> model = AveragingClassifier([LogisticRegression(), BayesianLogisticRegression()], cv=2)
    >>> print(model.fit(X, y).predict([[1], [18]]))
    [0 1]
    """

    def predict_dist(self, X: Any) -> Categorical:
        """Return the distribution over `classes_` at each row."""
        parts = self._predictions(X)
        probs = np.zeros((len(parts[0]), len(self.classes_)))
        layout = Categorical(np.full(len(self.classes_), 1 / len(self.classes_)), self.classes_)
        for weight, part in zip(self.weights_, parts, strict=True):
            # A model may order its classes differently, or have dropped one of zero weight.
            probs[:, layout.class_indices(part.classes)] += weight * part.probs
        return Categorical(probs, self.classes_)

    def predict_proba(self, X: Any) -> Array:
        """Return the probabilities (n, k) of `classes_`."""
        return self.predict_dist(X).probs

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's most probable class."""
        return self.predict_dist(X).mode()


def _log_evidences(fitted: dict[str, Any]) -> Array:
    logs = {name: log_evidence(model) for name, model in fitted.items()}
    for name, value in logs.items():
        if value is None:
            raise InputError(
                f"{name!r} has no evidence (log_evidence_). Remove it, or set weighting='stacking'."
            )
    return np.array(list(logs.values()), dtype=np.float64)


def _stack(log_densities: Array) -> Array:
    # A hit on a point mass outweighs any density, and a row that no model allows favours none.
    hits = np.isposinf(log_densities)
    logs = np.where(hits.any(axis=1, keepdims=True), np.where(hits, 0.0, -np.inf), log_densities)
    logs[np.isneginf(logs).all(axis=1)] = 0.0
    return stacking_weights(logs)
