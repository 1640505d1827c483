"""What can be reached, and where the process can stay for ever."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.sparse.csgraph import connected_components, dijkstra

from occamkit._types import Array, Indices, Mask
from occamkit.rl.planning._problem import Problem
from occamkit.rl.planning._sweeps import as_table, prune


def routes(problem: Problem, rows: Indices, goals: Indices) -> Indices:
    """Return for each state one of `rows` that leads towards the rows `goals`, or else -1."""
    n, m = problem.n_states, len(rows)
    incoming = problem.rows[rows].tocsc()
    # Backwards, from a state to the rows that reach it, and from a row to its state. Unlikely
    # steps are long: a route of them could take exponentially many tries.
    lengths = np.concatenate([1 / np.maximum(incoming.data, 1e-100), np.ones(m)])
    heads = np.concatenate([incoming.indices + n, problem.owner[rows]])
    starts = np.concatenate([incoming.indptr, incoming.nnz + np.arange(1, m + 1)])
    graph = csr_array((lengths, heads.astype(np.int32), starts.astype(np.int32)), (n + m, n + m))
    sources = n + np.flatnonzero(np.isin(rows, goals))
    if not sources.size:
        return np.full(n, -1)
    before = dijkstra(graph, indices=sources, min_only=True, return_predecessors=True)[1][:n]
    return np.where(before < 0, -1, rows[np.maximum(before - n, 0)])


def routes_to_end(problem: Problem, choice: Indices | None = None) -> Indices:
    """Return `routes` to the end of the process, by the rows of `choice` or by any."""
    rows = np.flatnonzero(problem.rewards > -np.inf) if choice is None else choice
    return routes(problem, rows, np.flatnonzero(problem.ends))


def made_to_end(problem: Problem, choice: Indices) -> Indices:
    """Return `choice`, changed where, without a discount, it would never end."""
    if problem.discount < 1 or not (stuck := routes_to_end(problem, choice) < 0).any():
        return choice
    return np.where(stuck, routes_to_end(problem), choice)


def end_components(problem: Problem, among: Mask) -> tuple[Indices, Indices]:
    """Find the largest sets of states that some rows of `among` connect and never leave.

    Returns those rows, and labels from 0 that the states of one set share. Any other state has
    a label of its own.
    """
    n = problem.n_states
    rows = np.flatnonzero(among & ~problem.ends & (problem.rewards > -np.inf))
    table, owner = problem.rows[rows], problem.owner[rows]
    incoming = as_table(table.tocsc())
    entry_rows = np.repeat(np.arange(len(rows)), np.diff(table.indptr))
    tails, heads = owner[entry_rows], table.indices
    # A row that stays put belongs to a set whatever else does, and connects nothing.
    moves = np.bincount(entry_rows[tails != heads], minlength=len(rows)) > 0
    kept = moves.copy()
    while True:
        prune(incoming, owner, kept, np.bincount(owner[kept], minlength=n))
        live = kept[entry_rows]
        graph = csr_array((table.data[live], (tails[live], heads[live])), shape=(n, n))
        labels = connected_components(graph, connection="strong")[1].astype(np.intp)
        leaving = entry_rows[live & (labels[tails] != labels[heads])]
        if not leaving.size:
            return rows[kept | ~moves], _in_order_of_appearance(labels)
        kept[leaving] = False


def collapse(
    problem: Problem, inside: Indices, labels: Indices, stop_rewards: Array
) -> tuple[Problem, Indices]:
    """Merge each end component into one state, which can leave as its members could, or stop.

    stop_rewards : by label, the reward for stopping.
    Returns the new problem, and the old row behind each new one, or -1 for a stop.
    """
    n, n_labels = problem.n_states, int(labels.max()) + 1
    outside = problem.rewards > -np.inf
    outside[inside] = False
    kept, stops = np.flatnonzero(outside), np.unique(labels[problem.owner[inside]])
    merging = csr_array((np.ones(n), (np.arange(n), labels)), shape=(n, n_labels))
    rows = vstack([csr_array((len(stops), n_labels)), problem.rows[kept] @ merging], format="csr")
    owner = np.concatenate([stops, labels[problem.owner[kept]]])
    order = np.argsort(owner, kind="stable")
    merged = replace(
        problem,
        rows=rows[order],
        rewards=np.concatenate([stop_rewards[stops], problem.rewards[kept]])[order],
        first=np.searchsorted(owner[order], np.arange(n_labels + 1)),
    )
    return merged, np.concatenate([np.full(len(stops), -1), kept])[order]


def _in_order_of_appearance(labels: Indices) -> Indices:
    """Renumber labels, so that merging keeps the states' order and with it their locality."""
    return np.argsort(np.argsort(np.unique(labels, return_index=True)[1]))[labels]
