"""What a comparison found."""

from dataclasses import asdict, dataclass, field
from typing import Any

import polars as pl

from occamkit._types import Array, Indices


@dataclass(frozen=True)
class Difference:
    """The mean of `level` less that of `reference`, with its interval.

    df : the degrees of freedom of Student's t, which may be fractional.
    p_value : two-sided, for no difference.
    """

    level: str
    reference: str
    estimate: float
    lower: float
    upper: float
    standard_error: float
    df: float
    p_value: float


@dataclass(frozen=True)
class TreatmentMean:
    """A treatment's mean at average covariates, in an average group.

    Its interval includes the variation between groups, which cancels in a difference.
    """

    level: str
    rows: int
    estimate: float
    lower: float
    upper: float


@dataclass(frozen=True)
class GroupEffect:
    """How many groups a column makes within those before it, and the variance of their effects.

    variance : None if the rows cannot show it, or if each treatment has its own. Below zero, rows
        of one group are less alike than rows of different ones.
    """

    name: str
    groups: int
    variance: float | None


@dataclass(frozen=True, eq=False, repr=False)
class TreatmentComparison:
    """The result of `compare_treatments`. Printing it gives `summary()`.

    differences : of each other treatment from the reference.
    means : of each treatment, the reference first.
    level : the confidence level of the intervals.
    groups : the random effects, outermost first.
    noise_variance : of a row about its group; None if each treatment has its own.
    varying_effect : whether the model lets the treatments' effects vary between groups.
    covariates : the columns that were adjusted for.
    notes, warnings : what was assumed or left out, and those of them that put the result in doubt.
    observed, treatments : (n,) each row's target, and its treatment's index in `means`.
    """

    target: str
    unit: str | None
    by: str
    level: float
    differences: tuple[Difference, ...]
    means: tuple[TreatmentMean, ...]
    groups: tuple[GroupEffect, ...]
    noise_variance: float | None
    varying_effect: bool
    covariates: tuple[str, ...]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    observed: Array = field(repr=False)
    treatments: Indices = field(repr=False)

    def to_frame(self) -> pl.DataFrame:
        """Return the differences as a table."""
        return pl.DataFrame([asdict(one) for one in self.differences])

    def describe(self) -> dict[str, Any]:
        """Return all but the rows as plain values, as `occamkit compare --json` prints them."""
        facts = {k: v for k, v in asdict(self).items() if k not in ("observed", "treatments")}
        lists = {key: list(value) for key, value in facts.items() if isinstance(value, tuple)}
        return {**facts, **lists, "rows": len(self.observed)}

    def summary(self) -> str:
        """Say in plain words which treatments differ, and by how much."""
        from occamkit.workflow.compare._words import comparison_text

        return comparison_text(self)

    def __repr__(self) -> str:
        return self.summary()
