"""TableModel: the model behind the command line."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import estimator_html_repr

from occamkit import _checks
from occamkit._types import Array, Seed
from occamkit.distributions import Categorical, Predictive
from occamkit.errors import InputError
from occamkit.tables import as_raw_table
from occamkit.workflow import suggest as suggesting
from occamkit.workflow._columns import check_limits, class_columns, number_columns
from occamkit.workflow._notes import Note
from occamkit.workflow._training_data import Names, as_names, read_groups, read_training_data
from occamkit.workflow.candidates._candidate import EFFORTS, Progress
from occamkit.workflow.decisions._costs import spelled_priors
from occamkit.workflow.decisions._rule import choose_rule
from occamkit.workflow.decisions._scores import rule_scores
from occamkit.workflow.insights import Insights
from occamkit.workflow.stacking._evaluation import HeldOut, evaluate
from occamkit.workflow.targets._target import TASKS
from occamkit.workflow.text._description import describe_model
from occamkit.workflow.text._notebook import summary_html
from occamkit.workflow.text._summary import summary_text


class TableModel(BaseEstimator):
    """Fits several models to a table, blends them by held-out score, and checks the blend.

    Parameters
    ----------
    task : "regression" or "classification", optional
        By default it follows from the target column.
    models : str or list of str, optional
        The candidates to try, by name. By default, those that suit the table. "linear" or
        "logistic" alone gives an equation, whose file holds no rows.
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
        None in an equation that was loaded from a file.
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
        keep: Names = None,
        costs: Any = None,
        refer_cost: float | None = None,
        positive: Any = None,
        compare: bool = False,
        progress: Progress | None = None,
        announce: Callable[[str], None] | None = None,
    ) -> Self:
        """Learn to predict the column `target` of any dataframe from its other columns.

        groups : rows of one group are held out together. One column is then never an input;
            several, whose combination is the group, stay inputs.
        time : a column by which later rows are held out and predicted from earlier ones.
        ignore : columns that are not inputs.
        keep : columns that are inputs, although they look like identifiers.
        costs, refer_cost : a rule to keep, as in `predict_table`.
        positive : of two classes, the one to detect. By default the dearer to miss, or the second.
        compare : beside an equation, fit the full model too, to show what the equation gives up.
        progress : called with the fits done, the fits in all, and a label.
        announce : called with the plan, in words, before the fits start.
        """
        # These load every family of models, which a prediction must not wait for.
        from occamkit.workflow._study import Study
        from occamkit.workflow.equation import insights_to_share, notes_to_share
        from occamkit.workflow.insights import explain

        _checks.check_choice("task", self.task, (None, *TASKS))
        _checks.check_choice("effort", self.effort, tuple(EFFORTS))
        if self.n_jobs not in (None, -1):
            _checks.check_count(n_jobs=self.n_jobs)
        if not isinstance(target, str | int):
            raise InputError("target must be the name of a column of the table, not its values.")
        rng = _checks.check_random_state(self.random_state)

        data = read_training_data(
            as_raw_table(table), target, self.task, groups, time, ignore, keep
        )
        del table  # If the caller has let go too, a large file's text is freed.
        rule = choose_rule(data.target, None, costs, refer_cost, positive)
        names, effort = as_names(self.models), EFFORTS[self.effort]
        callbacks = progress or (lambda *_: None), announce or (lambda _: None)
        found = Study(names, effort, self.n_jobs, rule, compare, *callbacks).run(data, rng)
        data, outcome = found.data, found.outcome
        insights, region = explain(data, outcome.checks, outcome.ensemble, rng), None
        if rule is None:
            keep_rows = any(candidate.keeps_rows for candidate in found.plan.candidates)
            region = suggesting.Region.learn(data, outcome.ensemble, rng, keep_rows=keep_rows)

        self.target_, self.encoder_, self.n_rows_ = data.target, data.encoder, len(data.y)
        self.ensemble_, self.baseline_, self.rule_ = outcome.ensemble, outcome.baseline, rule
        self.candidates_, self.region_ = outcome.candidates, region
        self.evaluation_: dict[str, Any] = outcome.evaluation
        self.plan_, self.check_ = found.plan.sentences(), found.plan.folds.method
        self.equation_, self.comparison_ = found.equation, found.comparison
        self.class_prior_ = np.bincount(data.y.astype(int)) / len(data.y) if rule else np.empty(0)
        self.held_out_, self.insights_, self._notes = outcome.held_out, insights, found.notes()
        self.saved_held_out_ = None if found.equation else outcome.held_out
        self.saved_insights_ = insights_to_share(insights) if found.equation else insights
        self.saved_notes_ = notes_to_share(self._notes) if found.equation else self._notes
        return self

    # `fit` sets these three in full. A model file skips cached properties, and holds their saved
    # versions, which for an equation say nothing of any one row.
    @cached_property
    def held_out_(self) -> HeldOut | None:
        return self.saved_held_out_

    @cached_property
    def insights_(self) -> Insights | None:
        return self.saved_insights_

    @cached_property
    def _notes(self) -> tuple[Note, ...]:
        return self.saved_notes_

    @property
    def notes_(self) -> tuple[str, ...]:
        return tuple(map(str, self._notes))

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
        dist = self.ensemble_.predict_dist(self.encoder_.encode(cells))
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
        then `p_above` and `p_below` if asked for, or `decision` if there is a rule, then `warning`.

        above, below : add the probability of a value strictly above, or below, this number.
        costs : a `LossMatrix`, a mapping {true class: {decision: cost}}, or a table of costs.
        refer_cost : decide "refer" where nothing else is expected to cost less.
            Each of these two replaces its part of a saved rule; infinity turns referral off.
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
        rule = choose_rule(self.target_, self.rule_, costs, refer_cost)
        cells = self._parse(table)
        dist = self.ensemble_.predict_dist(self.encoder_.encode(cells))
        warnings = self.encoder_.warnings(cells)
        if rule and isinstance(dist, Categorical):
            shares = None if priors is None else spelled_priors(self.target_, priors)
            columns = class_columns(dist.probs, rule, shares, self.class_prior_)
            return pl.DataFrame({**columns, "warning": warnings})
        return pl.DataFrame(number_columns(dist, level, above, below, warnings))

    def evaluate(
        self,
        table: Any,
        *,
        costs: Any = None,
        refer_cost: float | None = None,
        positive: Any = None,
        groups: Names = None,
    ) -> dict[str, Any]:
        """Score the model and the baseline on the rows of a table that have a target.

        costs, refer_cost, positive : each replaces that given to `fit`.
        groups : columns in which rows that go together agree. The scores' intervals allow for it.
        """
        raw = as_raw_table(table)
        cells = self._parse(raw)
        rule = choose_rule(self.target_, self.rule_, costs, refer_cost, positive)
        y = self.target_.values(raw)
        rows = np.flatnonzero(~np.isnan(y))
        if not len(rows):
            raise InputError(f"No row of {raw.source} has a {self.target_.column.name} to check.")
        units = read_groups(raw, groups, rows)
        design, y = self.encoder_.encode({k: v[rows] for k, v in cells.items()}), y[rows]
        dist = self.ensemble_.predict_dist(design)
        scores = evaluate([(dist, y)], [(self.baseline_.predict_dist(design), y)])
        if rule and isinstance(dist, Categorical):
            return scores | rule_scores(rule, dist.probs, y, units)
        return scores

    def suggest(
        self,
        *,
        maximize: bool = False,
        minimize: bool = False,
        above: float | None = None,
        below: float | None = None,
        count: int = 5,
        candidates: Any = None,
        fix: Any = None,
        repeats: bool = False,
        random_state: Seed = 0,
    ) -> pl.DataFrame:
        """Return the experiments to run next, as `occamkit.workflow.suggest.suggest` does."""
        goal: dict[str, Any] = {"maximize": maximize, "minimize": minimize}
        goal |= {"above": above, "below": below}
        rows = {"count": count, "candidates": candidates, "fix": fix, "repeats": repeats}
        return suggesting.suggest(self, **goal, **rows, random_state=random_state)

    def describe(self) -> dict[str, Any]:
        """Return what the model is and how good it is, as plain values."""
        _checks.check_fitted(self)
        return describe_model(self)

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
