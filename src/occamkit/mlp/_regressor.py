"""Regression by a multilayer perceptron."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from occamkit._checks import check_choice, check_regression_data
from occamkit._estimator._fitting import weighted_fit
from occamkit._estimator._outputs import SeveralOutputs, per_output, several_columns
from occamkit._scoring import Regressor
from occamkit._types import Array, Seed
from occamkit.distributions import Normal
from occamkit.errors import InputError
from occamkit.mlp._base import LAPLACE_ROWS, SLOPE_ROWS, BaseMLP, input_range, last_layers
from occamkit.mlp._last_layer import RegressionLayer, calibrate_variances, mean_square
from occamkit.mlp._losses import error_size, squared_error
from occamkit.mlp._network import Floats, Network
from occamkit.mlp._plan import Task
from occamkit.mlp._rows import Rows, Scaling, blocks
from occamkit.mlp._sensitivity import effective_parameters, variance_beyond
from occamkit.mlp._training import History, mean_loss

_NOISE_LAYERS, _NOISE = (32, 32), Task(error_size, effort=0.2, shrinkage=2.0)
_NATS_TO_VARY = 2.0
# Far from the data, the noise stays between a hundredth and fifty times its typical size.
_LOG_SIZE_RANGE = (-4.6, 3.9)
# The count of effective parameters costs the cube of its rows, and cannot exceed their number.
_COUNTING_SHARE, _MOST_COUNTING_ROWS = 0.02, 1000


class MLPRegressor(SeveralOutputs, Regressor, BaseMLP):
    """A neural network (multilayer perceptron) for regression, with calibrated error bars.

    It scales the inputs and the target itself, and holds out some rows to stop early and to measure
    the noise. For y (n, k), each output gets a network of its own, in `estimators_`.

    Parameters
    ----------
    noise : "constant", or "varying" to let a second, small network learn how the size of the errors
        depends on the inputs. The predicted mean stays the same.
    hidden_layer_sizes : the number of units in each hidden layer; `()` gives a linear model.
    activation : "silu", "relu", "tanh", "logistic" or "identity".
    solver : "adam" or "sgd", which step through batches of rows, or "lbfgs", which uses all rows at
        once and never stops early.
    alpha : the strength of ordinary weight decay (an L2 penalty).
    shrinkage : the strength of Adam's built-in regularisation, which also drops irrelevant inputs.
        0 turns it off. On a small table, "auto" tries several strengths and keeps what does best.
    batch_size, shuffle : the rows in each batch, by default about the square root of their number,
        and whether each epoch takes them in a new order.
    learning_rate, power_t : the schedule: "cosine", "constant", "adaptive", or "invscaling" with
        the exponent `power_t`.
    learning_rate_init : the highest learning rate. "auto" is 0.01 or 0.02.
    max_iter : the number of epochs; by default chosen from the size of the table.
    max_steps : a limit on the number of batches, to which the schedule is shortened.
    early_stopping : keep the epoch with the lowest loss on the held-out rows.
    validation_fraction : the share of rows held out, for early stopping and calibration. By default
        it is a tenth, or up to a fifth of a small table.
    n_iter_no_change, tol : stop after this many epochs in which the loss fell by less than `tol`;
        by default a third of the epochs.
    beta_1, beta_2, epsilon : Adam's two decay rates, and its guard against division by zero.
    momentum, nesterovs_momentum : the momentum of "sgd", and whether it looks one step ahead.
    max_fun : the limit on evaluations of the loss by "lbfgs".
    warm_start : let `fit` continue from the last fit.
    random_state : the seed for the first weights, the held-out rows and the batches.
    verbose : print the loss after each epoch.

    Examples
    --------
    >>> import numpy as np
    >>> from occamkit.mlp import MLPRegressor
    >>> X = np.linspace(-1, 1, 200)[:, None]
    >>> model = MLPRegressor(16, solver="lbfgs", tol=1e-4, random_state=0).fit(X, 10 * X[:, 0])
    >>> model.predict([[-0.5], [0.5]]).round().tolist()
    [-5.0, 5.0]
    """

    target_mean_: float
    target_scale_: float

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] | int = (128, 128),
        activation: str = "silu",
        *,
        noise: str = "constant",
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
        super().__init__(
            hidden_layer_sizes,
            activation,
            solver=solver,
            alpha=alpha,
            shrinkage=shrinkage,
            batch_size=batch_size,
            learning_rate=learning_rate,
            learning_rate_init=learning_rate_init,
            power_t=power_t,
            max_iter=max_iter,
            max_steps=max_steps,
            shuffle=shuffle,
            random_state=random_state,
            tol=tol,
            verbose=verbose,
            warm_start=warm_start,
            momentum=momentum,
            nesterovs_momentum=nesterovs_momentum,
            early_stopping=early_stopping,
            validation_fraction=validation_fraction,
            beta_1=beta_1,
            beta_2=beta_2,
            epsilon=epsilon,
            n_iter_no_change=n_iter_no_change,
            max_fun=max_fun,
        )
        self.noise = noise

    @weighted_fit
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the network. A sample weight of k counts as k copies of the row."""
        return self._fit(X, y, sample_weight, partial=False)

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Go on training, for one pass over these rows. The error bars then rest on them alone."""
        return self._fit(X, y, sample_weight, partial=True)

    def _fit(self, X: Any, y: Any, sample_weight: ArrayLike | None, *, partial: bool) -> Self:
        check_choice("noise", self.noise, ("constant", "varying"))
        Y = several_columns(y)
        if partial and hasattr(self, "n_iter_"):
            n_outputs = len(getattr(self, "estimators_", [self]))
            if n_outputs != (1 if Y is None else Y.shape[1]):
                raise InputError(
                    f"y had {n_outputs} column(s) in the earlier calls. Give partial_fit the same "
                    "number, or start again with fit."
                )
        if Y is not None:
            resume, method = partial or self.warm_start, "partial_fit" if partial else "fit"
            return self._fit_each(X, Y, resume=resume, method=method, sample_weight=sample_weight)
        rng, resumes = self._begin_fit(partial), self._resumes(partial)
        X, y = check_regression_data(self, X, y, reset=not resumes, accept_sparse="csr")
        sample = self._prepare(X, y, sample_weight, rng, partial)
        start = self._start(np.zeros(1), sample, rng, partial)
        target = _target_scaling(sample.rows)
        if resumes and (partial or self.target_scale_):
            old = Scaling(np.array([self.target_mean_]), np.array([self.target_scale_ or np.inf]))
            target = old.pooled(target, sample.share)
            # The last layer undoes the change of scaling, so the function stays the same.
            weights, bias = start.layers[-1]
            weights *= old.spread / target.scale
            bias[:] = bias * (old.spread / target.scale) + target(old.centre)
        rows = _with_targets(sample.rows, target(sample.rows[0].y))

        task = Task(squared_error)
        if partial:
            network, history = self._take_pass(start, task, rows[0], sample.share, rng)
        else:
            network, history = self._minimize(start, task, rows, rng)
        varies = self.noise == "varying"
        self.noise_network_ = self._learn_noise(network, rows, rng) if varies else None
        self._calibrate(network, rows, history, rng, partial)
        self.target_mean_, self.target_scale_ = target.centre.item(), target.spread.item()
        self._store(network, sample, history)
        return self

    def _learn_noise(
        self, network: Network, rows: tuple[Rows, Rows], rng: np.random.Generator
    ) -> Network | None:
        """Return a network for the log size of the errors, if it beats a constant when held out."""
        training, held = rows
        quick = network.astype(np.float32)
        fitted = np.concatenate([quick.values(x)[-1][:, 0] for _, x in blocks(training.X)])
        sizes = np.abs(training.y - fitted)
        # Training errors are smaller than new ones, so each set is measured against its own.
        typical = [np.average(sizes[part.index], weights=part.weights) for part in rows]
        if held is training or min(typical) == 0:
            return None
        relative = sizes / typical[0]
        relative[held.index] = sizes[held.index] / typical[1]
        rows = _with_targets(rows, relative)
        start = Network.random((self.n_features_in_, *_NOISE_LAYERS, 1), "silu", rng)
        learned, _ = self._minimize(start, _NOISE, rows, rng)
        gain = mean_loss(start, error_size, rows[1]) - mean_loss(learned, error_size, rows[1])
        return learned if gain * len(held) > _NATS_TO_VARY else None

    def _relative_noise(self, scaled: Floats) -> Array:
        """Return the noise variance at scaled inputs, up to one factor."""
        if self.noise_network_ is None:
            return np.ones(len(scaled))
        log_size = self.noise_network_.values(scaled)[-1][:, 0]
        return np.exp(2 * np.clip(log_size, *_LOG_SIZE_RANGE), dtype=np.float64)

    def _calibrate(
        self,
        network: Network,
        rows: tuple[Rows, Rows],
        history: History,
        rng: np.random.Generator,
        partial: bool,
    ) -> None:
        training, held = (part.at_most(LAPLACE_ROWS, rng) for part in rows)
        training_noise, noise = (
            np.concatenate([self._relative_noise(x) for _, x in blocks(part.X, part.index)])
            for part in (training, held)
        )
        features, outputs = last_layers(network, held)
        errors = held.targets - outputs[:, 0]
        if held is training:
            # Training errors flatter, so add two rows that miss by the target's whole spread.
            errors = np.hypot(errors, np.sqrt(2 / (len(held) + 2)))
        level = mean_square(errors, noise, held.weights)
        precisions = training.weights / (level * training_noise)
        training_features = last_layers(network, training)[0]
        layer = RegressionLayer.fit(training_features, precisions, network.layers[-1][0])
        if not partial:
            # The sum of precision times variance counts a posterior's effective parameters. The
            # last layer's variance is scaled up to the count of the whole network.
            size = np.clip(_COUNTING_SHARE * len(rows[0]), SLOPE_ROWS, _MOST_COUNTING_ROWS)
            sample = training.reweighted(precisions).at_most(int(size), rng)
            count = effective_parameters(network, sample.X[sample.index], sample.weights)
            own_count = np.sum(precisions * layer.variance(training_features))
            layer = layer.widened(max(count / own_count, 1), history.disagreement)
            layer = replace(layer, input_range=input_range(network, training, rng))
        self.last_layer_ = layer
        latent = self.last_layer_.variance(features)
        factors = calibrate_variances(errors, level * noise, latent, held.weights)
        self.noise_factor_, self.latent_factor_ = level * factors[0], factors[1]

    def _normal(self, X: ArrayLike, *, with_noise: bool) -> Normal:
        means, variances = [], []
        for values in self._passes(X):
            variance = self.latent_factor_ * self.last_layer_.variance(values[-2])
            variance += variance_beyond(self.last_layer_.input_range, values[0])
            if with_noise:
                variance += self.noise_factor_ * self._relative_noise(values[0])
            means.append(values[-1][:, 0])
            variances.append(variance)
        mean, std = np.concatenate(means), np.sqrt(np.concatenate(variances))
        return Normal(self.target_mean_ + self.target_scale_ * mean, self.target_scale_ * std)

    @per_output
    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Return the predictive mean, and on request its standard deviation with the noise."""
        if return_std:
            dist = self.predict_dist(X)
            return dist.loc, dist.scale
        scaled = np.concatenate([values[-1][:, 0] for values in self._passes(X)])
        return self.target_mean_ + self.target_scale_ * scaled

    @per_output
    def predict_dist(self, X: ArrayLike) -> Normal:
        """Return the distribution of a new observation at each row."""
        return self._normal(X, with_noise=True)

    @per_output
    def predict_latent(self, X: ArrayLike) -> Normal:
        """Return the distribution of the regression function at each row, without the noise."""
        return self._normal(X, with_noise=False)


def _target_scaling(rows: tuple[Rows, Rows]) -> Scaling:
    """Return the training targets' mean, and the spread of all targets about it."""
    training, y = rows[0], rows[0].y[:, None]
    unit = Scaling.of_range(y, np.arange(len(y)))
    if np.isinf(unit.scale[0]):
        return unit
    within = unit(y)[:, 0]
    mean = np.average(within[training.index], weights=training.weights)
    squares = sum(np.sum(part.weights * (within[part.index] - mean) ** 2) for part in rows)
    spread = np.sqrt(squares / sum(part.weights.sum() for part in rows))
    return Scaling(unit.centre + unit.scale * mean, unit.scale * spread)


def _with_targets(rows: tuple[Rows, Rows], y: Floats) -> tuple[Rows, Rows]:
    training = replace(rows[0], y=y.astype(np.float32))
    return training, training if rows[1] is rows[0] else replace(rows[1], y=training.y)
