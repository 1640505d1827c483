"""The comparison: read the trial, fit a mixed model, and state the differences."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np

from occamkit._caller import spell_option
from occamkit._linalg import column_mean_and_spread
from occamkit._numerals import count
from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.linear.mixed._model import MixedModel, has_scatter
from occamkit.linear.mixed._treatment_model import (
    MOST_SEPARATE_VARIANCES,
    TreatmentModel,
    fit_treatments,
)
from occamkit.tables import as_raw_table
from occamkit.tables._text import listed, quoted
from occamkit.workflow._notes import Note
from occamkit.workflow._training_data import Names
from occamkit.workflow.compare._results import (
    Difference,
    GroupEffect,
    TreatmentComparison,
    TreatmentMean,
)
from occamkit.workflow.compare._trial import Trial, read_trial


def compare_treatments(
    table: Any,
    target: str,
    by: str,
    *,
    groups: Names = None,
    reference: object = None,
    ignore: Names = None,
    level: float = 0.95,
) -> TreatmentComparison:
    """Estimate how much each treatment's mean differs from a reference's, with an interval.

    It fits a linear mixed model, so the intervals allow for pairs, blocks and clusters.

    table : a dataframe of any library, or a dict of columns. Columns that are not named below are
        adjusted for as covariates, unless they look like identifiers or groups.
    target : the column of measured values.
    by : the column that says which treatment each row got.
    groups : columns that identify pairs, blocks or clusters, outermost first.
        `["block", "plot"]` is a random effect for each block, and one for each plot within it.
    reference : the value of `by` to compare with. By default one named like a control, or else the
        first in order.
    ignore : columns not to adjust for, such as any that the treatment could have changed.
    level : the confidence level of the intervals.

    >>> from occamkit import compare_treatments
    >>> trial = {
    ...     "patient": [1, 2, 3, 4, 5] * 2,
    ...     "drug": ["placebo"] * 5 + ["active"] * 5,
    ...     "sleep": [6.1, 7.4, 5.2, 6.8, 7.9, 7.0, 8.6, 5.9, 8.2, 8.7],
    ... }
    >>> found = compare_treatments(trial, "sleep", by="drug", groups="patient")
    >>> gain = found.differences[0]
    >>> print(f"{gain.level}: {gain.estimate:.2f} ({gain.lower:.2f} to {gain.upper:.2f})")
    active: 1.00 (0.64 to 1.36)
    """
    if not (isinstance(level, Real) and 0 < level < 1):
        raise InputError(f"level must be between 0 and 1, such as 0.95, not {level!r}.")
    trial = read_trial(as_raw_table(table), target, by, groups, ignore, reference)
    (center,), (scale,) = column_mean_and_spread(trial.y[:, None])
    y = (trial.y - center) / (scale or 1)
    _check_scatter(trial, y)
    plain = MixedModel(trial.design, y, [one.codes for one in trial.groups])
    fit = fit_treatments(plain, trial.treatments)

    levels = trial.levels
    each = np.eye(len(levels), trial.design.shape[1])
    means, changes = fit.model.contrasts(each), fit.model.contrasts(each[1:] - each[0])
    _check_replication(trial, fit, changes.standard_errors)
    amounts = scale * np.array(
        [changes.estimates, *changes.interval(level), changes.standard_errors]
    )
    differences = np.vstack([amounts, changes.df, changes.p_values()]).T.tolist()
    averages = (center + scale * np.array([means.estimates, *means.interval(level)])).T.tolist()
    counts = np.bincount(trial.treatments).tolist()
    noise, *variances = (
        None if v is None else float(v * scale * scale) for v in fit.model.by_layer()
    )
    notes = (*trial.notes, *_notes_on_fit(trial, fit))
    return TreatmentComparison(
        target=trial.target.name,
        unit=trial.target.unit,
        by=trial.by,
        level=float(level),
        differences=tuple(
            Difference(name, levels[0], *own)
            for name, own in zip(levels[1:], differences, strict=True)
        ),
        means=tuple(
            TreatmentMean(name, rows, *own)
            for name, rows, own in zip(levels, counts, averages, strict=True)
        ),
        # A varying effect is one more layer, within those that have a name.
        groups=tuple(
            GroupEffect(one.name, one.size, variance)
            for one, variance in zip(trial.groups, variances[::-1], strict=False)
        ),
        noise_variance=noise,
        varying_effect=fit.varying_effect,
        covariates=trial.covariates,
        notes=tuple(map(str, notes)),
        warnings=tuple(str(note) for note in notes if note.severity == "warning"),
        observed=trial.y,
        treatments=trial.treatments,
    )


def _check_scatter(trial: Trial, y: Array) -> None:
    n, p = trial.design.shape
    if n <= p:
        raise InputError(
            f"{count(n, 'row')} are too few for {count(len(trial.levels), 'treatment')} and the "
            f"covariates {listed(trial.covariates)}. Leave some out with {spell_option('ignore')}."
        )
    if not has_scatter(trial.design, y, [one.codes for one in trial.groups]):
        causes = [trial.by, *trial.covariates, *(one.name for one in trial.groups)]
        raise InputError(
            f"{quoted(trial.target.name)} has no scatter from which to estimate an interval: it "
            f"follows exactly from {listed(dict.fromkeys(causes))}. Give each measurement once, "
            f"as it was made, and name in {spell_option('ignore')} any column computed from it."
        )


def _check_replication(trial: Trial, fit: TreatmentModel, standard_errors: Array) -> None:
    if np.isnan(standard_errors).any():
        variances = fit.model.by_layer()[::-1]
        blind = (one.name for one, v in zip(trial.groups, variances, strict=False) if v is None)
        name = next(blind, trial.groups[0].name)
        if name == trial.by:
            raise InputError(
                f"{quoted(name)} is the treatment, so it cannot be the outermost group. Name the "
                "pairs, blocks or clusters that the rows belong to."
            )
        raise InputError(
            f"There are too few groups of {quoted(name)} to tell the effect of {quoted(trial.by)} "
            "from the differences between them, so no interval can be given. Repeat each "
            "treatment in more groups, or adjust for fewer covariates that are constant within a "
            "group."
        )


def _notes_on_fit(trial: Trial, fit: TreatmentModel) -> Iterator[Note]:
    outer = 1
    for name, codes in trial.groups:
        size = codes.max() + 1
        if size == len(codes) > outer:
            yield Note(
                "single-rows",
                f"Each group of {name} has one row, so grouping by it changed nothing.",
            )
        outer = size
    if len(trial.levels) > MOST_SEPARATE_VARIANCES:
        text = (
            f"With more than {MOST_SEPARATE_VARIANCES} treatments, all are assumed to have the "
            "same variance. If some vary more, their intervals are too narrow: compare them on "
            "their own."
        )
        yield Note("pooled", text)
    counts = np.bincount(trial.treatments)
    if single := [level for level, rows in zip(trial.levels, counts, strict=True) if rows == 1]:
        text = (
            f"With one row each, the variance of {listed(single)} was estimated from the other "
            "treatments."
        )
        yield Note("unreplicated", text, quotes_data=True)
