"""Masks from files, with their values as they are, and pairing them with images."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ImageOps, ImageSequence

from occamkit._caller import warn
from occamkit._files import PathLike
from occamkit.errors import DataWarning, InputError
from occamkit.nn.images._annotations import by_name
from occamkit.nn.images._folders import files_in, find_images, is_path, warn_skipped
from occamkit.nn.images._reading import is_nifti, opened, read_nifti

_DIGITS = np.array([2**16, 2**8, 1], np.int32)
# A NIfTI file with a slope holds a class number only roughly.
_ROUNDING = 0.05
_ENDING = re.compile(r"[_.-](mask|seg|segmentation|label|gt|image|img|0000)$", re.IGNORECASE)


def read_masks(files: Iterable[PathLike] | PathLike) -> list[NDArray[Any]]:
    """Return each mask at its own size, with its own values: grey levels or a palette's indices.

    A NIfTI file, or a TIFF of several frames, gives a volume. If any mask has colours without a
    palette, a pixel's value is its colour as the number 0xRRGGBB.
    """
    paths = files_in(files) or list(files)  # type: ignore[arg-type]
    masks = list(map(_read_mask, paths))
    _warn_of_other_palettes(paths, masks)
    if any((mask[..., 1:] != mask[..., :1]).any() for mask in masks):
        return [(_white_as_255(mask) * _DIGITS).sum(axis=-1, dtype=np.int32) for mask in masks]
    if len({mask.dtype == bool for mask in masks}) > 1:
        masks = list(map(_white_as_255, masks))
    return [mask[..., 0] for mask in masks]


def spelled_like(mask: NDArray[Any], classes: NDArray[Any]) -> NDArray[Any]:
    """Return a grey mask as colours, if the classes were learned from masks with colours."""
    if mask.dtype not in (bool, np.uint8) or classes.dtype != np.int32 or classes.max() <= 255:
        return mask
    colours = _white_as_255(mask) * _DIGITS.sum()
    return np.where(np.isin(colours, classes), colours, mask)


def _warn_of_other_palettes(paths: list[PathLike], masks: list[NDArray[Any]]) -> None:
    """Image editors and optimisers number each file's colours afresh."""
    first: dict[int, tuple[list[int], PathLike]] = {}
    for path, mask in zip(paths, masks, strict=True):
        if is_nifti(path):
            continue
        with opened(path) as file:
            palette = file.getpalette() if file.mode == "P" else None
        for index in np.unique(mask).tolist() if palette else ():
            colour = (palette or [])[3 * index : 3 * index + 3]
            known, other = first.setdefault(index, (colour, path))
            if colour != known:
                warn(
                    f"The masks {other} and {path} give the index {index} different colours. The "
                    "indices are used as the classes. If the colours are what mark the classes, "
                    "save the masks as RGB.",
                    DataWarning,
                )
                return


def _white_as_255(mask: NDArray[Any]) -> NDArray[Any]:
    return mask * np.uint8(255) if mask.dtype == bool else mask


def _read_mask(path: PathLike) -> NDArray[Any]:
    """Return (*size, 1 or 3)."""
    if is_nifti(path):
        voxels = read_nifti(path)
        voxels = voxels.reshape(*(*voxels.shape, 1)[:3], -1)
        if voxels.shape[-1] > 1:
            raise InputError(
                f"{path} holds several values per voxel. Give one class number per voxel."
            )
        may_be_classes = voxels.dtype.kind == "f" and np.abs(voxels).max() < 2**31
        if may_be_classes and np.allclose(voxels, np.rint(voxels), 0, _ROUNDING):
            return np.rint(voxels).astype(np.int32)
        return voxels
    with opened(path) as file:
        if file.format in ("JPEG", "MPO"):
            raise InputError(f"{path} is a JPEG, which blurs a mask's values. Save masks as PNG.")
        frames = [np.array(ImageOps.exif_transpose(one)) for one in ImageSequence.Iterator(file)]
    # Any last channel is opacity.
    planes = [np.atleast_3d(one)[..., : 3 if one.shape[2:] >= (3,) else 1] for one in frames]
    return planes[0] if len(planes) == 1 else np.stack(planes)


def pair_files(X: Any, masks: Any) -> tuple[Any, Any]:
    """Return the files of two folders that go together by name. Lists keep their order."""
    if not all(is_path(one) and os.path.isdir(one) for one in (X, masks)):
        return X, masks
    if os.path.samefile(X, masks):
        raise InputError(f"{X} is named for both images and masks. Give each a folder of its own.")
    images, labels = _named_files(X, masks), _named_files(masks, X)
    if not labels.keys() <= images.keys():
        short = [
            {_ENDING.sub("", name): path for name, path in own.items()} for own in (images, labels)
        ]
        if list(map(len, short)) == [len(images), len(labels)]:
            images, labels = short
    if lone := [path for name, path in labels.items() if name not in images]:
        raise InputError(
            f"The mask {lone[0]} has no image of its name in {X}. Rename or remove it."
        )
    warn_skipped([path for name, path in images.items() if name not in labels], "that have no mask")
    names = [name for name in images if name in labels]
    return [images[name] for name in names], [labels[name] for name in names]


def _named_files(folder: PathLike, other: PathLike) -> dict[str, Path]:
    """Return a folder's images by name, without those of the other folder if that lies in it."""
    files, top, inner = find_images(folder), Path(folder).resolve(), Path(other).resolve()
    if inner.is_relative_to(top):
        inner = Path(folder) / inner.relative_to(top)
        files = [path for path in files if not path.is_relative_to(inner)]
        if not files:
            raise InputError(f"{folder} holds no images but those in {other}. Name another folder.")
    return by_name(files, Path(folder))
