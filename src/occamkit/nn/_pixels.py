"""Checking arrays of images or volumes, and scaling their pixels for a network.

images = check_images(X)                        # in fit
self.scaling_ = ImageScaling.from_images(images)
images = self.scaling_.check(X)                 # in predict
module(self.scaling_(batch))                    # on a batch of either
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from occamkit._arrays import as_array
from occamkit._caller import warn
from occamkit._types import Array
from occamkit.errors import DataWarning, InputError, InputTypeError

MOST_COLOURS = 4
_AXES = {2: "height, width", 3: "depth, height, width"}
_BLOCK_PIXELS = 2**20
# Well below the factor of 255 between the usual conventions.
_SUSPECT_RATIO = 40
# Sums of its squares are still finite.
_LARGEST = 1e140


def count_axes(images: Any, volumes: bool | None) -> int:
    """Return 3 for an array of volumes and 2 for one of images. `volumes` overrules the shape."""
    if volumes is not None:
        return 2 + volumes
    shape = np.shape(images[0]) if isinstance(images, list | tuple) and images else None
    shape = getattr(images, "shape", ())[1:] if shape is None else shape
    if len(shape) != 3 or shape[-1] <= MOST_COLOURS or shape[0] in (1, 3):
        return 3 if len(shape) == 4 else 2
    if shape[-1] == shape[-2]:
        return 3
    warn(
        f"Each item of X has shape {tuple(shape)}, which was taken for an image of {shape[-1]} "
        "channels. Confirm that with volumes=False, or give volumes=True.",
        DataWarning,
    )
    return 2


def check_images(images: Any, n_axes: int = 2, name: str = "X") -> NDArray[Any]:
    """Return images (n, *size, channels) as uint8, uint16 or floats, with their values unchanged.

    n_axes : 2 for images and 3 for volumes. The axis of channels is optional in `images`.
    """
    if isinstance(images, Tensor):
        images = images.numpy(force=True)
    elif getattr(images, "dtype", None) == np.dtype(object):
        images = images.tolist()
    try:
        array = as_array(images)
    except ValueError as error:
        raise InputError(f"The images in {name} differ in shape. Resize them to one.") from error
    if array.dtype.kind not in "buif":
        raise InputTypeError(
            f"{name} must be an array of pixel values, not of {array.dtype}. Give files as a list "
            "or as one column, with none missing."
        )
    if array.ndim not in (n_axes + 1, n_axes + 2) or not array.size:
        axes = _AXES[n_axes]
        raise InputError(
            f"{name} has shape {array.shape}, but needs (n, {axes}) or (n, {axes}, channels), "
            "with no axis empty. Put a single image in a list, and reshape flattened ones."
        )
    if array.ndim == n_axes + 1:
        array = array[..., None]
    if array.shape[1] in (1, 3) and min(array.shape[-2:]) > 4:
        message = (
            f"{name} has shape {array.shape}, so its channels seem to come first. "
            f"Put them last: np.moveaxis({name}, 1, -1)."
        )
        if array.shape[-1] == array.shape[-2]:
            raise InputError(message)
        # It may also be a thin strip of many spectral bands.
        warn(message, DataWarning)
    if array.dtype.kind == "u" and array.itemsize <= 2:
        return array.astype(array.dtype.newbyteorder("="), copy=False)
    space = tuple(range(array.ndim - 1))
    low, high = array.min(space).astype(np.float64), array.max(space).astype(np.float64)
    size = np.maximum(-low, high)
    if not (size <= _LARGEST).all():
        image, *pixel, _ = np.argwhere(~(np.abs(array, dtype=np.float64) <= _LARGEST))[0].tolist()
        raise InputError(
            f"Image {image} of {name} has a missing, infinite or enormous value at pixel "
            f"{tuple(pixel)}. Replace that value, or leave the image out."
        )
    # float32 would round away a faint signal on a large offset, and cannot hold every unit.
    is_faint = (high > low) & (high - low < np.maximum(1e-4 * size, 1e-30))
    needs_double = (is_faint | (size > 1e30)).any()
    return array.astype(np.float64 if needs_double else np.float32, copy=False)


@dataclass(frozen=True, eq=False)
class ImageScaling:
    """The training images' size, pixel type, and each channel's mean and standard deviation."""

    size: tuple[int, ...]
    dtype: str
    mean: Array
    std: Array

    @classmethod
    def from_images(cls, images: NDArray[Any]) -> Self:
        """Measure the result of `check_images`."""
        mean, std = _channel_moments(images)
        return cls(images.shape[1:-1], images.dtype.name, mean, np.where(std > 0, std, 1.0))

    @classmethod
    def from_list(cls, images: list[NDArray[Any]], size: tuple[int, ...]) -> Self:
        """Measure checked images of any sizes, for a network that learns at `size`."""
        first = images[0]
        for i, image in enumerate(images):
            is_alike = image.dtype == first.dtype or image.dtype.kind == first.dtype.kind == "f"
            if image.shape[-1] != first.shape[-1] or not is_alike:
                raise InputError(
                    f"Image {i} has {image.shape[-1]} channels of {image.dtype}, but image 0 has "
                    f"{first.shape[-1]} of {first.dtype}. Convert them to one kind."
                )
        pixels = np.concatenate([image.reshape(-1, image.shape[-1]) for image in images])
        return replace(cls.from_images(pixels), size=size)

    @property
    def n_channels(self) -> int:
        return len(self.mean)

    def check(self, images: Any, *, any_size: bool = False, name: str = "X") -> NDArray[Any]:
        """Return new images as `check_images` does, once they match the training images."""
        array = check_images(images, len(self.size), name)
        wanted = (*(array.shape[1:-1] if any_size else self.size), self.n_channels)
        if array.shape[1:] != wanted:
            raise InputError(
                f"Each image in {name} has shape {array.shape[1:]}, but the model needs {wanted}, "
                "channels last. Convert them to that, and put a single image in a list."
            )
        # White is 255 in 8 bits, and 257 times that in 16.
        factor = {("uint8", "uint16"): 257, ("uint16", "uint8"): 1 / 257}
        if (array.dtype.name, self.dtype) in factor:
            array = array * np.float32(factor[array.dtype.name, self.dtype])
        self._warn_of_other_units(array, name)
        return array

    def __call__(self, batch: Tensor) -> Tensor:
        """Turn a batch (n, *size, c) into standardised float32 (n, c, *size), channels last."""
        pixels = batch if batch.dtype == torch.float64 else batch.float()
        standard = (pixels - pixels.new_tensor(self.mean)) / pixels.new_tensor(self.std)
        return standard.float().movedim(-1, 1)

    def _warn_of_other_units(self, images: NDArray[Any], name: str) -> None:
        size = np.linalg.norm(_channel_moments(images[:: max(1, len(images) // 100)]))
        ratio = size / np.linalg.norm([self.mean, self.std])
        if ratio > _SUSPECT_RATIO or 0 < ratio < 1 / _SUSPECT_RATIO:
            warn(
                f"The pixel values in {name} are about {ratio:.2g} times those of the training "
                "images, so the predictions may be meaningless. Use the same units as in fit.",
                DataWarning,
            )


def resize(image: NDArray[Any], size: tuple[int, ...]) -> NDArray[Any]:
    """Stretch an image or a volume (*old size, channels) smoothly, keeping its type."""
    if image.shape[:-1] == size:
        return image
    pixels = torch.tensor(image.astype(np.promote_types(image.dtype, np.float32))).movedim(-1, 0)
    # torch smooths before shrinking only in two dimensions, so depth takes a pass of its own.
    for axes in ((-2, -1), (-3, -2))[: len(size) - 1]:
        planes, wanted = pixels.movedim(axes, (-2, -1)), [size[axis] for axis in axes]
        flat = planes.reshape(1, -1, *planes.shape[-2:])
        flat = functional.interpolate(flat, wanted, mode="bilinear", antialias=True)
        pixels = flat.reshape(*planes.shape[:-2], *wanted).movedim((-2, -1), axes)
    pixels = pixels.round() if image.dtype.kind == "u" else pixels
    return pixels.movedim(0, -1).numpy().astype(image.dtype)


def channels_last(module: nn.Module, n_axes: int) -> nn.Module:
    """Return the module in the memory order in which convolutions are fastest."""
    order = torch.channels_last if n_axes == 2 else torch.channels_last_3d
    return module.to(memory_format=order)  # type: ignore[call-overload]


def _channel_moments(images: NDArray[Any]) -> tuple[Array, Array]:
    """Return each channel's mean and standard deviation, with no float copy of all the images."""
    step = max(1, _BLOCK_PIXELS // images[0].size)
    blocks = [images[start : start + step] for start in range(0, len(images), step)]
    axes, count = tuple(range(images.ndim - 1)), images.size // images.shape[-1]
    mean = images.sum(axes, np.float64) / count
    return mean, np.sqrt(sum(np.square(block - mean).sum(axes) for block in blocks) / count)
