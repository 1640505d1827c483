"""Which runs failed, and a model of where that happens."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from occamkit._types import Array, Mask
from occamkit.errors import InputTypeError
from occamkit.tables import RawTable
from occamkit.tables._text import blank_out, tidy_name, unnamed
from occamkit.tables.columns._categories import as_labels
from occamkit.tables.columns._numbers import is_number_column, split_quantities
from occamkit.workflow.encoding._imputed import plain_numbers
from occamkit.workflow.space._factor import Factor

_USUAL_WORDS = ("failed", "fail", "failure")
_MOST_CODES = 10
_MOST_ROWS, _ENOUGH_TO_HIDE = 600, 5
# Fewer failures cannot tune a kernel. They get one under which a failure is likely to recur.
_ENOUGH_TO_TUNE, _AMPLITUDE, _LENGTH, _OFFSET = 3, 25.0, 1.4, 4.0


def failure_words(raw: RawTable, tasks: Mapping[str, str | None], given: Any) -> tuple[str, ...]:
    """Return the words given, or else the usual ones if a target has them among measurements."""
    if given is not None:
        words = given if isinstance(given, list | tuple) else [given]
        if not all(isinstance(x, str | int | float) and str(x).strip() for x in words):
            raise InputTypeError("failed must be the word that marks a failed run, or a list.")
        return tuple(tidy_name(str(word)).lower() for word in words)
    usual = tuple(set(_USUAL_WORDS).difference(map(str.lower, raw.options.missing or ())))
    for name, task in tasks.items():
        cells = unnamed(raw.cells[name])
        if cells.dtype == pl.String and task not in ("classification", "ordinal"):
            if not (marks := _marks(cells, usual)).any():
                continue
            rest = split_quantities(cells.filter(~marks), raw.options.missing or ())
            values = rest.cells.drop_nulls()
            if is_number_column(rest) and (task or not _are_class_codes(values)):
                return tuple(sorted(usual))
    return ()


def _are_class_codes(cells: pl.Series) -> bool:
    """Say whether cells count up from 0 or 1, so that "fail" may be one more class among them."""
    codes = {cell.strip() for cell in cells} - {"0"}
    is_few = cells.n_unique() <= min(_MOST_CODES, len(cells) / 2)
    return is_few and bool(codes) and codes == {str(i + 1) for i in range(len(codes))}


def without_failures(
    raw: RawTable, targets: Sequence[str], words: Sequence[str]
) -> tuple[RawTable, Mask]:
    """Return the table with the words blank among its targets, and the rows that had one."""
    marks = {name: _marks(unnamed(raw.cells[name]), words) for name in targets if words}
    if not marks:
        return raw, np.zeros(raw.cells.height, dtype=bool)
    blanked = (blank_out(unnamed(raw.cells[name]), own).alias(name) for name, own in marks.items())
    return replace(raw, cells=raw.cells.with_columns(blanked)), np.any(list(marks.values()), axis=0)


def _marks(cells: pl.Series, words: Sequence[str]) -> pl.Series:
    marks = as_labels(cells).str.to_lowercase().is_in(words)
    # A code such as -1 also stands for -1.0.
    if len(codes := plain_numbers(pl.Series(words, dtype=pl.String)).drop_nulls()):
        marks |= plain_numbers(cells).is_in(codes.implode())
    return marks.fill_null(False)


@dataclass(frozen=True, eq=False)
class FailureModel:
    """A classifier of standardised numbers, and of an indicator for each level.

    logs : (d,) the numbers that are on a log scale.
    center, spread : of each encoded column.
    classifier : None if too few runs have failed. The chance is then `base_rate` everywhere.
    """

    logs: Mask
    center: Array
    spread: Array
    base_rate: float
    classifier: Any = None

    @classmethod
    def learn(
        cls,
        factors: Sequence[Factor],
        rows: Array,
        failed: Mask,
        logs: Mask,
        *,
        keep_rows: bool,
    ) -> "FailureModel":
        """Without `keep_rows` the classifier is linear, since a GP holds its rows."""
        X, is_indicator = _encoded(factors, rows, logs)
        # An equation holds the means of the runs that worked, so those of all would tell the rest.
        known = np.ma.masked_invalid(X if keep_rows else X[~failed])
        center, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
        spread = np.where(is_indicator, 0.5, np.where(spread > 0, spread, np.inf))
        model = cls(logs, center, spread, (failed.sum() + 1) / (len(failed) + 2))
        if min(failed.sum(), (~failed).sum()) < (1 if keep_rows else _ENOUGH_TO_HIDE):
            return model
        # The rarer outcome must be in the sample.
        order = np.random.default_rng(0).permutation(len(rows))
        firsts = order[np.unique(failed[order], return_index=True)[1]]
        used = np.union1d(order[:_MOST_ROWS], firsts) if keep_rows else order
        X, failed = model._standardised(X[used]), failed[used]
        classifier = _classifier(len(factors), int(failed.sum()), keep_rows).fit(X, failed)
        return replace(model, classifier=classifier)

    def chance(self, factors: Sequence[Factor], rows: Array) -> Array:
        if self.classifier is None or not len(rows):
            return np.full(len(rows), self.base_rate)
        X = self._standardised(_encoded(factors, rows, self.logs)[0])
        return self.classifier.predict_proba(X)[:, 1]

    def _standardised(self, X: Array) -> Array:
        return np.clip(np.nan_to_num((X - self.center) / self.spread), -1e6, 1e6)


def _encoded(factors: Sequence[Factor], rows: Array, logs: Mask) -> tuple[Array, Mask]:
    """Return the columns, with NaN where a value is unknown, and which of them are indicators."""
    blocks = []
    for factor, values, log in zip(factors, rows.T[:, :, None], logs, strict=True):
        if factor.levels is not None:
            blocks.append(np.where(np.isnan(values), np.nan, values == factor.settings))
        else:
            blocks.append(np.log(np.maximum(values, 1e-300)) if log else values)
    widths = [block.shape[1] for block in blocks]
    return np.hstack(blocks), np.repeat([f.levels is not None for f in factors], widths)


def _classifier(n_inputs: int, n_failed: int, keep_rows: bool) -> Any:
    from occamkit import gp, kernels, linear

    if not keep_rows:
        return linear.BayesianLogisticRegression()
    if n_failed >= _ENOUGH_TO_TUNE:
        return gp.GPClassifier()
    kernel = kernels.Constant(_AMPLITUDE) * kernels.Matern(_LENGTH * np.sqrt(n_inputs))
    return gp.GPClassifier(kernel + kernels.Constant(_OFFSET), False, False, method="ep")
