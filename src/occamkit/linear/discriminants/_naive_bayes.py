"""Naive Bayes for binary, categorical and continuous columns together."""

from collections.abc import Sequence
from functools import partial
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from occamkit._arrays import check_finite, is_dask
from occamkit._caller import warn
from occamkit._checks import check_labels, check_positive, check_sample_weight
from occamkit._types import Array, Mask
from occamkit.errors import DataWarning, InputError
from occamkit.linear.discriminants._category_counts import CategoryCounts, check_same_text_columns
from occamkit.linear.discriminants._category_densities import CategoryTable
from occamkit.linear.discriminants._class_densities import fit_diagonal_gaussians
from occamkit.linear.discriminants._generative import GenerativeClassifier, Priors
from occamkit.linear.discriminants._summary_classifier import counted_rows, summarize_chunks
from occamkit.linear.discriminants._text_columns import (
    Vocabularies,
    encode_dask_text,
    encode_text,
    text_mask,
)

# The continuous columns, then the categorical ones' scores from known and from unseen values.
_Scored: TypeAlias = tuple[Array, Array, Array]


class NaiveBayes(GenerativeClassifier):
    """Classify by Bayes' rule, treating the columns as independent within each class.

    A categorical column is modelled by smoothed counts, and any other by a Gaussian. A category
    that did not occur in training leaves the class probabilities alone, and lowers `score_samples`.

    Parameters
    ----------
    alpha : added to every count; 1 is Laplace smoothing.
    categorical : which numeric columns are categories; a text column always is. "auto" takes
        columns of zeros and ones, and columns of a few, repeated whole numbers. Or give "all",
        or a list of column positions or names.
    priors : the class probabilities, as a dict or in sorted order of the labels. None uses the
        classes' shares of the rows.

    Attributes
    ----------
    is_categorical_ : (d,) whether each column was counted, and not given a Gaussian.
    log_likelihood_, n_parameters_, n_samples_seen_ : for BIC. The likelihood is joint, log p(x, y).

    Examples
    --------
    >>> from occamkit.linear import NaiveBayes
    >>> X = [["steel", 1.2], ["steel", 1.9], ["brass", 2.1], ["brass", 3.3]]
    >>> model = NaiveBayes().fit(X, ["pass", "pass", "fail", "fail"])
    >>> model.predict([["steel", 1.5]]).tolist(), model.is_categorical_.tolist()
    (['pass'], [True, False])
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        categorical: str | Sequence[int | str] = "auto",
        priors: Priors = None,
    ) -> None:
        self.alpha = alpha
        self.categorical = categorical
        self.priors = priors

    def _check_arguments(self) -> None:
        check_positive(alpha=self.alpha)
        named = isinstance(self.categorical, str) and self.categorical in ("auto", "all")
        if not named and not np.ndim(np.array(self.categorical, dtype=object)) == 1:
            raise InputError(
                "categorical must be 'auto', 'all' or a list of column positions or names, "
                f"not {self.categorical!r}."
            )

    def _summarize(self, X: Any, y: Any, sample_weight: Any, *, reset: bool) -> CategoryCounts:
        names = list(getattr(X, "columns", getattr(self, "feature_names_in_", ())))
        on_dask = is_dask(X)
        X, vocabularies = encode_dask_text(X) if on_dask else encode_text(self, X, reset=reset)
        declared = _declared_columns(self.categorical, X.shape[-1], names)
        summarize = partial(CategoryCounts.from_data, vocabularies=vocabularies, declared=declared)
        if on_dask:
            return summarize_chunks(self, X, y, sample_weight, summarize, reset=reset)
        classes, codes = check_labels(self, y, len(X))
        weights = check_sample_weight(sample_weight, len(X))
        return summarize(*counted_rows(X, classes, codes, weights))

    def _fit_densities(self, summary: CategoryCounts, class_prior: Array) -> tuple[float, int]:
        counted = summary.declared | summary.is_text
        if isinstance(self.categorical, str):
            sizes = summary.numbers.sizes(len(counted))
            counted |= (sizes > 0) & (sizes <= max(2, summary.weights.sum() / 2))
        continuous = summary.moments.select(np.flatnonzero(~counted))
        self.gaussians_, log_likelihood = fit_diagonal_gaussians(continuous, None)
        tallies = (summary.numbers.of(counted), summary.texts)
        self.is_categorical_ = counted
        self.tables_ = tuple(
            CategoryTable.from_tally(tally, summary.weights, self.alpha) for tally in tallies
        )
        for tally, table in zip(tallies, self.tables_, strict=True):
            log_likelihood += float(np.sum(tally.counts.T * table.log_probs))
        k = int(np.count_nonzero(summary.weights))
        n_free = sum(len(tally.values) for tally in tallies) - int(counted.sum())
        return log_likelihood, k * n_free + self.gaussians_.n_parameters(k)

    def _check_new(self, X: ArrayLike) -> _Scored:
        self._check_ready()
        encoded, vocabularies = encode_text(self, X, reset=False)
        check_finite(encoded, "X")
        is_text = text_mask(vocabularies, encoded.shape[1])
        check_same_text_columns(self.summary_.is_text, is_text)
        continuous = encoded[:, ~self.is_categorical_] if self.is_categorical_.any() else encoded
        return continuous, *self._category_scores(encoded, vocabularies)

    def _category_scores(self, X: Array, vocabularies: Vocabularies) -> tuple[Array, Array]:
        numbers, texts = (table.scores(X, vocabularies) for table in self.tables_)
        if guessed := [j for j in numbers[2] if not self.summary_.declared[j]]:
            warn(
                f"Column {guessed[0]} of X was taken for categories, so values that it did not "
                "have in training are ignored. If it is a measurement, pass `categorical` a list "
                "of only those columns that are categories.",
                DataWarning,
            )
        return numbers[0] + texts[0], numbers[1] + texts[1]

    def _class_scores(self, X: _Scored) -> Array:
        return X[1] + self.gaussians_.class_scores(X[0])

    def _common_score(self, X: _Scored) -> Array:
        return X[2] + self.gaussians_.common_score(X[0])


def _declared_columns(categorical: str | Sequence[int | str], d: int, names: list[Any]) -> Mask:
    if isinstance(categorical, str):
        return np.full(d, categorical == "all")
    declared = np.zeros(d, dtype=bool)
    for column in categorical:
        if isinstance(column, str) and column in names:
            declared[names.index(column)] = True
        elif isinstance(column, Integral) and not isinstance(column, bool) and 0 <= int(column) < d:
            declared[int(column)] = True
        else:
            raise InputError(
                f"categorical lists {column!r}, which is not a column of X. "
                f"Give names, or positions from 0 to {d - 1}."
            )
    return declared
