"""TableModel behind scikit-learn's `fit(X, y)`."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from occamkit import _checks
from occamkit._arrays import as_checked_array, as_input_errors, as_label_array
from occamkit._classifier import ProbabilityClassifier
from occamkit._scoring import Regressor
from occamkit._types import Array, Seed
from occamkit.distributions import Categorical, Predictive
from occamkit.errors import InputError, TableError
from occamkit.tables import as_raw_table, read_column
from occamkit.tables._text import tidy
from occamkit.workflow._model import TableModel
from occamkit.workflow.encoding._encoder import n_rows_of


class _TableEstimator(BaseEstimator):
    def __init__(
        self,
        *,
        models: Any = None,
        effort: str = "normal",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.models = models
        self.effort = effort
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _training_inputs(self, X: Any) -> dict[str, pl.Series]:
        _checks.forget_fit(self)
        inputs = self._columns(X, reset=True)
        if n_rows_of(inputs) == 1:
            raise InputError("X has one sample, which is too few to fit and check a model.")
        self._input_names = tuple(inputs)
        return inputs

    def _new_inputs(self, X: Any) -> dict[str, pl.Series]:
        """Take the columns by position, as scikit-learn does once it has checked any names."""
        _checks.check_fitted(self)
        return dict(zip(self._input_names, self._columns(X, reset=False).values(), strict=True))

    def _columns(self, X: Any, *, reset: bool) -> dict[str, pl.Series]:
        if (isinstance(X, Mapping | pl.LazyFrame) and not issparse(X)) or hasattr(
            X, "column_names"
        ):
            X = as_raw_table(X).cells
        if hasattr(X, "columns"):
            table = X
        else:
            X = as_label_array(X) if isinstance(X, list | tuple) else X
            X = as_checked_array(X, "X", dtype=None)
            table = {f"x{i}": column for i, column in enumerate(X.T)}
        with as_input_errors():
            validate_data(self, X, reset=reset, skip_check_array=True)
        return as_raw_table(table).cells.to_dict()

    def _fit_model(
        self, task: str, inputs: dict[str, pl.Series], y: Any, name: Any, weights: ArrayLike | None
    ) -> TableModel:
        name = name if isinstance(name, str) and name else "target"
        while name in inputs:
            name += "_"
        model = TableModel(task=task, **self.get_params(deep=False))
        return model.fit({**inputs, name: y}, name, sample_weight=weights)


class TableRegressor(Regressor, _TableEstimator):
    """`TableModel` for a numeric target, with scikit-learn's `fit(X, y)`.

    X is any dataframe or array, and may hold text, categories, dates and missing cells.

    Parameters
    ----------
    models : name, estimator, or a list of them, optional
        The candidates to try and combine. By default, those that suit the table.
    effort : "quick", "normal" or "thorough"
        Trades speed against accuracy, mainly on large tables.
    random_state : int or numpy generator, optional
        Decides the folds and any sampling.
    n_jobs : int, optional
        The number of processes; -1 for one per core. By default it depends on the job's size.

    Attributes
    ----------
    model_ : TableModel
        The fitted model, with its held-out scores, notes and insights.

    Examples
    --------
    >>> from occamkit import TableRegressor
    >>> X = {"dose": [0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0]}
    >>> y = [5.4, 9.5, 15.3, 19.6, 25.2, 30.4, 34.5, 40.1]
    >>> model = TableRegressor(models="linear").fit(X, y)
    >>> model.predict({"dose": [2.2]}).round().tolist()
    [22.0]
    """

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit, stack and cross-validate. Only the ratios of `sample_weight` matter."""
        inputs, name = self._training_inputs(X), getattr(y, "name", None)
        y = _checks.check_target(self, y, n_rows_of(inputs), np.float64)
        self.model_ = self._fit_model("regression", inputs, y, name, sample_weight)
        return self

    def predict(self, X: Any) -> Array:
        """Return the mean of the target at each row."""
        inputs = self._new_inputs(X)
        return self.model_.predict(inputs)

    def predict_dist(self, X: Any) -> Predictive:
        """Return the distribution of the target at each row."""
        inputs = self._new_inputs(X)
        return self.model_.predict_dist(inputs)


class TableClassifier(ProbabilityClassifier, _TableEstimator):
    """`TableModel` for class labels, with scikit-learn's `fit(X, y)`.

    X is any dataframe or array, and may hold text, categories, dates and missing cells.

    Parameters
    ----------
    models : name, estimator, or a list of them, optional
        The candidates to try and combine. By default, those that suit the table.
    effort : "quick", "normal" or "thorough"
        Trades speed against accuracy, mainly on large tables.
    random_state : int or numpy generator, optional
        Decides the folds and any sampling.
    n_jobs : int, optional
        The number of processes; -1 for one per core. By default it depends on the job's size.

    Attributes
    ----------
    classes_ : array
        The sorted labels, in their own type.
    model_ : TableModel
        The fitted model, with its held-out scores, notes and insights.

    Examples
    --------
    >>> from occamkit import TableClassifier
    >>> X = {"heat": [20, 25, 30, 35, 40, 45, 50, 55, 60, 65, 70, 75]}
    >>> y = ["ok"] * 5 + ["cracked", "ok"] + ["cracked"] * 5
    >>> model = TableClassifier(models="logistic").fit(X, y)
    >>> model.predict({"heat": [22, 72]}).tolist()
    ['ok', 'cracked']
    """

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit, stack and cross-validate. Only the ratios of `sample_weight` matter."""
        inputs, name = self._training_inputs(X), getattr(y, "name", None)
        classes, codes = _checks.check_labels(self, y, n_rows_of(inputs))
        if len(classes) == 1:
            raise InputError(f"y has one class, {classes[0]}. Give rows of at least two.")
        labels = classes if _reads_back(classes[codes]) else _numbered(classes)
        self.model_ = self._fit_model("classification", inputs, labels[codes], name, sample_weight)
        self.classes_ = classes
        # The model has its own order: it sorts numerals by value.
        self._places = [labels.tolist().index(label) for label in self.model_.classes_.tolist()]
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return the probability (n, k) of each of `classes_`."""
        inputs = self._new_inputs(X)
        return self._in_order(self.model_.predict_proba(inputs))

    def predict_dist(self, X: Any) -> Categorical:
        """Return the distribution of the label at each row."""
        inputs = self._new_inputs(X)
        dist: Any = self.model_.predict_dist(inputs)
        return Categorical(self._in_order(dist.probs), self.classes_)

    def _in_order(self, probs: Array) -> Array:
        ordered = np.zeros((len(probs), len(self.classes_)))
        ordered[:, self._places] = probs
        return ordered


def _reads_back(labels: NDArray[Any]) -> bool:
    """Tell whether a table keeps these labels: it takes "NA" for missing, and "a" for "A"."""
    with suppress(TableError):
        column, cells = read_column(as_raw_table({"y": labels}), "y")
        return column.kind != "date" and cells.to_list() == labels.tolist()
    return False


def _numbered(classes: NDArray[Any]) -> NDArray[Any]:
    return tidy(pl.Series([f"class {i}: {label}" for i, label in enumerate(classes)])).to_numpy()
