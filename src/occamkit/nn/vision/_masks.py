"""Masks, which give each pixel a class: checking them, and measuring their overlap."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamkit._arrays import as_array
from occamkit._types import Array
from occamkit.errors import InputError, InputTypeError


def dice(predicted: Any, masks: Any, label: int = 1, *, unlabelled: int = -1) -> float:
    """Return 2 |A and B| / (|A| + |B|) for the pixels of one class, pooled over all the masks.

    Pixels that are `unlabelled` in `masks` do not count.
    """
    iou = mask_iou(predicted, masks, unlabelled=unlabelled).get(label)
    if iou is None:
        raise InputError(f"No pixel has the label {label!r}. Set label to the class of interest.")
    return 2 * iou / (1 + iou)


def mask_iou(predicted: Any, masks: Any, *, unlabelled: int = -1) -> dict[int, float]:
    """Return |A and B| / |A or B| for each class in either, pooled over all the masks."""
    guess, truth = _labelled_pixels(predicted, masks, unlabelled)
    classes = np.union1d(guess, truth)

    def count(pixels: NDArray[Any]) -> Array:
        return np.bincount(np.searchsorted(classes, pixels), minlength=len(classes)).astype(float)

    both = count(truth[guess == truth])
    ious = both / (count(guess) + count(truth) - both)
    return dict(zip(classes.astype(int).tolist(), ious.tolist(), strict=True))


def mean_iou(predicted: Any, masks: Any, *, unlabelled: int = -1) -> float:
    """Return the mean of `mask_iou` over the classes, the background among them."""
    return float(np.mean(list(mask_iou(predicted, masks, unlabelled=unlabelled).values())))


def _labelled_pixels(
    predicted: Any, masks: Any, unlabelled: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    guesses, truths = check_masks(predicted, "predicted"), check_masks(masks, "masks")
    if [mask.shape for mask in guesses] != [mask.shape for mask in truths]:
        raise InputError("predicted and masks differ in shape. Give the same pixels in both.")
    guess, truth = (np.concatenate([mask.ravel() for mask in part]) for part in (guesses, truths))
    known = truth != unlabelled
    if not known.any():
        raise InputError(f"Every pixel of masks is {unlabelled}, which means unlabelled.")
    return guess[known], truth[known]


def check_masks(masks: Any, name: str) -> list[NDArray[Any]]:
    """Return the masks as a list of arrays of whole numbers or booleans."""
    if not hasattr(masks, "__len__") or not len(masks):
        raise InputError(f"{name} must be an array or a list with a mask for each image.")
    checked = []
    for i, mask in enumerate(masks):
        try:
            array = as_array(mask)
        except ValueError as error:
            raise InputError(f"The rows of {name}[{i}] differ in length.") from error
        if array.dtype.kind not in "buif":
            raise InputTypeError(f"{name}[{i}] must hold class numbers, not {array.dtype}.")
        if array.dtype.kind == "f":
            if (bad := ~np.isfinite(array) | (array != array.round())).any():
                raise InputError(
                    f"{name}[{i}] holds {array[bad][0]}, but classes are whole numbers. Resize "
                    "masks by nearest-neighbour interpolation, and mark unknown pixels as "
                    "unlabelled (-1)."
                )
            array = array.astype(np.int64)
        checked.append(array)
    return checked
