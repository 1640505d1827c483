"""Checking images or volumes against their masks, and numbering the classes."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamkit._types import Indices
from occamkit.errors import InputError
from occamkit.nn._pixels import MOST_COLOURS
from occamkit.nn.images._folders import files_in
from occamkit.nn.images._reading import is_nifti, oriented_like
from occamkit.nn.vision._mask_files import pair_files, read_masks
from occamkit.nn.vision._masks import check_masks
from occamkit.nn.vision._sources import Images

UNKNOWN = -1
_MOST_CLASSES = 255


def check_pairs(X: Any, masks: Any) -> tuple[list[NDArray[Any]], list[NDArray[Any]]]:
    """Return images (*size, channels) and masks (*size). The masks say how many axes are space."""
    X, masks = pair_files(X, masks)
    files = files_in(masks)
    masks = check_masks(masks if files is None else read_masks(files), "masks")
    scans = files_in(X) if files and any(map(is_nifti, files)) else None
    if files and scans and len(scans) == len(files):
        masks = [
            oriented_like(mask, file, scan) if is_nifti(file) and is_nifti(scan) else mask
            for mask, file, scan in zip(masks, files, scans, strict=True)
        ]
    shape = masks[0].shape
    is_volume = len(shape) == 3 and shape[-1] > MOST_COLOURS and getattr(X, "ndim", 4) != 3
    if len(shape) != 2 and not (is_volume or files):
        raise InputError(
            f"masks[0] has shape {shape}, but needs (height, width), or (depth, height, width) "
            "for a volume. Give one class number per pixel, with no axis of colours or classes, "
            "and put a single mask in a list."
        )
    images = Images.for_training(X, len(shape))
    if len(images) != len(masks):
        raise InputError(
            f"There are {len(images)} images but {len(masks)} masks. Give one mask per image."
        )
    for i, (size, mask) in enumerate(zip(images.sizes, masks, strict=True)):
        if size != mask.shape:
            raise InputError(
                f"Image {i} has size {size} but its mask{f' {files[i]}' if files else ''} has "
                f"{mask.shape}. They must match, with any channels last."
            )
    return images.read_all(images.sizes), masks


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
            f"The masks hold {len(classes)} different values, too many for classes. Give one "
            "class number per pixel, not a grey level or an object's own number."
        )
    codes = [
        np.where(mask == unlabelled, UNKNOWN, np.searchsorted(classes, mask)).astype(np.int16)
        for mask in masks
    ]
    counts = [np.bincount(mask[mask != UNKNOWN], minlength=len(classes)) for mask in codes]
    return classes, codes, np.array(counts)
