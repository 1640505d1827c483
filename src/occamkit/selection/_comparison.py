"""The table that compares models."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from occamkit._checks import check_choice
from occamkit.errors import InputError

if TYPE_CHECKING:
    import polars as pl

# Each printed column's heading and number format.
_COLUMNS = {
    "log_evidence": ("log evidence", ".2f"),
    "log_bayes_factor": ("log Bayes factor", ".2f"),
    "probability": ("probability", ".3f"),
    "bic": ("BIC", ".2f"),
    "log_score": ("log score", ".4f"),
    "log_score_se": ("+-", ".4f"),
    "log_score_gap": ("gap", ".4f"),
    "log_score_gap_se": ("+-", ".4f"),
}


@dataclass(frozen=True)
class ModelScore:
    """One model's figures. Each is None where the model has no such figure.

    log_evidence : log p(y | X).
    log_bayes_factor : the log evidence less the highest in the table.
    probability : p(model | data), among the models that have an evidence.
    bic : -2 log L + k log n; lower is better.
    log_score, log_score_se : the mean log density of a held-out row, and its standard error.
    log_score_gap, log_score_gap_se : the log score less the highest in the table, and the standard
        error of that difference, paired by row.
    """

    name: str
    log_evidence: float | None = None
    log_bayes_factor: float | None = None
    probability: float | None = None
    bic: float | None = None
    log_score: float | None = None
    log_score_se: float | None = None
    log_score_gap: float | None = None
    log_score_gap_se: float | None = None


@dataclass(frozen=True, repr=False)
class Comparison:
    """A `ModelScore` for each model, in the order given, with any cautions in `notes`."""

    rows: tuple[ModelScore, ...]
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[ModelScore]:
        return iter(self.rows)

    def __getitem__(self, name: Any) -> ModelScore:
        check_choice("The model's name", str(name), [row.name for row in self.rows])
        return next(row for row in self.rows if row.name == str(name))

    def best(self, by: str = "log_score") -> ModelScore:
        """Return the best row by "log_score", "log_evidence", "probability" or "bic"."""
        check_choice("by", by, ("log_score", "log_evidence", "probability", "bic"))
        rows = [row for row in self.rows if getattr(row, by) is not None]
        if not rows:
            raise InputError(f"No model in this table has a {by}. Choose by another criterion.")
        return (min if by == "bic" else max)(rows, key=lambda row: getattr(row, by))

    def bayes_factor(self, name: Any, against: Any) -> float:
        """Return the ratio of two models' evidence. Above 1, the data favours the first."""
        first, second = self[name].log_evidence, self[against].log_evidence
        if first is None or second is None:
            lacking = name if first is None else against
            raise InputError(f"{lacking!r} has no evidence. Compare the log scores instead.")
        with np.errstate(over="ignore"):
            return float(np.exp(first - second))

    def to_dataframe(self) -> "pl.DataFrame":
        """Return a polars frame with `ModelScore`'s fields as columns, and null for None."""
        import polars as pl

        schema = {"name": pl.String} | dict.fromkeys(_COLUMNS, pl.Float64)
        return pl.DataFrame([dataclasses.asdict(row) for row in self.rows], schema=schema)

    def __repr__(self) -> str:
        columns = [["model", *(row.name for row in self.rows)]]
        for field, (heading, form) in _COLUMNS.items():
            values = [getattr(row, field) for row in self.rows]
            if any(value is not None for value in values):
                columns.append([heading, *("-" if v is None else format(v, form) for v in values)])
        padded = [
            [(cell.rjust if i else cell.ljust)(max(map(len, column))) for cell in column]
            for i, column in enumerate(columns)
        ]
        return "\n".join([*map("  ".join, zip(*padded, strict=True)), *self.notes])
