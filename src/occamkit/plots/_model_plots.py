"""The report's figures, drawn from a fitted TableModel."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from occamkit._types import Array
from occamkit.errors import InputError, InputTypeError
from occamkit.plots._confusion import confusion_matrix
from occamkit.plots._coverage import interval_coverage
from occamkit.plots._effect import effect_curve
from occamkit.plots._frequencies import cumulative_grades, expected_frequencies
from occamkit.plots._importance import input_importance
from occamkit.plots._predictions import predicted_against_observed
from occamkit.plots._referral import referral
from occamkit.plots._reliability import reliability
from occamkit.plots._style import with_unit
from occamkit.plots._survival import survival_curves


class ModelPlots:
    """The figures of a fitted or loaded `TableModel`, such as `ModelPlots(model).importance()`."""

    def __init__(self, model: Any) -> None:
        if not hasattr(model, "describe") or not hasattr(model, "predict_table"):
            raise InputTypeError(
                f"ModelPlots needs a fitted TableModel, not a {type(model).__name__}. For other "
                "models, give arrays to the functions of occamkit.plots."
            )
        about = model.describe()
        if "targets" in about:
            raise InputError("ModelPlots draws one target. Give it model.for_target(name).")
        self._name, self._unit = with_unit(about["target"], about["unit"]), about["unit"]
        self._classes, self._kept = about["classes"], model.held_out_
        self._found, self._measure = model.insights_, about["importance_measure"]
        self._effect_name = with_unit(about["effect_measure"] or about["target"], about["unit"])

    @property
    def _held_out(self) -> Any:
        if self._kept is None:
            raise InputError(
                "A model that was saved as an equation holds no cross-validation results to "
                "plot. See the report that was written with it, or plot the model that fit "
                "returns."
            )
        return self._kept

    def predictions(self, *, ax: Axes | None = None) -> Axes:
        """Plot held-out predictions against what was observed; for classes, the confusions."""
        held = self._held_out
        if self._classes:
            return confusion_matrix(held.observed, held.probs.argmax(axis=1), self._classes, ax=ax)
        values = np.array([held.observed, held.predicted, held.lower, held.upper])
        (x, y, *ends), name = values, self._name
        if held.trials is not None:
            (x, y, *ends), name = values / held.trials, self._effect_name
        least = min(x.min(), y.min())
        # Censored rows' predictions reach far beyond the values that were measured.
        is_wide = held.censoring is not None and max(x.max(), y.max()) > 15 * least
        log = least > 0 and (is_wide or _suits_log(x))
        name += ", on a log scale" * bool(log)
        return predicted_against_observed(
            x, y, (ends[0], ends[1]), censoring=held.censoring, name=name, log=log, ax=ax
        )

    def distribution(self, *, by_input: bool = False, ax: Axes | None = None) -> Axes:
        """Plot how held-out values were distributed, against what the model expected.

        That is survival curves for a censored number, frequencies for a count or a proportion,
        and cumulative shares for a grade.

        by_input : for a censored number or a grade, part the rows by the input that matters most.
        """
        held, found = self._held_out, self._insights().curves
        if not found:
            raise InputError(
                f"This figure is for a censored number, a count, a proportion or a grade, and "
                f"{self._name} is none of these. Use predictions or calibration."
            )
        if by_input and (len(found) == 1 or not (self._classes or held.censoring is not None)):
            raise InputError(
                f"The rows of {self._name} cannot be grouped by an input in this figure."
            )
        one = found[by_input]
        names = [f"{one.by}: {name}" for name in one.names]
        parts: dict[str, Any] = {"groups": one.groups, "names": names, "name": self._name, "ax": ax}
        if self._classes:
            return cumulative_grades(one.observed, one.cdfs, self._classes, **parts)
        if one.censoring is not None:
            log = _suits_log(one.observed)
            parts["name"] += ", on a log scale" * log
            return survival_curves(
                one.observed, one.censoring, one.grid, one.cdfs, log=log, **parts
            )
        shares = held.trials is not None
        name = self._effect_name if shares else self._name
        return expected_frequencies(
            one.observed, one.grid, one.cdfs[0], shares=shares, name=name, ax=ax
        )

    def calibration(self, *, ax: Axes | None = None) -> Axes:
        """Plot the coverage of the intervals; for classes, the reliability of the probabilities."""
        held = self._held_out
        if self._classes:
            return reliability(held.observed, held.probs, self._classes, ax=ax)
        return interval_coverage(held.pit, censoring=held.censoring, ax=ax)

    def referral(self, *, ax: Axes | None = None) -> Axes:
        """Plot how mistakes fall as the least sure rows are referred."""
        if not self._classes:
            raise InputError(f"Referral applies to classes, but {self._name} is a number.")
        return referral(self._held_out.observed, self._held_out.probs, ax=ax)

    def importance(self, *, ax: Axes | None = None) -> Axes:
        """Plot what held-out predictions lose when each input is shuffled."""
        found, factor = self._insights().importances, 1 if self._measure == "error" else 100
        measure = with_unit("Rise in typical error when shuffled", self._unit)
        if self._classes:
            measure = "Fall in the true class's probability when shuffled (points)"
        elif self._measure == "concordance":
            measure = "Fall in a row's concordance when shuffled (points)"
        return input_importance(
            [one.name for one in found],
            [factor * one.loss for one in found],
            [factor * one.standard_error for one in found],
            clear=[one.clear for one in found],
            measure=measure,
            ax=ax,
        )

    def effect(self, name: str, *, same_scale: bool = False, ax: Axes | None = None) -> Axes:
        """Plot what the input `name` does to the prediction.

        same_scale : use one vertical scale for all of the model's effects.
        """
        effects = {effect.name: effect for effect in self._insights().effects}
        if name not in effects:
            raise InputError(
                f"There is no effect curve for {name!r}. A model keeps curves only for its most "
                f"important inputs: {', '.join(map(repr, effects)) or 'here, none'}."
            )
        beside = list(effects.values()) if same_scale else []
        return effect_curve(
            effects[name], name=self._effect_name, classes=self._classes, beside=beside, ax=ax
        )

    def _insights(self) -> Any:
        if self._found is None:
            raise InputError(
                "This model was saved without its inputs' importance and effects. Fit it again."
            )
        return self._found


def _suits_log(values: Array) -> bool:
    low, high = values.min(), values.max()
    return bool(low > 0 and high > 100 * low and np.median(values) - low < 0.1 * (high - low))
