"""Checking images or volumes against their masks, and numbering the classes."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamkit._types import Indices
from occamkit.errors import InputError
from occamkit.nn._pixels import check_images
from occamkit.nn.vision._masks import check_masks

UNKNOWN = -1
_MOST_COLOURS = 4
_MOST_CLASSES = 255


def is_ragged(images: Any) -> bool:
    """Return whether this is a list of arrays that differ in shape."""
    return isinstance(images, list | tuple) and len({getattr(i, "shape", ()) for i in images}) > 1


def check_pairs(X: Any, masks: Any) -> tuple[list[NDArray[Any]], list[NDArray[Any]]]:
    """Return images (*size, channels) and masks (*size). The masks say how many axes are space."""
    masks = check_masks(masks, "masks")
    shape = masks[0].shape
    is_volume = len(shape) == 3 and shape[-1] > _MOST_COLOURS and getattr(X, "ndim", 4) != 3
    if len(shape) != 2 and not is_volume:
        raise InputError(
            f"masks[0] has shape {shape}, but needs (height, width), or (depth, height, width) for "
            "a volume. Give one class number a pixel, with no axis of colours or classes, and put "
            "a single mask in a list."
        )
    if is_ragged(X):
        images = [check_images([image], len(shape), f"X[{i}]")[0] for i, image in enumerate(X)]
    else:
        images = list(check_images(X, len(shape)))
    if len(images) != len(masks):
        raise InputError(f"There are {len(images)} images but {len(masks)} masks. Give one each.")
    for i, (image, mask) in enumerate(zip(images, masks, strict=True)):
        if image.shape[:-1] != mask.shape:
            raise InputError(
                f"Image {i} has size {image.shape[:-1]} but its mask has {mask.shape}. They must "
                "match, with any channels last."
            )
        is_alike = image.dtype == images[0].dtype or image.dtype.kind == images[0].dtype.kind == "f"
        if image.shape[-1] != images[0].shape[-1] or not is_alike:
            raise InputError(
                f"Image {i} has {image.shape[-1]} channels of {image.dtype}, but image 0 has "
                f"{images[0].shape[-1]} of {images[0].dtype}. Convert them to one kind."
            )
    return images, masks


def encode_masks(
    masks: list[NDArray[Any]], unlabelled: int
) -> tuple[NDArray[Any], list[NDArray[np.int16]], Indices]:
    """Return the classes, the masks as indices into them or UNKNOWN, and counts (n, classes)."""
    if not isinstance(unlabelled, Integral):
        raise InputError(f"unlabelled must be a whole number, not {unlabelled!r}.")
    values = np.unique(np.concatenate([np.unique(mask) for mask in masks]))
    classes = values[values != unlabelled]
    if len(classes) < 2:
        raise InputError(
            f"The masks' only classes are {classes.tolist()}. Label at least two, such as an "
            f"object and its background; {unlabelled} marks an unlabelled pixel."
        )
    if len(classes) > _MOST_CLASSES:
        raise InputError(
            f"The masks hold {len(classes)} different values, too many for classes. Give a class "
            "number a pixel, not a grey level or an object's own number."
        )
    codes = [
        np.where(mask == unlabelled, UNKNOWN, np.searchsorted(classes, mask)).astype(np.int16)
        for mask in masks
    ]
    counts = [np.bincount(mask[mask != UNKNOWN], minlength=len(classes)) for mask in codes]
    return classes, codes, np.array(counts)
