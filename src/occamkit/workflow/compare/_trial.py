"""A table, sorted into target, treatments, groups and covariates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from occamkit._numerals import count
from occamkit._types import Array, Indices
from occamkit.errors import InputError
from occamkit.linear.mixed._nested_covariance import combined, is_constant_within
from occamkit.tables import Column, RawTable, find_column
from occamkit.tables._text import quoted
from occamkit.workflow._notes import Note, gather
from occamkit.workflow._training_data import Names, find_columns
from occamkit.workflow.compare._covariates import Covariate, adjust
from occamkit.workflow.compare._factors import (
    FEWEST_BLOCKS,
    Factor,
    looks_like_groups,
    nest,
    numbers_the_rows,
    order_treatments,
    read_treatments,
)
from occamkit.workflow.compare._outcome import read_outcome, refuse_event_flags
from occamkit.workflow.diagnostics._far_values import find_far_values
from occamkit.workflow.encoding._identifiers import read_cells
from occamkit.workflow.encoding._imputed import without_imputed

Columns = list[tuple[Column, pl.Series]]


@dataclass(frozen=True, eq=False)
class Trial:
    """The rows that can be used.

    levels : the treatments' names, the reference first.
    treatments : (n,) indices of `levels`.
    groups : outermost first, each numbered across the whole table.
    design : (n, p) the treatments' indicators, then centred covariates.
    """

    target: Column
    by: str
    y: Array
    levels: tuple[str, ...]
    treatments: Indices
    groups: tuple[Factor, ...]
    covariates: tuple[str, ...]
    design: Array
    notes: tuple[Note, ...]


def read_trial(
    raw: RawTable, target: str, by: str, groups: Names, ignore: Names, reference: object
) -> Trial:
    target, by = find_column(raw, target), find_column(raw, by)
    named, ignored = find_columns(raw, groups), find_columns(raw, ignore)
    _check_roles(target, by, named, ignored)
    raw, notes = without_imputed(raw, [target, by, *named])
    # The remedy that this note names is no option here.
    notes = [Note(one.code, one.text.removesuffix(" If they were measured, use")) for one in notes]
    (column, y), labels = read_outcome(raw, target), read_treatments(raw, by)
    rows = np.flatnonzero(~np.isnan(y) & labels.is_not_null().to_numpy())
    notes += _on_lost_rows(len(y) - len(rows), f"{target} or {by}")
    order_treatments(by, labels[rows], reference)

    taken = {target, by, *named, *ignored}
    others = [read_cells(raw, name, rows=rows) for name in raw.cells.columns if name not in taken]
    refuse_event_flags(target, y[rows], others)
    codes = Factor.of(by, labels[rows]).codes
    nested, crossed = _named_groups(raw, named, rows, codes)
    for name in named:
        if n_loners := read_cells(raw, name, "category", rows)[1].null_count():
            text = f"{name} is empty in {count(n_loners, 'row')}. Each counts as its own group."
            notes.append(Note("no-group", text, "warning"))
    nested, blocks, others, found = _find_groups(nested, others, codes)
    others, unused = _usable(others)

    complete = np.ones(len(rows), dtype=bool)
    for one, cells in others:
        if one.kind in ("number", "date"):
            present = cells.is_not_null().to_numpy()
            notes += _on_lost_rows(int(np.sum(complete & ~present)), one.name, ("ignore", one.name))
            complete &= present
    kept, rows = np.flatnonzero(complete), rows[complete]
    levels = order_treatments(by, labels[rows], reference)
    treatments = labels[rows].cast(pl.Enum(levels)).to_physical().to_numpy().astype(np.intp)
    covariates = [
        Covariate.of(
            one.name, cells[kept], as_labels=labelled or one.kind not in ("number", "date")
        )
        for labelled, columns in ((True, crossed + blocks), (False, others))
        for one, cells in columns
        if cells[kept].n_unique() > 1
    ]
    design, adjusted, on_covariates = adjust(by, treatments, covariates)
    numbers = [(column, pl.Series(y[rows])), *((one, cells[kept]) for one, cells in others)]
    far = find_far_values(numbers, lambda row: raw.place(rows[row])).notes
    nested = [Factor.of(one.name, pl.Series(one.codes[kept])) for one in nested]
    said = gather(raw.notes, [*on_covariates, *found, *notes, *unused, *far])
    return Trial(
        column, by, y[rows], tuple(levels), treatments, tuple(nested), adjusted, design, said
    )


def _check_roles(target: str, by: str, groups: Sequence[str], ignored: Sequence[str]) -> None:
    if target in (by, *groups, *ignored):
        raise InputError(
            f"{quoted(target)} is the target, so it cannot be in by, groups or ignore."
        )
    if both := [name for name in ignored if name in (by, *groups)]:
        raise InputError(f"{quoted(both[0])} is in ignore, and in by or groups. Name it only once.")


def _named_groups(
    raw: RawTable, names: Sequence[str], rows: Indices, treatments: Indices
) -> tuple[list[Factor], Columns]:
    """Return the groups, and any column that crosses them as a Latin square's do its rows."""
    groups: list[Factor] = []
    blocks = []
    for name in names:
        column, cells = read_cells(raw, name, "category", rows)
        if 2 * cells.null_count() > len(cells):
            place = raw.place(rows[cells.is_null().arg_true()[0]])
            raise InputError(
                f"The group {quoted(name)} is empty in most rows, first at {place}, so they cannot "
                "be matched. Give every row its label."
            )
        own = Factor.of(name, cells)
        within = Factor(name, combined(groups[-1].codes, own.codes)) if groups else own
        if within.size == len(rows) and own.pairs(treatments):
            blocks.append((column, cells))
        elif is_constant_within(own.codes, treatments):
            groups.append(within)
        else:
            groups = nest(groups, own) or [*groups, within]
    return groups, blocks


def _find_groups(
    groups: list[Factor], columns: Columns, treatments: Indices
) -> tuple[list[Factor], Columns, Columns, list[Note]]:
    """Add the columns that look like groups.

    Return the groups, the columns that become fixed blocks instead, the rest, and notes.
    """
    found = [one for one in columns if looks_like_groups(*one, treatments)]
    names, blocks, notes = {column.name for column, _ in found}, [], []
    # The finest come first, as they would cost the most coefficients.
    for column, cells in sorted(found, key=lambda one: -one[1].n_unique()):
        name, own = column.name, Factor.of(column.name, cells)
        are_clusters = is_constant_within(treatments, own.codes) and own.size > treatments.max() + 1
        wider = nest(groups, own) if are_clusters or own.size >= FEWEST_BLOCKS else None
        if wider is None or is_constant_within(own.codes, treatments):
            blocks.append((column, cells))
        elif len(wider) > len(groups):
            text = (
                f"Rows with the same {name} were treated as a group, such as a pair or a block. "
                "If they have nothing in common, use"
            )
            groups = wider
            notes.append(Note("found-groups", text, option=("ignore", name), columns=(name,)))
    return groups, blocks, [one for one in columns if one[0].name not in names], notes


def _usable(columns: Columns) -> tuple[Columns, list[Note]]:
    usable, notes = [], []
    for column, cells in columns:
        if 2 * cells.null_count() > len(cells):
            code, reason = "empty", "it is empty in most rows"
        elif cells.drop_nulls().n_unique() == 1:
            code, reason = "constant", "it has only one value"
        elif numbers_the_rows(column, cells):
            code, reason = "unique", "it only identifies rows"
        else:
            usable.append((column, cells))
            continue
        notes.append(Note(code, f"{column.name} was left out: {reason}.", columns=(column.name,)))
    return usable, notes


def _on_lost_rows(n_lost: int, lacking: str, option: tuple[str, ...] = ()) -> list[Note]:
    text = f"{count(n_lost, 'row')} without {lacking} {'was' if n_lost == 1 else 'were'} left out."
    text += " To leave out that column instead, use" * bool(option)
    return [Note("incomplete", text, option=option, columns=option[1:])] * bool(n_lost)
