"""TableModel: the model behind the command line."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import estimator_html_repr

from occamkit import _checks
from occamkit._types import Array, Seed
from occamkit.decision import adjust_priors, decide
from occamkit.distributions import Categorical, Predictive
from occamkit.errors import InputError
from occamkit.tables import as_raw_table
from occamkit.workflow._candidate import EFFORTS
from occamkit.workflow._candidates import plan_candidates
from occamkit.workflow._columns import check_limits, number_columns
from occamkit.workflow._decisions import spelled_costs, spelled_priors
from occamkit.workflow._evaluation import evaluate
from occamkit.workflow._fitting import fit_and_check
from occamkit.workflow._folds import plan_folds
from occamkit.workflow._notebook import summary_html
from occamkit.workflow._plan import Plan
from occamkit.workflow._summary import beats_guessing, summary_text
from occamkit.workflow._target import TASKS
from occamkit.workflow._training_data import Names, as_names, read_training_data
from occamkit.workflow._trials import Progress
from occamkit.workflow.insights import Insights, explain


class TableModel(BaseEstimator):
    """Fits several models to a table, blends them by held-out score, and checks the blend.

    Parameters
    ----------
    task : "regression" or "classification", optional
        By default it follows from the target column.
    models : str or list of str, optional
        The candidates to try, by name. By default, those that suit the table.
    effort : "quick", "normal" or "thorough"
    random_state : int or numpy generator, optional
    n_jobs : int, optional
        How many processes fit the candidates; -1 for one a core. By default the size of the job
        decides, or joblib's `parallel_config`, which can name a Dask cluster.

    Attributes
    ----------
    task_ : str
    classes_, class_prior_ : array
        The classes and their shares in training; for classification only.
    evaluation_ : dict
        Held-out scores, with the keys that `evaluate` returns.
    candidates_ : tuple of CandidateResult
    held_out_ : HeldOut
    insights_ : Insights
        Which inputs matter, what they do, and which rows look wrong.
    plan_ : tuple of str
        What was fitted, and how often.
    notes_ : tuple of str
        What was assumed, left out or worth a look.
    """

    def __init__(
        self,
        *,
        task: str | None = None,
        models: Names = None,
        effort: str = "normal",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.task = task
        self.models = models
        self.effort = effort
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        table: Any,
        target: str,
        groups: Names = None,
        *,
        time: str | None = None,
        ignore: Names = None,
        progress: Progress | None = None,
        announce: Callable[[str], None] | None = None,
    ) -> Self:
        """Learn to predict the column `target` of any dataframe from its other columns.

        groups : rows of one group are held out together. One column is then never an input;
            several, whose combination is the group, stay inputs.
        time : a column by which later rows are held out and predicted from earlier ones.
        ignore : columns that are not inputs.
        progress : called with the fits done, the fits in all, and a label.
        announce : called with the plan, in words, before the fits start.
        """
        _checks.check_choice("task", self.task, (None, *TASKS))
        _checks.check_choice("effort", self.effort, tuple(EFFORTS))
        if self.n_jobs not in (None, -1):
            _checks.check_count(n_jobs=self.n_jobs)
        if not isinstance(target, str | int):
            raise InputError("target must be the name of a column of the table, not its values.")
        rng, effort = _checks.check_random_state(self.random_state), EFFORTS[self.effort]
        names = as_names(self.models)

        data = read_training_data(as_raw_table(table), target, self.task, groups, time, ignore)
        del table  # If the caller has let go too, a large file's text is freed.
        folds = plan_folds(data, effort.held_out_rows, rng)
        candidates = plan_candidates(data, effort, names, seed=int(rng.integers(2**31)))
        plan = Plan.make(candidates, folds, data.design.plain.shape[1], self.n_jobs)
        if announce is not None:
            announce(" ".join([*plan.sentences(), plan.forecast()]))
        outcome = fit_and_check(
            data, plan, rng, progress or (lambda *_: None), with_baseline=not names
        )
        self.insights_: Insights | None = explain(data, outcome.checks, outcome.ensemble, rng)
        self.plan_ = plan.sentences()

        n_rows = len(data.y)
        for result in outcome.candidates:
            if result.weight >= 0.01 and result.rows < n_rows:
                data.notes.append(
                    f"To bound time and memory, {result.name} learned from {result.rows:,} rows "
                    "drawn at random."
                )
        self.target_, self.encoder_, self.n_rows_ = data.target, data.encoder, n_rows
        self.ensemble_, self.baseline_ = outcome.ensemble, outcome.baseline
        self.candidates_, self.evaluation_ = outcome.candidates, outcome.evaluation
        self.held_out_, self.check_, self.notes_ = outcome.held_out, folds.method, tuple(data.notes)
        self.class_prior_ = np.empty(0)
        if data.target.classes is not None:
            self.class_prior_ = np.bincount(data.y.astype(int)) / n_rows
        return self

    @property
    def task_(self) -> str:
        _checks.check_fitted(self)
        return self.target_.task

    @property
    def classes_(self) -> NDArray[Any]:
        _checks.check_fitted(self)
        if self.target_.classes is None:
            raise AttributeError("A regression model has no classes_.")
        return self.target_.classes

    def predict_dist(self, table: Any) -> Predictive:
        """Return each row's distribution of the target. Columns are found by name."""
        cells = self._parse(table)
        dist = self.ensemble_.predict_dist(self.encoder_.encode_new(cells))
        return Categorical(dist.probs, self.classes_) if isinstance(dist, Categorical) else dist

    def predict(self, table: Any) -> NDArray[Any]:
        """Return each row's mean, or its most probable class."""
        dist = self.predict_dist(table)
        return dist.mode() if isinstance(dist, Categorical) else dist.mean()

    def predict_proba(self, table: Any) -> Array:
        """Return each row's probability of each of `classes_`."""
        dist = self.predict_dist(table)
        if not isinstance(dist, Categorical):
            raise InputError("This model predicts a number, not a class. Use predict_dist.")
        return dist.probs

    def predict_table(
        self,
        table: Any,
        level: float = 0.95,
        *,
        above: float | None = None,
        below: float | None = None,
        costs: Any = None,
        refer_cost: float | None = None,
        priors: Mapping[Any, float] | None = None,
    ) -> pl.DataFrame:
        """Return the columns that `occamkit predict` adds to a table.

        They are `predicted`, then `std`, `lower` and `upper` or one `p_<class>` for each class,
        then `p_above`, `p_below` and `decision` where asked for, then `warning`.

        above, below : add the probability of a value strictly above, or below, this number.
        costs : a `LossMatrix`, a mapping {true class: {decision: cost}}, or a table of costs.
        refer_cost : decide "refer" where nothing else is expected to cost less.
        priors : each class's share where the model is used, if that differs from training.
        """
        if not 0 < level < 1:
            raise InputError(f"level must be between 0 and 1, such as 0.95, not {level!r}.")
        if self.task_ == "regression" and any(x is not None for x in (costs, refer_cost, priors)):
            raise InputError(
                f"Costs and priors apply to classes, but {self.target_.column.name} is a number. "
                "Leave them out, or fit with --task classification."
            )
        check_limits(self.target_, above=above, below=below)
        cells = self._parse(table)
        dist = self.ensemble_.predict_dist(self.encoder_.encode_new(cells))
        if isinstance(dist, Categorical):
            columns = self._class_columns(dist.probs, costs, refer_cost, priors)
        else:
            columns = number_columns(dist, level, above, below)
        return pl.DataFrame({**columns, "warning": self.encoder_.warnings(cells)})

    def _class_columns(
        self, probs: Array, costs: Any, refer_cost: float | None, priors: Mapping[Any, float] | None
    ) -> dict[str, Any]:
        labels = self.target_.column.levels
        dist = Categorical(probs, np.array(labels, dtype=object))
        if priors is not None:
            training = dict(zip(labels, self.class_prior_, strict=True))
            dist = adjust_priors(
                dist, spelled_priors(self.target_, priors), training_priors=training
            )
        columns: dict[str, Any] = {"predicted": dist.mode().tolist()}
        columns |= {f"p_{label}": p for label, p in zip(labels, dist.probs.T, strict=True)}
        if costs is not None or refer_cost is not None:
            loss = None if costs is None else spelled_costs(self.target_, costs)
            columns["decision"] = decide(dist, loss, refer_cost=refer_cost).tolist()
        return columns

    def evaluate(self, table: Any) -> dict[str, float]:
        """Score the model and the baseline on the rows of a table that have a target."""
        raw = as_raw_table(table)
        cells = self._parse(raw)
        y = self.target_.values(raw)
        rows = np.flatnonzero(~np.isnan(y))
        if not len(rows):
            raise InputError(f"No row of {raw.source} has a {self.target_.column.name} to check.")
        design, y = self.encoder_.encode_new({k: v[rows] for k, v in cells.items()}), y[rows]
        return evaluate(*([(e.predict_dist(design), y)] for e in (self.ensemble_, self.baseline_)))

    def describe(self) -> dict[str, Any]:
        """Return what the model is and how good it is, as plain values."""
        _checks.check_fitted(self)
        column = self.target_.column
        return {
            "task": self.task_,
            "target": column.name,
            "unit": column.unit,
            "classes": list(column.levels) or None,
            "rows": self.n_rows_,
            "inputs": [
                {
                    "name": feature.column.name,
                    "kind": feature.column.kind,
                    "values": feature.reading(),
                    "missing": feature.n_missing,
                }
                for feature in self.encoder_.features
            ],
            "check": self.check_,
            "evaluation": dict(self.evaluation_),
            "beats_guessing": beats_guessing(self.evaluation_),
            "candidates": [asdict(result) for result in self.candidates_],
            "importance": [asdict(one) for one in self.insights_.importances]
            if self.insights_
            else [],
            "plan": list(self.plan_),
            "notes": list(self.notes_),
            "contains_training_rows": any(member.keeps_rows for member in self.ensemble_.members),
        }

    def summary(self) -> str:
        """Return a short account of the model in plain words."""
        return summary_text(self.describe())

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """Show a fitted model's summary in a notebook."""
        text = self.summary() if hasattr(self, "evaluation_") else repr(self)
        return {"text/plain": text, "text/html": self._repr_html_()}

    def _repr_html_(self) -> str:
        fitted = hasattr(self, "evaluation_")
        return summary_html(self.describe()) if fitted else estimator_html_repr(self)

    def _parse(self, table: Any) -> dict[str, pl.Series]:
        _checks.check_fitted(self)
        raw = as_raw_table(table)
        cells = self.encoder_.parse(raw)
        if not raw.cells.height:
            raise InputError(f"There are no rows in {raw.source}.")
        return cells
