"""The ways to hold a value function. Each maps states (n, d) to values (n, columns).

A column is an action; a state-value function has one.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import clone

from occamkit._arrays import as_input_errors
from occamkit._memory import check_memory
from occamkit._types import Array, Indices
from occamkit.errors import InputError, InputTypeError
from occamkit.rl.batch._features import features_of, fitted_basis
from occamkit.rl.online._task import StateIndex, Task
from occamkit.rl.online._tiles import TileCoding

BLOCK_ROWS = 4096
# A network's pass visits at least this many rows.
PASS_ROWS = 4096
GAP_STRETCH = 5.0


@dataclass(frozen=True, eq=False)
class Weighted:
    """Values that are linear in features. A table is the case of one feature a state.

    weights, counts : (features, columns). A count sums its feature's size over the updates.
    """

    basis: Any
    weights: Array
    counts: Array

    @property
    def is_binary(self) -> bool:
        return isinstance(self.basis, StateIndex | TileCoding)

    def encode(self, states: Array) -> tuple[Indices, Array]:
        """Return the positions (n, k) of the features that may be non-zero, and their values."""
        if self.is_binary:
            table = isinstance(self.basis, StateIndex)
            rows = self.basis(states)[:, None] if table else self.basis._active(states)
            return rows, np.ones(rows.shape)
        features = features_of(self.basis, states)
        if features.shape[1] != len(self.weights):
            raise InputError(
                f"The basis returned {len(self.weights)} features, and then {features.shape[1]}. "
                "It must always return the same number."
            )
        if not sparse.issparse(features):
            rows = np.arange(features.shape[1])[None].repeat(len(states), axis=0)
            return rows, np.ascontiguousarray(features)
        lengths = np.diff(features.indptr)
        used = np.arange(lengths.max()) < lengths[:, None]
        rows, values = np.zeros(used.shape, np.intp), np.zeros(used.shape)
        rows[used], values[used] = features.indices, features.data
        return rows, values

    def __call__(self, states: Array) -> Array:
        blocks = (
            self.encode(states[i : i + BLOCK_ROWS]) for i in range(0, len(states), BLOCK_ROWS)
        )
        return np.vstack([np.einsum("nk,nka->na", x, self.weights[rows]) for rows, x in blocks])

    def at(self, state: Array) -> "LinearPoint":
        rows, values = self.encode(state)
        return LinearPoint(self, rows[0], values[0])


@dataclass(slots=True)
class LinearPoint:
    """One state's features, computed once for the several uses that a step makes of them."""

    owner: Weighted
    rows: Indices
    features: Array

    def values(self) -> Array:
        return self.features @ self.owner.weights.take(self.rows, axis=0)

    def visits(self) -> Array:
        sizes = np.abs(self.features)
        return sizes @ self.owner.counts.take(self.rows, axis=0) / (sizes.sum() or 1.0)

    def gradient(self, column: int) -> tuple[Indices, Array]:
        return self.rows * self.owner.weights.shape[1] + column, self.features


@dataclass(frozen=True, eq=False)
class Differentiable:
    """A value function of any form, such as a network, learned by steps along its gradient.

    function : function(state (d,), weights (k,)) returns the value, and its gradient (k,) for
        the weights.
    weights : (k,) where learning starts. Each action learns its own copy.
    """

    function: Callable[[Array, Array], tuple[float, Array]]
    weights: ArrayLike


@dataclass(frozen=True, eq=False)
class Nonlinear:
    """Values given by a `Differentiable`'s function, with a column of weights each."""

    function: Callable[[Array, Array], tuple[float, Array]]
    weights: Array
    counts: Array

    def __call__(self, states: Array) -> Array:
        return np.array([NonlinearPoint(self, state).values() for state in states])

    def at(self, state: Array) -> "NonlinearPoint":
        return NonlinearPoint(self, state[0])


@dataclass(slots=True)
class NonlinearPoint:
    owner: Nonlinear
    state: Array

    def values(self) -> Array:
        return np.array(
            [float(self.owner.function(self.state, w)[0]) for w in self.owner.weights.T]
        )

    def visits(self) -> Array:
        return np.zeros(self.owner.weights.shape[1])

    def gradient(self, column: int) -> tuple[Indices, Array]:
        weights = self.owner.weights
        slope = np.array(self.owner.function(self.state, weights[:, column])[1], dtype=np.float64)
        if slope.shape != (len(weights),):
            raise InputError(f"The gradient has shape {slope.shape}, but needs ({len(weights)},).")
        return np.arange(column, weights.size, weights.shape[1]), slope


@dataclass(frozen=True, eq=False)
class Regressed:
    """One regressor a column. A column holds a number where all its targets were the same."""

    basis: Any
    models: list[Any]

    @property
    def n_columns(self) -> int:
        return len(self.models)

    def inputs(self, states: Array) -> Any:
        return states if self.basis is None else features_of(self.basis, states)

    def __call__(self, states: Array) -> Array:
        X, values = self.inputs(states), np.empty((len(states), len(self.models)))
        for column, model in enumerate(self.models):
            values[:, column] = model if isinstance(model, float) else np.ravel(model.predict(X))
        return values

    def refit(self, regressor: Any, states: Array, columns: Indices, targets: Array) -> None:
        for column in np.unique(columns):
            X, y = self.inputs(states[columns == column]), targets[columns == column]
            self.models[column] = clone(regressor).fit(X, y) if np.ptp(y) else float(y[0])


@dataclass(frozen=True, eq=False)
class Neural(Regressed):
    """One network, whose inputs end in a flag for each column. A refit is one more pass.

    stretch : the network learns each action's gap below the best this many times as large. Gaps are
        often smaller than its errors (advantage learning: Bellemare and others, 2016).
    """

    n_flags: int
    stretch: float = 1.0

    @property
    def n_columns(self) -> int:
        return self.n_flags

    @property
    def parameters(self) -> Array:
        """The fitted network's own weights and biases, not a copy."""
        return self.models[0].network_.parameters

    def __call__(self, states: Array) -> Array:
        outputs = self._outputs(states)
        best = outputs.max(axis=1, keepdims=True)
        return best + (outputs - best) / self.stretch

    def _outputs(self, states: Array) -> Array:
        (model,), shape = self.models, (len(states), self.n_flags)
        if isinstance(model, float):
            return np.full(shape, model)
        rows = states.repeat(self.n_flags, axis=0)
        return model.predict(self._flagged(rows, np.arange(len(rows)) % shape[1])).reshape(shape)

    def refit(self, regressor: Any, states: Array, columns: Indices, targets: Array) -> None:
        if isinstance(model := self.models[0], float):
            # No error bars are read, so no step need be held out.
            model = clone(regressor).set_params(validation_fraction=0)
        if self.stretch > 1:
            outputs = self._outputs(states)
            gaps = outputs.max(axis=1) - outputs[np.arange(len(states)), columns]
            targets = targets - (1 - 1 / self.stretch) * gaps
        copies = np.full(len(states), max(PASS_ROWS / len(states), 1))
        self.models[0] = model.partial_fit(self._flagged(states, columns), targets, copies)

    def _flagged(self, states: Array, columns: Indices) -> Array:
        X = self.inputs(states)
        flags = columns[:, None] == np.arange(self.n_flags)
        return np.hstack([X.toarray() if sparse.issparse(X) else X, flags])


def is_table(values: Any) -> bool:
    """Return whether the values have one weight for each state and column."""
    return isinstance(getattr(values, "basis", None), StateIndex)


def resumed_values(task: Task, values: Any, initial: float) -> Any:
    """Return a copy to go on learning in. A table grows to hold the task's states."""
    if not is_table(values):
        return copy.deepcopy(values)
    old = values.basis
    index = task.index and old.joined(task.index)
    if index is None or not (task.is_log or len(index) == len(task.index or ())):
        raise InputError(
            f"The table so far holds whole numbers from {old.low.tolist()} to "
            f"{(old.low + old.sizes - 1).tolist()}, and these states lie outside it. Call fit to "
            "start again."
        )
    shape = len(index), values.weights.shape[1]
    check_memory(4.0 * shape[0] * shape[1], "The table of weights", "Use a basis.")
    grown = Weighted(index, np.full(shape, initial), np.zeros(shape))
    rows = index(old.states(np.arange(len(old))))
    grown.weights[rows], grown.counts[rows] = values.weights, values.counts
    return grown


def first_values(task: Task, basis: Any, regressor: Any, n_columns: int, initial: float) -> Any:
    """Return the value function that the arguments ask for, equal to `initial` everywhere."""
    if basis is not None:
        basis = fitted_basis(basis, task.probes)
    if isinstance(regressor, Differentiable):
        if basis is not None or initial:
            raise InputError(
                "A Differentiable sees raw states and starts from its own weights. "
                "Leave out basis and initial_value."
            )
        with as_input_errors():
            start = np.array(regressor.weights, dtype=np.float64).ravel()
        weights = start[:, None].repeat(n_columns, axis=1)
        return Nonlinear(regressor.function, weights, np.zeros_like(weights))
    if regressor is not None:
        if isinstance(regressor, type) or not hasattr(regressor, "get_params"):
            raise InputTypeError(
                "regressor must be a scikit-learn regressor, such as occamkit.gp.GPRegressor(), "
                f"or a Differentiable, not {regressor!r}."
            )
        return Regressed(basis, [float(initial)] * n_columns)

    if basis is None and task.index is not None:
        basis, start = task.index, np.full(len(task.index), float(initial))
    else:
        if basis is None:
            d = task.probes.shape[1]
            basis = TileCoding(n_tiles=8 if d <= 2 else 6 if d <= 4 else 3).fit(task.probes)
        start = _constant_weights(basis, task.probes, initial)
    check_memory(4.0 * len(start) * n_columns, "The table of weights", "Use fewer features.")
    weights = start[:, None].repeat(n_columns, axis=1)
    return Weighted(basis, weights, np.zeros_like(weights))


def _constant_weights(basis: Any, probes: Array, value: float) -> Array:
    """Return the weights whose values come closest to a constant."""
    if isinstance(basis, TileCoding):
        if basis.n_features_in_ != probes.shape[1]:
            raise InputError(
                f"The tiles were fitted to {basis.n_features_in_} columns, but the states have "
                f"{probes.shape[1]}. Pass an unfitted TileCoding."
            )
        return np.full(basis.n_features_out_, value / basis.n_tilings)
    design = features_of(basis, probes if value else probes[:1])
    if not value:
        return np.zeros(design.shape[1])
    return sparse.linalg.lsqr(design, np.full(len(probes), float(value)), atol=1e-12)[0]
