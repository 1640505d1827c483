"""What the regressor and the classifier share: arguments, training, and passes in blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from occamkit._checks import (
    check_choice,
    check_count,
    check_fitted,
    check_new_inputs,
    check_non_negative,
    check_positive,
    check_random_state,
    check_sample_weight,
    forget_fit,
    warn_iteration_cap,
)
from occamkit._estimator._outputs import per_output
from occamkit._memory import check_memory
from occamkit._types import Array, Seed
from occamkit.errors import InputError
from occamkit.mlp._network import ACTIVATIONS, Network, count_parameters
from occamkit.mlp._plan import Plan, Task
from occamkit.mlp._rows import Rows, Scaling, blocks, distinct_rows, hold_out
from occamkit.mlp._sensitivity import measure_range
from occamkit.mlp._training import LBFGS_ITERATIONS, History, descend, run_lbfgs, take_pass

# Rows enough to estimate the last layer's Hessian.
LAPLACE_ROWS = 20_000
# Rows enough to estimate the network's typical derivatives.
SLOPE_ROWS = 200
# In standard deviations. Farther out, a variance may overflow.
_FARTHEST = 1e100
# The scaling of fewer rows is too erratic to be worth carrying into the weights.
_SETTLED_ROWS = 20


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows of one call, ready to train on.

    rows : the training and the held-out ones.
    seen, share : the weight of all rows so far, and the part that these have in the scalings.
    """

    rows: tuple[Rows, Rows]
    scaling: Scaling
    seen: float
    share: float


def last_layers(network: Network, rows: Rows) -> tuple[Array, Array]:
    """Return the last hidden layer (n, h) and the outputs (n, k) at these rows."""
    features, outputs = (np.empty((len(rows), size)) for size in network.sizes[-2:])
    for place, block in blocks(rows.X, rows.index):
        features[place], outputs[place] = network.values(block)[-2:]
    return features, outputs


def input_range(network: Network, rows: Rows, rng: np.random.Generator) -> Array:
    """Return `measure_range` of the whole table, with the slopes at some of these rows."""
    return measure_range(network, rows.X, rows.X[rows.at_most(SLOPE_ROWS, rng).index])


class BaseMLP(BaseEstimator):
    """A multilayer perceptron. docs/mlp.md describes the arguments."""

    network_: Network
    input_scaling_: Scaling

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] | int = (128, 128),
        activation: str = "silu",
        *,
        solver: str = "adam",
        alpha: float = 0.0,
        shrinkage: float | str = "auto",
        batch_size: int | str = "auto",
        learning_rate: str = "cosine",
        learning_rate_init: float | str = "auto",
        power_t: float = 0.5,
        max_iter: int | None = None,
        max_steps: int | None = None,
        shuffle: bool = True,
        random_state: Seed = None,
        tol: float = 0.0,
        verbose: bool = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = True,
        validation_fraction: float | None = None,
        beta_1: float = 0.9,
        beta_2: float = 0.99,
        epsilon: float = 1e-8,
        n_iter_no_change: int | None = None,
        max_fun: int = 15_000,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.solver = solver
        self.alpha = alpha
        self.shrinkage = shrinkage
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.learning_rate_init = learning_rate_init
        self.power_t = power_t
        self.max_iter = max_iter
        self.max_steps = max_steps
        self.shuffle = shuffle
        self.random_state = random_state
        self.tol = tol
        self.verbose = verbose
        self.warm_start = warm_start
        self.momentum = momentum
        self.nesterovs_momentum = nesterovs_momentum
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.epsilon = epsilon
        self.n_iter_no_change = n_iter_no_change
        self.max_fun = max_fun

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    @per_output
    def coefs_(self) -> list[Any]:
        """Each layer's weights (n_in, n_out), between scaled inputs and scaled outputs."""
        check_fitted(self)
        return [weights for weights, _ in self.network_.layers]

    @property
    @per_output
    def intercepts_(self) -> list[Any]:
        """Each layer's biases (n_out,)."""
        check_fitted(self)
        return [bias for _, bias in self.network_.layers]

    @property
    def _takes_passes(self) -> bool:
        """Whether `partial_fit` can be used. The learners of `rl` ask."""
        return self.solver != "lbfgs"

    def _resumes(self, partial: bool) -> bool:
        return (partial or self.warm_start) and hasattr(self, "network_")

    def _hidden_sizes(self) -> tuple[int, ...]:
        given: Any = self.hidden_layer_sizes
        sizes = tuple(given) if np.iterable(given) else (given,)
        if not all(isinstance(size, Integral) and int(size) > 0 for size in sizes):
            raise InputError(
                "hidden_layer_sizes must be whole numbers of at least 1, such as (64, 64), not "
                f"{given!r}."
            )
        return tuple(map(int, sizes))

    def _begin_fit(self, partial: bool) -> np.random.Generator:
        self._check_arguments()
        if partial and not self._takes_passes:
            raise InputError(
                "partial_fit trains on batches of rows, which solver='lbfgs' cannot do. "
                "Use solver='adam' or 'sgd'."
            )
        if not self._resumes(partial):
            forget_fit(self)
        rng = check_random_state(self.random_state)
        if partial:
            # One seed must not shuffle every pass alike.
            return np.random.default_rng([int(rng.integers(2**63)), getattr(self, "n_steps_", 0)])
        return rng

    def _check_arguments(self) -> None:
        check_choice("activation", self.activation, tuple(ACTIVATIONS))
        check_choice("solver", self.solver, ("adam", "sgd", "lbfgs"))
        schedules = ("cosine", "constant", "invscaling", "adaptive")
        check_choice("learning_rate", self.learning_rate, schedules)
        for name in ("shuffle", "warm_start", "nesterovs_momentum", "early_stopping"):
            check_choice(name, getattr(self, name), (True, False))
        check_non_negative(alpha=self.alpha, tol=self.tol, power_t=self.power_t)
        if self.shrinkage != "auto":
            check_non_negative(shrinkage=self.shrinkage)
        check_positive(epsilon=self.epsilon)
        check_count(max_fun=self.max_fun)
        if self.batch_size != "auto":
            check_count(batch_size=self.batch_size)
        if self.learning_rate_init != "auto":
            check_positive(learning_rate_init=self.learning_rate_init)
        for name in ("max_iter", "max_steps", "n_iter_no_change"):
            if (value := getattr(self, name)) is not None:
                check_count(**{name: value})
        shares = {"momentum": self.momentum, "beta_1": self.beta_1, "beta_2": self.beta_2}
        if self.validation_fraction is not None:
            shares["validation_fraction"] = self.validation_fraction
        check_non_negative(**shares)
        for name, value in shares.items():
            if value >= 1:
                raise InputError(f"{name} must be below 1, not {value!r}.")

    def _prepare(
        self,
        X: Any,
        y: NDArray[Any],
        sample_weight: ArrayLike | None,
        rng: np.random.Generator,
        partial: bool,
    ) -> Sample:
        """Scale the rows, and hold some out, stratified if y holds codes."""
        weights = check_sample_weight(sample_weight, len(y))
        seen = float(len(y) if weights is None else weights.sum())
        earlier, share = None, 1.0
        if self._resumes(partial):
            earlier, share = self.input_scaling_, 0.0
            if partial:
                own, seen = seen, seen + getattr(self, "n_samples_seen_", seen)
                share = own / seen
        rows, scaling, are_counts = distinct_rows(
            X, y, weights, earlier, share, in_order=not self.shuffle
        )
        strata = rows.y if y.dtype.kind == "i" else np.zeros(len(rows), np.intp)
        # A chunk that comes again holds out the same rows, which so stay unseen.
        rng = np.random.default_rng(0) if partial else rng
        split = hold_out(rows, self.validation_fraction, strata, are_counts, rng)
        return Sample(split, scaling, seen, share)

    def _start(
        self, output_bias: Array, sample: Sample, rng: np.random.Generator, partial: bool
    ) -> Network:
        """Return the network that training starts from."""
        sizes = (self.n_features_in_, *self._hidden_sizes(), len(output_bias))
        if self._resumes(partial):
            if (sizes, self.activation) != (self.network_.sizes, self.network_.activation):
                raise InputError(
                    "warm_start and partial_fit continue with the fitted network, so cannot change "
                    "the layers or the activation. Call fit with warm_start=False."
                )
            network = self.network_.astype(np.float64)
            if partial and sample.seen * (1 - sample.share) >= _SETTLED_ROWS:
                # The first layer undoes the change of scaling, so the function stays the same.
                (weights, bias), old, new = network.layers[0], self.input_scaling_, sample.scaling
                bias += old(new.centre) @ weights
                weights *= (new.spread / old.scale)[:, None]
            return network
        needed = 5 * count_parameters(sizes) + (2 * LAPLACE_ROWS + 3 * sizes[-2]) * sizes[-2]
        check_memory(needed, f"A network of layers {sizes}", "Lower hidden_layer_sizes.")
        network = Network.random(sizes, self.activation, rng)
        network.layers[-1][1][:] = output_bias
        return network

    def _minimize(
        self, start: Network, task: Task, rows: tuple[Rows, Rows], rng: np.random.Generator
    ) -> tuple[Network, History]:
        if self.solver == "lbfgs":
            network, history = run_lbfgs(self, start, task.loss, rows[0])
        else:
            known = {"is_new": not self._resumes(False), "compares": rows[1] is not rows[0]}
            plan = Plan.choose(self, start, rows[0].epoch_size, task, **known)
            network, history = descend(self, plan, start, task.loss, rows, rng)
        if history.hit_cap:
            warn_iteration_cap("The network's training", self.max_iter or LBFGS_ITERATIONS)
        return network, history

    def _take_pass(
        self, start: Network, task: Task, rows: Rows, share: float, rng: np.random.Generator
    ) -> tuple[Network, History]:
        """Train for one more epoch, and return the history of all so far."""
        rows = replace(rows, is_chunk=True)
        plan = Plan.choose(self, start, rows.epoch_size, task, is_new=False, compares=False)
        plan = plan.one_pass(self, share)
        optimizer = getattr(self, "optimizer_", None)
        network, history = take_pass(self, plan, start, task.loss, rows, optimizer, rng)
        history.training = [*getattr(self, "loss_curve_", ()), *history.training]
        history.n_steps += getattr(self, "n_steps_", 0)
        return network, history

    def _store(self, network: Network, sample: Sample, history: History) -> None:
        self.network_, self.input_scaling_ = network, sample.scaling
        self.n_samples_seen_, self.optimizer_ = sample.seen, history.optimizer
        self.loss_curve_, self.validation_loss_curve_ = history.training, history.held_out
        self.loss_, self.n_iter_ = history.training[-1], len(history.training)
        self.n_steps_, self.n_layers_ = history.n_steps, len(network.sizes)
        self.shrinkage_ = history.shrinkage

    def _passes(self, X: ArrayLike) -> Iterator[list[Any]]:
        """Yield every layer's values, for one block of new rows after another."""
        X = check_new_inputs(self, X, accept_sparse="csr")
        for place, block in blocks(X):
            with np.errstate(over="ignore"):
                scaled = self.input_scaling_(block)
            if max(scaled.max(), -scaled.min()) > _FARTHEST:
                row, column = np.argwhere(np.abs(scaled) > _FARTHEST)[0]
                raise InputError(
                    f"X has {block[row, column]:.3g} at row {place.start + row}, column {column}, "
                    "too far from the training data to compute with. Correct or remove it."
                )
            yield self.network_.values(scaled)
