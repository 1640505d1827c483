"""The columns that a comparison adjusts for, and the design that holds them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import special

from occamkit._memory import check_memory
from occamkit._types import Array, Indices
from occamkit.linear.columns._span import Span
from occamkit.workflow._notes import Note
from occamkit.workflow.encoding._features import as_numbers

# Chance alone makes a covariate differ this much between treatments in one trial of a thousand.
_UNLIKE = 1e-3
_NOTHING = 1e-8


class Covariate(NamedTuple):
    """block : (n, d) centred columns: a number, or an indicator for each label but one."""

    name: str
    block: Array

    @classmethod
    def of(cls, name: str, cells: pl.Series, *, as_labels: bool) -> "Covariate":
        if as_labels:
            codes = cells.rank("dense").fill_null(0).to_numpy()
            block = indicators(np.unique(codes, return_inverse=True)[1], name)[:, 1:]
        else:
            block = as_numbers(cells)[:, None]
            block = (block - block[0]) / np.ptp(block)
        return cls(name, block - block.mean(axis=0))


class Adjustment(NamedTuple):
    """design : (n, p) of full rank. Its first columns mark the treatments, and the rest have a mean
    of 0, so a treatment's coefficient is its mean at average covariates."""

    design: Array
    names: tuple[str, ...]
    notes: list[Note]


def indicators(codes: Indices, name: str) -> Array:
    size = codes.max() + 1
    job = f"Marking {size:,} values of {name} in {len(codes):,} rows"
    check_memory(4 * size * len(codes), job, "Merge some of them, or leave the column out.")
    return 1.0 * (codes[:, None] == np.arange(size))


def adjust(by: str, treatments: Indices, covariates: Sequence[Covariate]) -> Adjustment:
    """Take each covariate in turn, unless the treatments could then not be told apart."""
    marks = indicators(treatments, by)
    sizes = np.sqrt(marks.sum(axis=0))
    treated = marks / sizes
    kept, within, names, notes = np.empty((len(marks), 0)), np.empty((len(marks), 0)), [], []
    for name, block in covariates:
        # Orthonormal columns for what is new in it, and for what the treatments leave of that.
        new = _beyond(Span.of(block).rows, kept)
        rest = _beyond(new, np.column_stack([treated, within]))
        if rest.shape[1] < new.shape[1] and len(sizes) + kept.shape[1] + new.shape[1] <= len(marks):
            text = (
                f"{name} was left out, since it is confounded with {by}: their effects cannot be "
                f"separated. The differences include any effect of {name}."
            )
            notes.append(Note("confounded", text, "warning", columns=(name,)))
            continue
        kept, within = np.column_stack([kept, new]), np.column_stack([within, rest])
        names.append(name)
        if block.shape[1] == 1 and _follows(treated, block[:, 0]):
            text = (
                f"{name} differs by {by} far beyond chance, and the differences are adjusted for "
                f"it. If {by} can change {name}, that hides part of the effect. In that case, use"
            )
            notes.append(Note("unlike", text, "warning", option=("ignore", name), columns=(name,)))
    return Adjustment(np.column_stack([marks, kept]), tuple(names), notes)


def _beyond(columns: Array, basis: Array) -> Array:
    """Return orthonormal columns for the part of orthonormal `columns` that `basis` lacks."""
    rest = columns - basis @ (basis.T @ columns)
    vectors, sizes, _ = np.linalg.svd(rest, full_matrices=False)
    return vectors[:, sizes > _NOTHING]


def _follows(treated: Array, values: Array) -> bool:
    """Say whether the treatments explain more of centred values than chance would: an F test."""
    n, k = treated.shape
    share = np.sum((values @ treated) ** 2) / (values @ values)
    return bool(special.betaincc((k - 1) / 2, (n - k) / 2, min(share, 1)) < _UNLIKE)
