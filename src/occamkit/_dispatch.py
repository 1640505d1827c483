"""Predictive distributions through wrappers that do not forward `predict_dist`."""

from typing import Any

from sklearn.pipeline import Pipeline

from occamkit.distributions import Categorical, Predictive
from occamkit.errors import InputTypeError


def predict_dist(model: Any, X: Any) -> Predictive:
    """Return the prediction of a model, or of one inside pipelines and parameter searches.

    Any classifier with `predict_proba` gives a `Categorical`.
    """
    if hasattr(model, "predict_dist"):
        return model.predict_dist(X)
    if isinstance(model, Pipeline):
        for _, step in model.steps[:-1]:
            X = X if step is None or step == "passthrough" else step.transform(X)
        return predict_dist(model[-1], X)
    if hasattr(model, "best_estimator_"):
        return predict_dist(model.best_estimator_, X)
    if hasattr(model, "predict_proba"):
        return Categorical(model.predict_proba(X), model.classes_)
    raise InputTypeError(
        f"{type(model).__name__} gives no predictive distribution. Use a fitted model that has "
        "predict_dist or predict_proba, alone or as the last step of a pipeline."
    )
