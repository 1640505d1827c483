"""The errors that code written for scikit-learn must also recognise. Import them from `errors`."""

from sklearn import exceptions

from occamkit.errors import OccamError, OccamWarning


class NotFittedError(OccamError, exceptions.NotFittedError):
    """A model was used before `fit`."""


class ConvergenceWarning(OccamWarning, exceptions.ConvergenceWarning):
    """A solver stopped at its cap, or its problem has no finite solution."""
