"""Arrays or files as images of one size, for the networks that judge a whole image."""

from typing import Any

from numpy.typing import NDArray

from occamkit._caller import warn
from occamkit.errors import DataWarning, InputError
from occamkit.nn._pixels import ImageScaling, check_images, count_axes
from occamkit.nn.images._folders import files_in
from occamkit.nn.images._reading import ImageFiles, Size, check_size


def training_images(X: Any, size: Size, side: int | None, volumes: bool | None) -> NDArray[Any]:
    """Return checked images or volumes.

    size : the user's, to stretch files to.
    side : without a size, files are shrunk to the area of a square of this side.
    """
    if (files := files_in(X)) is not None:
        found = ImageFiles.open(files, stacks=bool(volumes))
        wanted = found.typical_size(side) if size is None else check_size(size, found.n_axes)
        return check_images(found.stack(wanted), found.n_axes)
    images = check_images(X, count_axes(X, volumes))
    if size is not None and check_size(size, images.ndim - 2) != images.shape[1:-1]:
        raise InputError(
            f"image_size={size!r} resizes files only, and X is an array of images "
            f"of size {images.shape[1:-1]}. Resize them, or leave image_size out."
        )
    return images


def new_images(X: Any, scaling: ImageScaling) -> NDArray[Any]:
    """Return checked images like those of training. Files are stretched to their size."""
    if (files := files_in(X)) is not None:
        found = ImageFiles.like(files, scaling)
        flat = [header.path for header in found.headers if header.size[:-2] == (1,)]
        if flat and scaling.size[0] > 1:
            warn(
                f"The model is for volumes, but {len(flat)} file(s) hold one slice, such as "
                f"{flat[0]}. It was repeated, so the prediction may be meaningless.",
                DataWarning,
            )
        X = found.stack(scaling.size)
    return scaling.check(X)
