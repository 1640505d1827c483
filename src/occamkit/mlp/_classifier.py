"""Classification by a multilayer perceptron."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from occamkit._checks import check_classification_data, check_fitted
from occamkit._classifier import LogProbabilityClassifier, stream_classes
from occamkit._estimator._fitting import weighted_fit
from occamkit._types import Array
from occamkit.errors import InputError
from occamkit.mlp._base import LAPLACE_ROWS, BaseMLP, input_range, last_layers
from occamkit.mlp._last_layer import ClassLayer
from occamkit.mlp._losses import cross_entropy
from occamkit.mlp._plan import Task

# A label tells less than a number does, so it supports less training and needs more shrinkage.
_CLASSES = Task(cross_entropy, effort=0.5, shrinkage=2.0, members=(0.25, 1, 2, 4))


class MLPClassifier(LogProbabilityClassifier, BaseMLP):
    """A neural network (multilayer perceptron) for classes, with calibrated probabilities.

    It scales the inputs itself, and holds out some rows to stop early and to calibrate.

    Parameters
    ----------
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
    >>> from occamkit.mlp import MLPClassifier
    >>> X = np.linspace(-1, 1, 200)[:, None]
    >>> model = MLPClassifier(16, max_steps=200, random_state=0).fit(X, X[:, 0] > 0)
    >>> model.predict([[-0.5], [0.5]]).tolist()
    [False, True]
    """

    @weighted_fit
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the network. A sample weight of k counts as k copies of the row."""
        return self._fit(X, y, None, sample_weight, partial=False)

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Go on training, for one pass over these rows. The calibration then rests on them alone.

        classes : all the labels that will ever come, if the first call's y lacks some.
        """
        return self._fit(X, y, classes, sample_weight, partial=True)

    def _fit(
        self, X: Any, y: Any, named: Any, sample_weight: ArrayLike | None, *, partial: bool
    ) -> Self:
        rng, resumes = self._begin_fit(partial), self._resumes(partial)
        X, classes, codes = check_classification_data(
            self, X, y, reset=not resumes, accept_sparse="csr"
        )
        if partial:
            present = classes
            classes = stream_classes(present, named, self.classes_ if resumes else None)
            codes = np.searchsorted(classes, present)[codes]
        if len(classes) < 2:
            raise InputError(f"y holds only one class, {classes.tolist()[0]!r}. Give two or more.")
        if resumes and not np.array_equal(classes, self.classes_):
            raise InputError(
                f"warm_start needs the classes {self.classes_.tolist()} again, "
                f"but y has {classes.tolist()}. Set warm_start=False."
            )
        sample = self._prepare(X, codes, sample_weight, rng, partial)
        rows = sample.rows
        totals = np.bincount(rows[0].targets, rows[0].weights, len(classes))
        if partial:
            # A class that the first chunk lacks must not start out as impossible.
            totals += rows[0].weights.min()
        start = self._start(np.log(totals / totals.max() + 1e-12), sample, rng, partial)
        if partial:
            network, history = self._take_pass(start, _CLASSES, rows[0], sample.share, rng)
        else:
            network, history = self._minimize(start, _CLASSES, rows, rng)

        samples = (part.at_most(LAPLACE_ROWS, rng) for part in rows)
        training, held = ((*last_layers(network, s), s.targets, s.weights) for s in samples)
        unseen = None if rows[1] is rows[0] else held
        layer = ClassLayer.fit(training, unseen, network.layers[-1][0])
        known = None if partial else input_range(network, rows[0], rng)
        self.last_layer_ = replace(layer, input_range=known)
        self.classes_ = classes
        self._store(network, sample, history)
        return self

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Return each class's log probability (n, k), averaged over the last layer's posterior."""
        passes = self._passes(X)
        return np.vstack([self.last_layer_.log_probabilities(v[0], *v[-2:]) for v in passes])

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the likeliest class of each row."""
        check_fitted(self)
        if len(self.classes_) > 2:
            return super().predict(X)
        # Of two classes, the higher score wins whatever the posterior's variance.
        return self.classes_[np.vstack([values[-1] for values in self._passes(X)]).argmax(axis=1)]
