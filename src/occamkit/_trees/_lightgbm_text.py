"""From LightGBM's text format to arrays. It is many times faster to read than its JSON."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamkit._trees._arrays import Trees, renumbered
from occamkit._types import Mask


def read_booster(text: str, n_features: int, n_outputs: int) -> Trees:
    """Return the raw scores of a booster that was fitted without missing values.

    With two outputs, the booster is a binary one: it gives the second, and the first is 0.
    """

    def field(name: str, dtype: type = np.int64) -> NDArray[Any]:
        return np.array(" ".join(re.findall(f"\n{name}=(.*)", text)).split(), dtype=dtype)

    n_leaves = field("num_leaves")
    n_splits = n_leaves - 1
    first_leaf, first_split = _starts(n_leaves), _starts(n_splits)
    tree = np.repeat(np.arange(len(n_leaves)), n_splits)
    children = np.column_stack([field("left_child"), field("right_child")])
    categorical = field("decision_type") & 1 == 1
    # A tree lists its sets in the order of its splits, and their boundaries from 0.
    n_words = np.diff(field("cat_boundaries"))
    members, sets = _distinct_sets(field("cat_threshold"), n_words[n_words > 0])
    level_sets = np.zeros(len(tree), np.int32)
    level_sets[categorical] = sets
    outputs = np.arange(len(n_leaves)) % n_outputs if n_outputs != 2 else np.ones(len(n_leaves))
    return Trees(
        n_features=n_features,
        roots=np.where(n_splits > 0, first_split, ~first_leaf).astype(np.int32),
        outputs=outputs.astype(np.int32),
        columns=field("split_feature", np.int32),
        thresholds=np.where(categorical, -np.inf, field("threshold", np.float64)),
        level_sets=level_sets,
        members=members,
        children=renumbered(children, first_split[tree, None], first_leaf[tree, None]),
        values=field("leaf_value", np.float64).astype(np.float32)[:, None],
        offset=np.zeros(n_outputs),
    )


def _starts(counts: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.cumsum(counts) - counts


def _distinct_sets(words: NDArray[np.int64], n_words: NDArray[np.int64]) -> tuple[Mask, Any]:
    """Return `members`, the empty set first, and the row of each run of 32-bit words."""
    padded = np.zeros((1 + len(n_words), n_words.max(initial=1)), dtype="<u4")
    padded[1:][np.arange(padded.shape[1]) < n_words[:, None]] = words
    distinct, rows = np.unique(padded.view(f"V{padded[0].nbytes}")[:, 0], return_inverse=True)
    bits = np.unpackbits(distinct[:, None].view(np.uint8), axis=1, bitorder="little")
    # LightGBM sends a new level to the right.
    return np.column_stack([np.zeros(len(bits), bool), bits > 0]), rows[1:]
