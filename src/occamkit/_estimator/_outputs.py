"""Regression of y (n, k): one fitted model for each output, behind the methods of a single one."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
from sklearn.base import MultiOutputMixin, clone

from occamkit import _checks
from occamkit._arrays import as_checked_array, check_finite, refuse_times
from occamkit._types import Array

Method = TypeVar("Method", bound=Callable[..., Any])


class SeveralOutputs(MultiOutputMixin):
    """Holds `estimators_` after a fit to two or more outputs.

    The attributes in `_stacked` then gain a first axis of length k. The outputs are independent
    given X, so `log_evidence_` is their sum.
    """

    _stacked: ClassVar[tuple[str, ...]] = ()
    estimators_: tuple[Any, ...]

    def _fit_each(
        self, X: Any, Y: Array, *, resume: bool = False, method: str = "fit", **options: Any
    ) -> Self:
        """resume : go on from the last fit's models, if there are as many."""
        earlier = getattr(self, "estimators_", ())
        if not resume:
            _checks.forget_fit(self)
        models = [clone(self) for _ in Y.T]
        if resume and len(earlier) == len(models):
            for model, old in zip(models, earlier, strict=True):
                vars(model).update(vars(old) | vars(model))
        for model, y in zip(models, Y.T, strict=True):
            getattr(model, method)(X, y, **options)
        _checks.forget_fit(self)
        return self._adopt(models)

    def _adopt(self, models: Sequence[Any]) -> Self:
        self.estimators_, first = tuple(models), vars(models[0])
        self.__dict__.update(input_attributes(models[0]))
        for name in self._stacked:
            setattr(self, name, np.array([getattr(model, name) for model in models]))
        if "log_evidence_" in first:
            self.log_evidence_ = float(sum(model.log_evidence_ for model in models))
        self.n_iter_ = max(model.n_iter_ for model in models)
        return self


def input_attributes(estimator: Any) -> dict[str, Any]:
    """Return what a fit has noted of the columns of X."""
    own = vars(estimator)
    return {name: own[name] for name in ("n_features_in_", "feature_names_in_") if name in own}


def several_columns(y: Any) -> Array | None:
    """Return y as (n, k) if it has two or more columns, else None."""
    if y is None or len(getattr(y, "shape", (0, 0))) != 2:
        return None
    refuse_times(y, "y")
    y = as_checked_array(y, "y", ensure_2d=False)
    if y.ndim != 2 or y.shape[1] == 1:
        return None
    check_finite(y, "y")
    return y


def per_output(method: Method) -> Method:
    """Ask each output's model, if there are several.

    Arrays gain a last axis of length k, and anything else becomes a tuple of k.
    """
    signature = inspect.signature(method)

    @wraps(method)
    def for_each(self: Any, *args: Any, **options: Any) -> Any:
        if "estimators_" not in vars(self):
            return method(self, *args, **options)
        _, *given = signature.bind(self, *args, **options).arguments.items()
        arguments = dict(given)
        if "random_state" in arguments:
            # From one seed, every output would get the same draws.
            arguments["random_state"] = _checks.check_random_state(arguments["random_state"])
        return _joined([method(model, **arguments) for model in self.estimators_])

    return cast(Method, for_each)


def _joined(results: Sequence[Any]) -> Any:
    if isinstance(results[0], tuple):
        return tuple(map(_joined, zip(*results, strict=True)))
    return np.stack(results, axis=-1) if isinstance(results[0], np.ndarray) else tuple(results)
