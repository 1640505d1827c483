"""Lists of models, and what lies inside pipelines and parameter searches."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from occamkit.errors import InputError, InputTypeError

Models: TypeAlias = Mapping[Any, Any] | Iterable[Any]


def named_models(models: Models) -> dict[str, Any]:
    """Return models by name, from a mapping, (name, model) pairs, or a list of models."""
    if isinstance(models, str) or hasattr(models, "fit") or not isinstance(models, Iterable):
        raise InputTypeError(f"Give a list or dict of models, not a {type(models).__name__}.")
    entries = list(models.items() if isinstance(models, Mapping) else models)
    if not entries:
        raise InputError("There are no models. Give at least one.")
    named: dict[str, Any] = {}
    repeats: Counter[str] = Counter()
    for entry in entries:
        if isinstance(entry, tuple) and len(entry) == 2:
            name, model = str(entry[0]), entry[1]
        else:
            kind, model = type(final_step(entry)).__name__, entry
            repeats[kind] += 1
            name = kind if repeats[kind] == 1 else f"{kind}-{repeats[kind]}"
        check_model(model)
        if name in named:
            raise InputError(f"Two models are named {name!r}. Rename one.")
        named[name] = model
    return named


def check_model(model: Any) -> None:
    """Require something that can be cloned and fitted."""
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "get_params")):
        raise InputTypeError(f"{model!r} is not a model. Give an instance of an estimator.")


def check_task(models: dict[str, Any], *, classify: bool) -> None:
    """Require every model to be a classifier, or none."""
    for name, model in models.items():
        if is_classifier(model) != classify:
            kind = "classifier" if classify else "regressor"
            raise InputTypeError(f"{name!r} is not a {kind}. Give only {kind}s here.")


def final_step(model: Any) -> Any:
    """Return the estimator that makes the predictions."""
    if isinstance(model, Pipeline):
        return final_step(model[-1])
    if hasattr(model, "best_estimator_"):
        return final_step(model.best_estimator_)
    return model


def has_distribution(fitted: Any) -> bool:
    """Tell whether `predict_dist` can serve this fitted model."""
    return any(hasattr(final_step(fitted), name) for name in ("predict_dist", "predict_proba"))
