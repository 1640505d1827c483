"""A decision rule around any probabilistic classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags

from occamkit._arrays import as_input_errors, is_dask, unmasked
from occamkit._checks import check_fitted
from occamkit._dispatch import predict_dist
from occamkit._types import Array
from occamkit.decision._loss_matrix import Costs
from occamkit.decision._names import check_categorical
from occamkit.decision._priors import Priors, adjust_priors, class_priors
from occamkit.decision._rules import decide, mean_cost
from occamkit.distributions import Categorical
from occamkit.errors import InputError, InputTypeError
from occamkit.linear import BayesianLogisticRegression


class DecisionClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """A classifier whose `predict` gives the decision of least expected cost.

    Only the probabilities are learned, so `set_params` can change the rule without a new fit.

    Parameters
    ----------
    estimator : a classifier with `predict_proba`; by default `BayesianLogisticRegression()`.
    costs : {true class: {decision: cost}}, or a `LossMatrix`. By default every mistake costs 1.
    refer_cost : the cost of passing a row to an expert. A row is decided as "refer" if no other
        decision is expected to cost less.
    refer_threshold : in place of `refer_cost`, refer where no class is more probable than this.
    priors : {class: share} where the rule is used, if the shares differ from those in training.
    training_priors : the shares that the estimator's probabilities reflect; by default those of
        `y`. Give them if it weights classes, resamples rows, or was fitted elsewhere.

    Attributes
    ----------
    estimator_, classes_ : the fitted copy of the estimator, and its classes.
    class_prior_ : (k,) each class's share of the training rows.

    >>> from occamkit.decision import DecisionClassifier
    >>> X, y = [[x] for x in range(12)], ["ok"] * 5 + ["bad", "ok"] + ["bad"] * 5
    >>> model = DecisionClassifier(refer_cost=0.4).fit(X, y)
    >>> model.predict([[0], [5.5], [11]]).tolist()
    ['ok', 'refer', 'bad']
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        costs: Costs | None = None,
        refer_cost: float | None = None,
        refer_threshold: float | None = None,
        priors: Priors | None = None,
        training_priors: Priors | None = None,
    ) -> None:
        self.estimator = estimator
        self.costs = costs
        self.refer_cost = refer_cost
        self.refer_threshold = refer_threshold
        self.priors = priors
        self.training_priors = training_priors

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit a copy of the estimator, and check the rule against its classes."""
        given: list[Any] = [X, y, sample_weight]
        X, y, sample_weight = [part if is_dask(part) else unmasked(part) for part in given]
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        with as_input_errors():
            estimator = clone(self._template())
            if not hasattr(estimator, "predict_proba"):
                raise InputTypeError(
                    f"{type(estimator).__name__} has no predict_proba method. Decisions need a "
                    "classifier that gives probabilities."
                )
            estimator.fit(X, y, **weights)
        classes = np.asarray(estimator.classes_)
        shares = class_priors(np.asarray(y).ravel(), sample_weight)
        class_prior = np.array([shares.get(name, 0.0) for name in classes.tolist()])
        no_rows = Categorical(np.empty((0, len(classes))), classes)
        self._decide(self._adjust(no_rows, estimator, class_prior))
        self.estimator_, self.classes_, self.class_prior_ = estimator, classes, class_prior
        return self

    def predict_dist(self, X: Any) -> Categorical:
        """Return the distribution of the label at each row, under `priors` if given."""
        check_fitted(self)
        with as_input_errors():
            dist = check_categorical(predict_dist(self.estimator_, unmasked(X)))
        return self._adjust(dist, self.estimator_, self.class_prior_)

    def predict_proba(self, X: Any) -> Array:
        """Return the probability (n, k) of each class, under `priors` if given."""
        return self.predict_dist(X).probs

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's decision, which need not be the likeliest class, or a class at all."""
        return self._decide(self.predict_dist(X))

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return minus the mean cost on these rows, so that a search minimises cost."""
        if self.refer_threshold is not None:
            raise InputError(
                "With refer_threshold, a referral has no cost, so there is no mean cost to "
                "score. Use refer_cost instead, or call mean_cost on the predictions."
            )
        return -mean_cost(
            self.predict(X), y, self.costs, refer_cost=self.refer_cost, sample_weight=sample_weight
        )

    @property
    def n_features_in_(self) -> int:
        """The number of input columns that the estimator saw."""
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """The names of the input columns, if the estimator saw any."""
        return self.estimator_.feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self._template()).input_tags
        return tags

    def _template(self) -> Any:
        return BayesianLogisticRegression() if self.estimator is None else self.estimator

    def _decide(self, dist: Categorical) -> NDArray[Any]:
        return decide(
            dist, self.costs, refer_cost=self.refer_cost, refer_threshold=self.refer_threshold
        )

    def _adjust(self, dist: Categorical, estimator: Any, class_prior: Array) -> Categorical:
        if self.priors is None:
            return dist
        training_priors = self.training_priors
        if training_priors is None:
            _check_shares_are_learned(estimator)
            training_priors = dict(zip(dist.classes.tolist(), class_prior.tolist(), strict=True))
        return adjust_priors(dist, self.priors, training_priors=training_priors)


def _check_shares_are_learned(estimator: Any) -> None:
    """Refuse the usual settings under which probabilities do not reflect the shares in y."""
    for name, value in estimator.get_params().items():
        if value is not None and name.split("__")[-1] in ("class_weight", "class_prior", "priors"):
            raise InputError(
                f"The estimator sets {name}, so its probabilities do not reflect the class "
                "frequencies in y. Give training_priors; for class_weight='balanced' they are "
                "equal."
            )
