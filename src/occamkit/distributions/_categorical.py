"""A distribution over class labels."""

from dataclasses import dataclass
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import entr

from occamkit._arrays import as_label_array
from occamkit._types import Array, Indices
from occamkit.distributions._arguments import as_finite, check_broadcasts, normalized
from occamkit.distributions._predictive import Predictive
from occamkit.errors import InputError, InputTypeError


@dataclass(init=False, eq=False)
class Categorical(Predictive):
    """Probabilities `probs` (n, k) of the k labels in `classes`, which default to 0 … k - 1.

    Labels have no order or size, so the mean, variance, cdf and quantiles raise an error.

    >>> from occamkit.distributions import Categorical
    >>> Categorical([[0.2, 0.8], [0.6, 0.4]], classes=["no", "yes"]).mode().tolist()
    ['yes', 'no']
    """

    probs: Array
    classes: NDArray[Any]

    def __init__(self, probs: ArrayLike, classes: ArrayLike | None = None) -> None:
        probs = np.atleast_2d(as_finite(probs, "probs"))
        self.classes = np.arange(probs.shape[-1]) if classes is None else np.asarray(classes)
        if probs.ndim != 2 or self.classes.shape != probs.shape[1:]:
            raise InputError(
                f"probs has shape {probs.shape} and classes {self.classes.shape}. "
                "Give one column of probabilities for each class."
            )
        if len(set(self.classes.tolist())) < len(self.classes):
            raise InputError("classes holds a label twice. Add its columns of probs together.")
        self.probs = normalized(probs, "probs")

    def __len__(self) -> int:
        return len(self.probs)

    def class_indices(self, labels: ArrayLike) -> Indices:
        """Return each label's column in `probs`, in the shape of `labels`."""
        labels = as_label_array(labels)
        columns = {label: column for column, label in enumerate(self.classes.tolist())}
        try:
            indices = [columns[label] for label in labels.ravel().tolist()]
        except KeyError as error:
            known = ", ".join(repr(label) for label in self.classes[:10].tolist())
            more = ", …" if len(self.classes) > 10 else ""
            raise InputError(
                f"The label {error.args[0]!r} is not one of the classes ({known}{more}). "
                "Correct it, or fit the model on data that has it."
            ) from None
        except TypeError as error:
            raise InputTypeError(f"labels must be numbers or text: {error}.") from error
        return np.array(indices, dtype=np.intp).reshape(labels.shape)

    @np.errstate(divide="ignore")
    def logpdf(self, labels: ArrayLike) -> Array:
        """Return the log probability of the labels."""
        columns = self.class_indices(labels)
        check_broadcasts(columns.shape, len(self), "labels")
        return np.log(self.probs[np.arange(len(self)), columns])

    def mode(self) -> NDArray[Any]:
        """Return each row's most probable label (n,); the first of the classes that tie."""
        return self.classes[self.probs.argmax(axis=1)]

    def entropy(self) -> Array:
        """Return each row's entropy in nats, shape (n,)."""
        return entr(self.probs).sum(axis=1)

    def mean(self) -> NoReturn:
        raise _not_numeric("mean")

    def variance(self) -> NoReturn:
        raise _not_numeric("variance")

    def cdf(self, y: ArrayLike) -> NoReturn:
        raise _not_numeric("cdf")

    def icdf(self, q: ArrayLike) -> NoReturn:
        raise _not_numeric("quantiles")

    def _take(self, rows: Indices) -> Self:
        return type(self)(self.probs[rows], self.classes)

    def _sample(self, size: int, rng: np.random.Generator) -> NDArray[Any]:
        cumulative = self.probs.cumsum(axis=1).T
        position = rng.random((size, len(self))) * cumulative[-1]
        columns = np.zeros(position.shape, dtype=np.intp)
        for end in cumulative[:-1]:
            columns += position >= end
        return self.classes[columns]


def _not_numeric(what: str) -> InputTypeError:
    return InputTypeError(f"A distribution over classes has no {what}. Use probs or mode().")
