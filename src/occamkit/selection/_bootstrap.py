"""How much a model's parameters would vary between data sets, judged from one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier

from occamkit._arrays import as_float_array
from occamkit._checks import check_count, check_fraction, check_random_state
from occamkit._types import Array, Seed
from occamkit.errors import InputError
from occamkit.selection._data import as_table, check_outcomes, take_rows
from occamkit.selection._models import check_model, final_step


@dataclass(frozen=True, eq=False)
class BootstrapParameters:
    """A parameter's `estimate` from all rows, and its `draws` (n_repeats, ...) from resamples."""

    estimate: Array
    standard_error: Array
    draws: Array = field(repr=False)

    def interval(self, level: float = 0.95) -> tuple[Array, Array]:
        """Return the bounds that hold the central share `level` of the draws."""
        check_fraction(level=level)
        lower, upper = np.quantile(self.draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
        return lower, upper


def bootstrap_parameters(
    model: Any,
    X: Any,
    y: ArrayLike | None = None,
    *,
    parameter: str | Callable[[Any], ArrayLike] = "coef_",
    n_repeats: int = 200,
    random_state: Seed = 0,
) -> BootstrapParameters:
    """Refit the model to rows drawn with replacement, and collect one of its parameters.

    parameter : the name of a fitted attribute, of the last step if the model is a pipeline; or a
        function of the fitted model.

    Rows must be independent. A classifier's are drawn within each class, so that none is lost.
    A model that tunes itself on held-out rows meets copies of them, and then tunes too boldly.
    A parameter whose sign or order is arbitrary, as principal axes' are, may flip between fits:
    pass a function that aligns it.
    """
    check_model(model)
    check_count(minimum=2, n_repeats=n_repeats)
    X, classify = as_table(X), is_classifier(model)
    targets = None if y is None else check_outcomes(model, X, y, classify=classify)
    rng, everyone = check_random_state(random_state), np.arange(X.shape[0])
    strata = [everyone]
    if classify and targets is not None:
        strata = [everyone[targets == label] for label in np.unique(targets)]

    def fitted(rows: Any) -> Array:
        fit = clone(model).fit(take_rows(X, rows), None if targets is None else targets[rows])
        if not (callable(parameter) or hasattr(final_step(fit), str(parameter))):
            kind = type(final_step(fit)).__name__
            raise InputError(f"A fitted {kind} has no {parameter!r}. Name another parameter.")
        value = parameter(fit) if callable(parameter) else getattr(final_step(fit), parameter)
        return as_float_array(value)

    estimate = fitted(everyone)
    draws = np.empty((n_repeats, *estimate.shape))
    for repeat in range(n_repeats):
        draw = fitted(np.concatenate([rng.choice(rows, len(rows)) for rows in strata]))
        if draw.shape != estimate.shape or not np.isfinite(draw).all():
            raise InputError(
                f"On resample {repeat} the parameter is not finite, or lacks the shape "
                f"{estimate.shape} that it has when fitted to all rows. Pass a function of the "
                "model whose result has a fixed shape, such as its predictions."
            )
        draws[repeat] = draw
    return BootstrapParameters(estimate, draws.std(axis=0, ddof=1), draws)
