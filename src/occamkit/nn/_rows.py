"""Data as columns indexed by row numbers: splitting, batching and fingerprinting it."""

import dataclasses
import hashlib
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from occamkit._estimator._repeats import copy_groups
from occamkit._types import Indices

# An array or tensor whose first axis is the row, or a list with one item a row.
Column: TypeAlias = NDArray[Any] | torch.Tensor | Sequence[Any]

# Rows are sorted by length within this many batches, which leaves the batches random.
_BATCHES_SORTED = 20
# Rows enough to show whether the inputs take few values.
_PROBED_ROWS = 20


def select(column: Column, rows: Indices) -> Column:
    """Return the column at these rows."""
    if isinstance(column, np.ndarray | torch.Tensor):
        return column[rows]
    return [column[row] for row in rows]


def take(columns: Sequence[Column], rows: Indices, device: torch.device) -> list[Any]:
    """Return each column at these rows: a tensor, or a list whose arrays have become tensors."""
    return [_on_device(select(column, rows), device) for column in columns]


def _on_device(value: Any, device: torch.device) -> Any:
    if isinstance(value, np.ndarray):
        value = torch.from_numpy(np.require(value, requirements=["C", "W"]))
    if isinstance(value, list | tuple):
        return type(value)(_on_device(item, device) for item in value)
    return value.to(device) if isinstance(value, torch.Tensor) else value


def number_copies(inputs: Column, targets: Column | None = None) -> Indices:
    """Return for each row the first row of which it is a copy, which is usually itself.

    Inputs that recur by chance are no copies: those of a few kinds, those whose targets disagree,
    and those so short that there are fewer possible ones than pairs of rows.
    """
    rows = np.arange(len(inputs))
    digests = [fingerprint(item) for item in inputs]
    kinds = np.unique(digests, return_inverse=True)[1]
    if kinds.max(initial=-1) + 1 == len(rows):
        return rows
    answers = kinds
    if targets is not None:
        answers = np.unique([fingerprint(item) for item in targets], return_inverse=True)[1]
    if copy_groups(kinds[:, None].astype(float), answers.astype(float)) is None:
        return rows
    firsts = np.unique(kinds, return_index=True)[1][kinds]
    items = [np.ravel(item) for item in inputs]
    probes = [items[row] for row in np.unique(firsts)[:_PROBED_ROWS]]
    n_values = len(np.unique(np.concatenate(probes)))
    is_long = np.array(list(map(len, items))) * np.log(n_values) > 2 * np.log(len(rows))
    return np.where(is_long, firsts, rows)


def hold_out(
    strata: Indices, fraction: float, rng: np.random.Generator, copies: Indices | None = None
) -> Indices:
    """Return `fraction` of the rows, drawn evenly from the strata, and never a whole stratum.

    copies : from `number_copies`. They count as one row, and go to the same side.
    """
    if copies is not None:
        firsts = np.unique(copies)
        return np.flatnonzero(np.isin(copies, firsts[hold_out(strata[firsts], fraction, rng)]))
    order = _by_stratum(strata, rng)
    _, firsts = np.unique(strata[order], return_index=True)
    spare = np.delete(order, firsts)
    count = min(math.ceil(round(fraction * len(strata), 6)), len(spare))
    return np.sort(spare[((np.arange(count) + 0.5) * len(spare) / max(count, 1)).astype(np.intp)])


def split_folds(strata: Indices, n_folds: int, rng: np.random.Generator) -> list[Indices]:
    """Deal the rows of each stratum to up to `n_folds` folds. A stratum of one row is in none."""
    order = _by_stratum(strata, rng)
    order = order[np.bincount(strata)[strata[order]] > 1]
    return [order[first::n_folds] for first in range(min(n_folds, len(order)))]


def _by_stratum(strata: Indices, rng: np.random.Generator) -> Indices:
    shuffled = rng.permutation(len(strata))
    return shuffled[np.argsort(strata[shuffled], kind="stable")]


def split_evenly(rows: Indices, batch_size: int) -> list[Indices]:
    """Return batches of near-equal size: a last one of a few rows would give a wild step."""
    return np.array_split(rows, math.ceil(len(rows) / batch_size)) if len(rows) else []


def shuffled_batches(
    rows: Indices, batch_size: int, lengths: Indices | None, rng: np.random.Generator
) -> list[Indices]:
    """Return one epoch's batches. With `lengths`, each holds rows of like length."""
    rows = rng.permutation(rows)
    if lengths is None:
        return split_evenly(rows, batch_size)
    pools = np.arange(len(rows)) // (_BATCHES_SORTED * batch_size)
    batches = split_evenly(rows[np.lexsort((lengths[rows], pools))], batch_size)
    return [batches[i] for i in rng.permutation(len(batches))]


def fingerprint(value: Any) -> str:
    """Return a digest of arrays, tensors, modules, dataclasses, plain values and collections."""
    digest = hashlib.sha256()

    def add(part: Any) -> None:
        if isinstance(part, torch.nn.Module):
            part = [repr(part), part.state_dict(), [p.requires_grad for p in part.parameters()]]
        elif dataclasses.is_dataclass(part):
            part = [getattr(part, field.name) for field in dataclasses.fields(part)]
        elif torch.nn.parameter.is_lazy(part):
            part = None
        elif isinstance(part, torch.Tensor):
            part = part.numpy(force=True)
        if isinstance(part, np.generic) or (isinstance(part, np.ndarray) and part.dtype == object):
            part = part.tolist()
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        elif isinstance(part, list | tuple | dict):
            digest.update(f"[{len(part)}]".encode())
            for item in part.items() if isinstance(part, dict) else part:
                add(item)
        else:
            digest.update(f"{part!r},".encode())

    add(value)
    return digest.hexdigest()
