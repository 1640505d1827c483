"""TableModel: the model behind the command line."""

from collections.abc import Callable, Collection, Mapping, Sequence
from copy import deepcopy
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import estimator_html_repr

from occamkit import _checks
from occamkit._caller import spell_option, warn
from occamkit._files import PathLike
from occamkit._types import Array, Progress, Seed
from occamkit.distributions import Categorical, Predictive
from occamkit.errors import DataWarning, InputError
from occamkit.tables import Column, RawTable, as_raw_table
from occamkit.tables._raw import release_freed_cells
from occamkit.tables._text import listed
from occamkit.workflow import space
from occamkit.workflow import suggest as suggesting
from occamkit.workflow._notes import Note
from occamkit.workflow._training_data import (
    Names,
    TrainingData,
    find_targets,
    read_each_target,
    read_groups,
)
from occamkit.workflow.decisions._costs import with_priors
from occamkit.workflow.decisions._rule import Rule, choose_rule
from occamkit.workflow.decisions._scores import rule_scores
from occamkit.workflow.encoding._encoder import Design
from occamkit.workflow.encoding._images import ImageReader
from occamkit.workflow.ensemble._routes import RoutedStack
from occamkit.workflow.ensemble._stack import Stack, StackMixture
from occamkit.workflow.insights import Insights
from occamkit.workflow.space._failure import failure_words, without_failures
from occamkit.workflow.space._results import Results
from occamkit.workflow.space._unfinished import Unfinished, adds_chance_of_failure, skips_failures
from occamkit.workflow.stacking._scores import Batch, HeldOut, evaluate, evaluate_by_route
from occamkit.workflow.targets._amounts import read_weights
from occamkit.workflow.targets._number import with_more
from occamkit.workflow.targets._options import TargetOptions
from occamkit.workflow.targets._several import deal_out, each_target, find_target, join_columns
from occamkit.workflow.text._description import describe_model
from occamkit.workflow.text._notebook import summary_html
from occamkit.workflow.text._summary import plans_in_words, summary_text

if TYPE_CHECKING:
    from occamkit.workflow.explain._shapley import Explainer
    from occamkit.workflow.stacking._plan import Plan


class _Job(NamedTuple):
    """One target's fit, ready to run. `full` is the one with which an equation is compared."""

    data: TrainingData
    plan: "Plan"
    rule: Rule | None
    rng: np.random.Generator
    full: "_Job | None" = None

    def in_words(self) -> str:
        if self.full is None:
            return self.plan.in_words()
        return (
            f"{' '.join(self.plan.sentences())} The full model is then fitted for comparison "
            f"(--no-compare skips this): {self.full.in_words()}"
        )


def _has_classes(model: "TableModel", _: RawTable) -> bool:
    return model.target_.classes is not None


def _is_measured(model: "TableModel", raw: RawTable) -> bool:
    """Say whether some row of the table has the model's target."""
    if find_target(model.target_.column.name, raw.cells.columns) is None:
        return False
    return not np.isnan(model.target_.values(model.encoder_.measured(raw))).all()


class TableModel(BaseEstimator):
    """Predicts a column of a table from its other columns, with calibrated uncertainty.

    It fits several candidate models, combines them with the weights that predict held-out rows
    best, and cross-validates the result. Text, dates and missing cells need no preparation.

    With several targets, `predict`, `predict_dist`, `predict_proba` and `evaluate` return a dict
    by name. Any argument about a target, such as `task`, `positive` or `above`, may then be a dict
    by name too. `for_target` returns one target's own model, which has the attributes below.

    Parameters
    ----------
    task : "regression", "classification", "count", "proportion" or "ordinal", optional
        The kind of target. By default it is inferred from the column and the arguments of `fit`.
    models : name, estimator, or a list of them, optional
        The candidates to try, such as ["linear", "gp"]. By default, those that suit the table.
        A scikit-learn estimator is calibrated, stacked and cross-validated like the others.
        "linear" or "logistic" alone gives an equation.
    backbone : name on Hugging Face, or folder, optional
        The pretrained network for a column of images. By default "facebook/dinov2-small".
    effort : "quick", "normal" or "thorough"
        Trades speed against accuracy, mainly on large tables.
    random_state : int or numpy generator, optional
        Decides the folds and any sampling. The same table and seed give the same model.
    n_jobs : int, optional
        The number of processes that fit the candidates; -1 for one per core. By default it depends
        on the size of the job, or on joblib's `parallel_config`, which can name a Dask cluster.

    Attributes
    ----------
    targets_ : tuple of str
        The names of the columns that it predicts.
    by_target_ : dict of TableModel
        Each target's own model, if there are several; else None.
    task_ : str
        The kind of target.
    classes_, class_prior_ : array
        The classes and their frequencies in training; for classes and grades only.
    evaluation_ : dict
        Cross-validated scores, with the keys that `evaluate` returns. For a table with groups or
        dates, `describe()["checks"]` also has the scores for new groups and later dates.
    candidates_ : tuple of CandidateResult
        Each candidate's name, weight and held-out log score.
    held_out_ : HeldOut
        The held-out predictions. None in an equation that was loaded from a file.
    insights_ : Insights
        The inputs' importances and effects, and the rows that look wrong.
    plan_ : tuple of str
        What was fitted, and how often.
    notes_ : tuple of str
        What was assumed or left out, and any warnings about the table.

    Examples
    --------
    >>> from occamkit import TableModel
    >>> plants = {
    ...     "water": [1, 2, 3, 4, 5, 6, 1, 2, 3, 4, 5, 6],
    ...     "soil": ["clay"] * 6 + ["sand"] * 6,
    ...     "height": [17.5, 18.4, 21.6, 22.5, 25.3, 26.7, 11.6, 14.7, 15.5, 18.4, 19.3, 22.5],
    ... }
    >>> model = TableModel(models="linear").fit(plants, target="height")
    >>> new = model.predict_table({"water": [3.5], "soil": ["clay"]})
    >>> new.columns
    ['predicted', 'std', 'lower', 'upper', 'warning']
    >>> round(new["predicted"][0])
    22
    """

    by_target_: "dict[str, TableModel] | None" = None
    count_column_: Column | None = None
    unfinished_: Unfinished | None = None
    results_: Results | None = None
    runs_: "suggesting.Runs | None" = None
    background_: tuple[Array, Array, Array] | None = None

    def __init__(
        self,
        *,
        task: str | Mapping[str, str] | None = None,
        models: Any = None,
        backbone: PathLike | None = None,
        effort: str = "normal",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.task = task
        self.models = models
        self.backbone = backbone
        self.effort = effort
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        table: Any,
        target: str | Sequence[str],
        groups: Names = None,
        *,
        time: str | None = None,
        ignore: Names = None,
        keep: Names = None,
        event: str | None = None,
        detection_limit: float | None = None,
        exposure: str | None = None,
        trials: str | None = None,
        order: Sequence[Any] | None = None,
        weights: str | None = None,
        errors: str | None = None,
        bounds: tuple[float | None, float | None] | None = None,
        failed: Any = None,
        costs: Any = None,
        refer_cost: float | None = None,
        positive: Any = None,
        sample_weight: ArrayLike | None = None,
        compare: bool = False,
        progress: Progress | None = None,
        announce: Callable[[str], None] | None = None,
    ) -> Self:
        """Learn to predict the column `target` from the table's other columns.

        table : a dataframe of any library, or a dict of columns.
        target : the name of the column, or a list of names. No target is an input to another.
        groups : columns that identify related rows, such as a subject. Each group gets a random
            effect, and the model is also tested on new groups. A single column is not used as an
            ordinary input; several define the groups together, and remain inputs. By default, a
            column that looks like repeated specimens.
        time : the column of dates or numbers to forecast along. The model is also tested on later
            rows. By default, a column of dates.
        ignore : columns not to use as inputs.
        keep : columns to use as inputs even though they look like identifiers.
        event : for lifetimes, a column that is 1 where the event was seen, and 0 where the unit
            was still running. Target cells such as <0.5 and >8064 are censored without it.
        detection_limit : target cells such as ND, and smaller numbers, mean a value below this.
        exposure : for counts, the column of the time or amount in which each count arose.
        trials : for counts of successes, the column with the number of trials.
        order : the target's grades, from lowest to highest.
        weights : the column that says how many observations each row stands for.
        errors : the column of each measurement's known standard deviation. Target cells such as
            18.6 ± 0.3 need none. A new row without an error gets the true value's distribution.
        bounds : the target's least and greatest possible values, such as (0, 100) or (0, None).
        failed : the word, or words, that stand in the target's cell if a run failed. Predictions
            then add `p_failed`. In a column of numbers, "failed" is recognised by default.
        costs, refer_cost : a decision rule to save in the model; see `predict_table`.
        positive : of two classes, the one that counts as positive. By default the one that costs
            more to miss, or else the second.
        sample_weight : how much each row counts in the fits and the stack; only the ratios matter.
            Cross-validation counts every row once, and leaves out those of weight 0.
        compare : for an equation, also fit the full model and compare their accuracy.
        progress : called with the number of fits done, the number in all, and a label.
        announce : called with a description of the planned work, before the fits start.
        """
        # This loads every family of models, which a prediction must not wait for.
        from occamkit.workflow.candidates._candidate import EFFORTS

        _checks.check_choice("effort", self.effort, tuple(EFFORTS))
        if self.n_jobs not in (None, -1):
            _checks.check_count(n_jobs=self.n_jobs)
        rng = _checks.check_random_state(self.random_state)
        progress, announce = progress or (lambda *_: None), announce or (lambda _: None)
        raw = as_raw_table(table)
        names = find_targets(raw, target)

        # Each target may have its own value of these.
        kind: dict[str, Any] = {"event": event, "detection_limit": detection_limit, "order": order}
        kind |= {"exposure": exposure, "trials": trials}
        kind |= {"weights": weights, "errors": errors, "bounds": bounds}
        # Subfolders are classes, even if they are named 0 to 99.
        task = self.task or ("classification" if raw.is_folder and order is None else None)
        described = deal_out({"task": task, **kind}, names)
        ruled = deal_out({"costs": costs, "refer_cost": refer_cost, "positive": positive}, names)
        options = {name: TargetOptions(**own) for name, own in described.items()}
        words = failure_words(raw, {name: x.implied_task() for name, x in options.items()}, failed)
        raw, has_failed = without_failures(raw, names, words)
        images = ImageReader(self.backbone, progress)
        read = read_each_target(raw, options, groups, time, ignore, keep, sample_weight, images)

        # All are planned first, so that a mistake in the last does not wait for the others' fits.
        rngs = [rng, *(deepcopy(rng) for _ in names[1:])]
        jobs = {
            name: self._plan(data, choose_rule(data.target, None, **ruled[name]), own, compare)
            for (name, data), own in zip(read.items(), rngs, strict=True)
        }
        keep_rows = not any(job.plan.is_equation for job in jobs.values())
        read = {name: job.data for name, job in jobs.items()}
        unfinished, read = Unfinished.learn(raw, read, has_failed, words, keep_rows=keep_rows)
        jobs = {name: job._replace(data=read[name]) for name, job in jobs.items()}
        del table, raw  # If the caller has let go too, a large file's text is freed.
        release_freed_cells()
        announce(plans_in_words({name: job.in_words() for name, job in jobs.items()}))
        _checks.forget_fit(self)
        is_campaign = keep_rows and not any(data.encoder.images for data in read.values())
        self.unfinished_, self.results_ = unfinished, Results.learn(read) if is_campaign else None
        if len(jobs) == 1:
            return self._learn(jobs[names[0]], progress)
        models = {}
        for place, (name, job) in enumerate(jobs.items()):
            model = type(self)(**self.get_params(deep=False) | {"task": options[name].task})
            models[name] = model._learn(job, partial(_advance, progress, place, len(jobs)))
        self.by_target_ = models
        self.evaluation_: dict[str, Any] = {name: one.evaluation_ for name, one in models.items()}
        return self

    def _plan(
        self, data: TrainingData, rule: Rule | None, rng: np.random.Generator, compare: bool
    ) -> "_Job":
        from occamkit.workflow import equation
        from occamkit.workflow.candidates._candidate import EFFORTS
        from occamkit.workflow.stacking._plan import Plan

        # With its own generator, the full model is the one that this seed gives by itself.
        full_rng, effort = deepcopy(rng), EFFORTS[self.effort]
        plan = Plan.make(data, _as_list(self.models), effort, self.n_jobs, rng)
        if not plan.is_equation:
            return _Job(data, plan, rule, rng)
        full = None
        if compare:
            full = _Job(data, Plan.make(data, (), effort, self.n_jobs, full_rng), rule, full_rng)
        return _Job(equation.with_fixed_fills(data), plan, rule, rng, full)

    def _learn(self, job: "_Job", progress: Progress) -> Self:
        from occamkit.workflow import equation
        from occamkit.workflow._fit import fit_table
        from occamkit.workflow.explain._background import sample_background

        data, plan, rule, rng, full = job
        result = fit_table(data, plan, rule, rng, progress)

        self.target_, self.encoder_, self.n_rows_ = data.target, result.encoder, data.n_rows
        self.count_column_ = data.count_column
        self.ensemble_: Stack | StackMixture | RoutedStack = result.predictor
        self.baseline_, self.rule_, self.candidates_ = result.baseline, rule, result.candidates
        self.evaluation_ = result.evaluation
        self.plan_, self.check_ = plan.sentences(), result.method
        self.class_prior_ = np.empty(0)
        if rule:
            totals = np.bincount(data.y.astype(int), data.weights, data.target.n_classes)
            self.class_prior_ = totals / totals.sum()
        self.held_out_, self.insights_, self._notes = result.held_out, result.insights, result.notes
        self.saved_held_out_: HeldOut | None = result.held_out
        self.saved_insights_, self.saved_notes_ = result.insights, result.notes
        self.region_ = self.equation_ = self.comparison_ = None
        if not data.encoder.images:
            usual, keep_rows = result.predictor.parts()[0][1], not plan.is_equation
            self.region_ = space.Region.learn(data, rng, keep_rows=keep_rows)
            self.runs_ = suggesting.Runs.learn(data, usual) if keep_rows and not rule else None
        self.background_ = None if plan.is_equation else sample_background(data)
        if plan.is_equation:
            line = result.stack.members[0].model
            self.equation_ = equation.read_equation(line, data, rule.positive if rule else None)
            self._notes += tuple(equation.notes_on_separation(line, data))
            equation.forget_sums(result.stack)
            self.ensemble_ = equation.with_round_ranges(result.stack)
            self.saved_held_out_, self.saved_notes_ = None, equation.notes_to_share(self._notes)
            self.saved_insights_ = equation.insights_to_share(result.insights)
        if full:
            other = fit_table(full.data, full.plan, rule, full.rng, progress)
            self.comparison_ = equation.compare_fits(result, other)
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

    @cached_property
    def explainer_(self) -> "Explainer":
        from occamkit.workflow.explain._shapley import Explainer

        return Explainer(self)

    @property
    def targets_(self) -> tuple[str, ...]:
        _checks.check_fitted(self)
        return tuple(self.by_target_ or [self.target_.column.name])

    def for_target(self, name: str | None = None) -> "TableModel":
        """Return the model of this target alone. A model of one target needs no name."""
        names = self.targets_
        if name is None and len(names) > 1:
            raise InputError(
                f"This takes one target, and the model has {listed(names)}. "
                f"Choose with {spell_option('target', names[0])}."
            )
        if (found := names[0] if name is None else find_target(name, names)) is None:
            raise InputError(f"The model has no target {name!r}. Choose from {listed(names)}.")
        return self.by_target_[found] if self.by_target_ else self

    @property
    def notes_(self) -> tuple[str, ...]:
        if self.by_target_:
            return tuple(dict.fromkeys(n for one in self.by_target_.values() for n in one.notes_))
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

    @each_target()
    def predict_dist(self, table: Any) -> Predictive:
        """Return each row's predictive distribution, with methods such as `interval` and `cdf`.

        It warns if an input is outside its training range; `predict_table` says in which rows.

        table : the new rows. Inputs are found by name, and other columns are ignored.
        """
        cells, design = self._read(table)
        if outside := self.encoder_.outside(cells):
            warn(f"In some rows, {outside}.", DataWarning)
        return self._predict(design)

    @each_target()
    def predict(self, table: Any) -> NDArray[Any]:
        """Return the predicted mean, or the most probable class, for each row of `table`."""
        dist = self._predict(self._read(table)[1])
        return self.target_.point(dist)

    @each_target(among=_has_classes)
    def predict_proba(self, table: Any) -> Array:
        """Return the probabilities (rows, classes), in the order of `classes_`."""
        dist = self._predict(self._read(table)[1])
        if not isinstance(dist, Categorical):
            raise InputError("This model predicts a number, not a class. Use predict_dist.")
        return dist.probs

    @adds_chance_of_failure
    @each_target(join_columns)
    def predict_table(
        self,
        table: Any,
        level: float = 0.95,
        *,
        above: Any = None,
        below: Any = None,
        costs: Any = None,
        refer_cost: float | None = None,
        priors: Mapping[Any, float] | None = None,
    ) -> pl.DataFrame:
        """Return the columns that `occamkit predict` adds to a table.

        They are `predicted`, then `std`, `lower` and `upper` or one `p_<class>` for each class,
        then `p_above` and `p_below` if asked for, or `decision` if there is a rule, then `warning`.
        A count or a censored number also gets `median`, and a grade that and its interval.
        With several targets, all but `warning` begin with a target's name, as in `yield_lower`.

        table : the new rows. Inputs are found by name, and other columns are ignored.
        level : the probability that the interval from `lower` to `upper` should cover.
        above, below : add the probability of a value strictly above, or below, this number
            or grade.
        costs : a `LossMatrix`, a mapping {true class: {decision: cost}}, or a table of costs.
        refer_cost : decide "refer" where nothing else is expected to cost less.
            Each of these two replaces its part of a saved rule; infinity turns referral off.
        priors : each class's frequency where the model is used, if that differs from training.
        """
        if not 0 < level < 1:
            raise InputError(f"level must be between 0 and 1, such as 0.95, not {level!r}.")
        if self.target_.classes is None and any(x is not None for x in (costs, refer_cost, priors)):
            raise InputError(
                f"Costs and priors apply to classes, but {self.target_.column.name} is a number. "
                "Leave them out, or fit with --task classification."
            )
        rule = choose_rule(self.target_, self.rule_, costs, refer_cost)
        cells, design = self._read(raw := as_raw_table(table))
        dist, decisions = self.ensemble_.predict_dist(design), {}
        if rule and isinstance(dist, Categorical):
            if priors is not None:
                dist = with_priors(dist, self.target_, priors, self.class_prior_)
            if rule.has_costs:
                decisions["decision"] = rule.decide(dist.probs).tolist()
        doubts = with_more(self.encoder_.warnings(cells), self.target_.row_warnings(raw))
        columns = self.target_.columns(dist, doubts, level, above, below)
        return pl.DataFrame(columns | decisions).select(pl.exclude("warning"), "warning")

    @each_target(join_columns)
    def explain(self, table: Any, *, progress: Progress | None = None) -> pl.DataFrame:
        """Return the columns that `occamkit explain` adds to a table.

        They are `predicted`, `baseline`, and each input's Shapley value as `effect_<input>`. The
        baseline and the effects add up to `predicted`; for classes and grades, to its
        `probability`. With several targets, each column begins with a target's name.

        table : the rows to explain.
        progress : called with the number of rows done, the number in all, and the target.
        """
        design = self._read(table)[1]
        return self.explainer_.table(design, progress)

    @skips_failures
    @each_target(among=_is_measured)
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

        The keys are `rows` and `log_score`, with `rmse`, `crps` and `coverage` for a number, or
        `accuracy` and `brier` for classes. Those of the baseline begin with `baseline_`.

        table : rows that the model was not fitted on. If they have the column that `fit` was given
            as `weights` or `errors`, the scores allow for it.
        costs, refer_cost, positive : each replaces the one given to `fit`.
        groups : columns that identify related rows. The scores' intervals allow for them.
        """
        _checks.check_fitted(self)
        raw = self.encoder_.measured(as_raw_table(table))
        cells = self._parse(raw)
        rule = choose_rule(self.target_, self.rule_, costs, refer_cost, positive)
        y = self.target_.values(raw)
        counts = None
        if self.count_column_ and find_target(self.count_column_.name, raw.cells.columns):
            counts = read_weights(raw, self.count_column_, y)
        rows = np.flatnonzero(~np.isnan(y) & (True if counts is None else counts > 0))
        counts = None if counts is None else counts[rows]
        if not len(rows):
            raise InputError(
                f"No row of {raw.source} has a {self.target_.column.name} to compare the "
                "predictions with."
            )
        units = read_groups(raw, groups, rows)
        design, y = self.encoder_.encode({k: v[rows] for k, v in cells.items()}), y[rows]
        design = self.target_.describe_rows(design, raw, rows)
        dist = self.ensemble_.predict_dist(design)
        guesses = self.baseline_.predict_dist(design), self.baseline_.expected(design)
        batch = Batch(y, dist, *guesses, counts)
        scores: dict[str, Any] = evaluate(self.target_, [batch], units)
        if isinstance(self.ensemble_, RoutedStack):
            scores["checks"] = evaluate_by_route(self.target_, self.ensemble_, design, batch, units)
        if rule and isinstance(dist, Categorical):
            return scores | rule_scores(rule, dist.probs, y, units, counts)
        return scores

    def suggest(
        self,
        *,
        goals: Any = None,
        target: str | None = None,
        maximize: bool = False,
        minimize: bool = False,
        above: float | None = None,
        below: float | None = None,
        explore: bool = False,
        count: int = 5,
        candidates: Any = None,
        factors: Any = None,
        constraints: Any = None,
        fix: Any = None,
        same: Any = None,
        repeats: bool = False,
        random_state: Seed = 0,
    ) -> pl.DataFrame:
        """Return the experiments to run next, as `occamkit.workflow.suggest.suggest` does."""
        goal: dict[str, Any] = {"goals": goals, "target": target, "explore": explore}
        goal |= {"maximize": maximize, "minimize": minimize, "above": above, "below": below}
        rows = {"count": count, "candidates": candidates, "repeats": repeats}
        rows |= {"factors": factors, "constraints": constraints, "fix": fix, "same": same}
        return suggesting.suggest(self, **goal, **rows, random_state=random_state)

    def describe(self) -> dict[str, Any]:
        """Return the inputs, scores, candidates and notes as a dict that JSON can hold."""
        _checks.check_fitted(self)
        if self.by_target_ is None:
            return describe_model(self)
        each = {name: one.describe() for name, one in self.by_target_.items()}
        return {
            "target": list(each),
            "beats_guessing": all(one["beats_guessing"] for one in each.values()),
            "contains_training_rows": any(one["contains_training_rows"] for one in each.values()),
            "targets": each,
        }

    def summary(self) -> str:
        """Return the text that `occamkit fit` prints: scores, important inputs and notes."""
        return summary_text(self.describe())

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """Show a fitted model's summary in a notebook."""
        text = self.summary() if hasattr(self, "evaluation_") else repr(self)
        return {"text/plain": text, "text/html": self._repr_html_()}

    def _repr_html_(self) -> str:
        fitted = hasattr(self, "evaluation_")
        return summary_html(self.describe()) if fitted else estimator_html_repr(self)

    def _predict(self, design: Design) -> Predictive:
        return self.target_.labelled(self.ensemble_.predict_dist(design))

    def _read(self, table: Any) -> tuple[dict[str, pl.Series], Design]:
        """Return the inputs' cells of new rows, and their design."""
        cells = self._parse(raw := as_raw_table(table))
        return cells, self.target_.describe_rows(self.encoder_.encode(cells), raw, None)

    def _parse(self, table: Any) -> dict[str, pl.Series]:
        _checks.check_fitted(self)
        raw = as_raw_table(table)
        cells = self.encoder_.parse(raw)
        if not raw.cells.height:
            raise InputError(f"There are no rows in {raw.source}.")
        return cells


def _advance(progress: Progress, place: int, count: int, done: int, total: int, label: str) -> None:
    """Report a target's progress as a part of all, as if each took as many fits."""
    progress(place * total + done, count * total, label)


def _as_list(models: Any) -> list[Any]:
    # A fitted forest is a collection too, of its trees.
    if isinstance(models, Collection) and not (isinstance(models, str) or hasattr(models, "fit")):
        return list(models)
    return [] if models is None else [models]
