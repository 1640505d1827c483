"""Recognising the steps that a policy was learned from, without keeping them."""

import re
from hashlib import blake2b

import numpy as np

from occamkit._types import Indices, Mask
from occamkit.workflow._hashing import scramble
from occamkit.workflow.policy._log import DecisionLog
from occamkit.workflow.policy._order import positions_in

_AGREEMENT, _DISTINCTIVE_STEPS = 0.9, 10


def fingerprints(log: DecisionLog) -> dict[str, np.ndarray]:
    """Return hashes of each step's episode and time, of its cells, and of the longer episodes."""
    keys, cells = _keys(log), _cells(log)
    whole, lengths = _whole_episodes(log.transitions.episodes, cells)
    distinct, repeats = np.unique(whole[lengths >= _DISTINCTIVE_STEPS], return_counts=True)
    # Where episodes recur within this log, one that recurs in another is no sign of a copy.
    episodes = distinct if np.sum(repeats > 1) <= 0.01 * len(distinct) else distinct[:0]
    return {"keys": np.sort(keys), "steps": np.sort(scramble(keys ^ cells)), "episodes": episodes}


def seen_steps(log: DecisionLog, known: dict[str, np.ndarray], notes: list[str]) -> Mask:
    """Return the steps that are known by their episode's name and time, or as a renamed copy."""
    keys, cells, episodes = _keys(log), _cells(log), log.transitions.episodes
    named = np.isin(keys, known["keys"])
    # The log as a whole shows whether names were merely used again. To judge each step by its own
    # cells would leave out the commonest outcomes, and bias the rest.
    same = np.isin(scramble(keys ^ cells), known["steps"]).sum() >= _AGREEMENT * named.sum()
    copied = np.isin(_whole_episodes(episodes, cells)[0], known["episodes"])
    if not same and (named & ~copied[episodes]).any():
        notes.append(
            "Some episodes have the same names and times as in the training log, but different "
            "values, so they count as new. If they are edited copies of the training episodes, "
            "the gain is optimistic."
        )
    return (named & same) | copied[episodes]


def _keys(log: DecisionLog) -> np.ndarray:
    # One export writes 007 or 7.0 where another writes 7.
    plain = (re.sub(r"^0+(?=\d)|[.,]0+$", "", name).casefold() for name in log.episodes)
    digests = b"".join(blake2b(name.encode(), digest_size=8).digest() for name in plain)
    names = np.frombuffer(digests, "<u8")[log.transitions.episodes]
    return scramble(names ^ scramble((log.times + 0.0).view(np.uint64)))


def _cells(log: DecisionLog) -> np.ndarray:
    steps, hashes = log.transitions, np.zeros(len(log.times), dtype=np.uint64)
    for column in (*steps.states.T, steps.actions, steps.rewards):
        # Five or six digits, so that saving the table in another form changes nothing.
        fraction, exponent = np.frexp(column)
        rounded = np.ldexp(np.rint(fraction * 2**18), exponent - 18) + 0.0
        # Zeros are skipped: they are also the flags of labels that only a later log has.
        hashes = np.where(rounded == 0, hashes, scramble(hashes ^ rounded.view(np.uint64)))
    return hashes


def _whole_episodes(episodes: Indices, cells: np.ndarray) -> tuple[np.ndarray, Indices]:
    whole = np.zeros(episodes.max() + 1, dtype=np.uint64)
    np.add.at(whole, episodes, scramble(cells + positions_in(episodes).astype(np.uint64)))
    return whole, np.bincount(episodes)
