"""From image files of mixed sizes and modes to one array."""

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from occamkit._checks import check_choice, check_count
from occamkit._files import PathLike
from occamkit._memory import check_memory
from occamkit.errors import DataWarning, InputError

Size = int | tuple[int, ...] | None

# Only these decoders are tried, whatever a file claims to be: some others start programs.
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM")
_LONGEST_SIDE = 128
_QUARTER_TURNS = (5, 6, 7, 8)


class _Header(NamedTuple):
    path: PathLike
    size: tuple[int, int]
    dtype: str
    is_color: bool
    is_stack: bool


def read_images(
    files: Iterable[PathLike] | PathLike, size: Size = None, channels: int | None = None
) -> NDArray[Any]:
    """Return the files as one array (n, height, width, channels), upright and on white.

    size : (height, width), or the side of a square, to stretch each image to. By default the
        median size, shrunk until no side exceeds 128.
    channels : 1 for grey or 3 for colour. By default 3 if any file has a colour mode.

    The array is uint8; uint16 if any file has 16 bits; or float32 if the files have 32.
    """
    check_choice("channels", channels, (None, 1, 3))
    paths = [files] if isinstance(files, str | os.PathLike) else files
    headers = [_read_header(path) for path in paths]
    if not headers:
        raise InputError("The list of image files is empty.")
    if stacks := [header.path for header in headers if header.is_stack]:
        warnings.warn(
            f"Only the first frame is read of {len(stacks)} file(s) with several, such as "
            f"{stacks[0]}. Pass an array to use the others.",
            DataWarning,
            stacklevel=2,
        )
    height, width = _typical_size(headers) if size is None else check_size(size)
    channels = channels or (3 if any(header.is_color for header in headers) else 1)
    dtype, shape = _common_dtype(headers), (len(headers), height, width, channels)
    n_doubles = np.prod(shape, dtype=float) * dtype.itemsize / 8
    check_memory(n_doubles, f"Reading {len(headers):,} images", "Choose a smaller size.")
    images = np.empty(shape, dtype)
    for slot, header in zip(images, headers, strict=True):
        slot[:] = _read_pixels(header, height, width, channels)
        if (header.dtype, dtype) == ("uint8", "uint16"):
            slot *= 257
    return images


def check_size(size: Any) -> tuple[int, int]:
    """Return (height, width), from that or from the side of a square."""
    sides = tuple(size) if isinstance(size, tuple | list) else (size, size)
    if len(sides) != 2:
        raise InputError(f"An image's size is (height, width) or one number, not {size!r}.")
    check_count(height=sides[0], width=sides[1])
    return int(sides[0]), int(sides[1])


@contextmanager
def _opened(path: PathLike) -> Iterator[Image.Image]:
    try:
        # Given a name, Pillow maps the file into memory, and then scrambles a turned TIFF.
        with open(path, "rb") as file, Image.open(file, formats=_FORMATS) as image:
            yield image
    except UnidentifiedImageError as error:
        raise InputError(f"{path} is not an image of a known kind. Mend or remove it.") from error
    # On damaged bytes, Pillow raises errors of many undocumented types.
    except Exception as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read the image {path}: {reason}. Mend or remove it.") from error


def _read_header(path: PathLike) -> _Header:
    with _opened(path) as image:
        width, height = image.size
        # Pillow turns a TIFF itself.
        if (
            image.format != "TIFF"
            and image.getexif().get(ExifTags.Base.Orientation) in _QUARTER_TURNS
        ):
            width, height = height, width
        if image.mode.startswith("I;16") or (image.mode == "I" and image.format != "TIFF"):
            dtype = "uint16"
        else:
            dtype = "float32" if image.mode in ("I", "F") else "uint8"
        is_color = dtype == "uint8" and image.mode not in ("1", "L", "LA")
        # A camera's JPEG may carry a preview as a second frame.
        is_stack = image.format != "MPO" and getattr(image, "is_animated", False)
    return _Header(path, (height, width), dtype, is_color, is_stack)


def _typical_size(headers: list[_Header]) -> tuple[int, int]:
    sides = np.median([header.size for header in headers], axis=0)
    height, width = np.maximum(1, np.rint(sides * min(1, _LONGEST_SIDE / sides.max())))
    return int(height), int(width)


def _common_dtype(headers: list[_Header]) -> np.dtype[Any]:
    examples = {header.dtype: header.path for header in headers}
    if "float32" in examples and len(examples) > 1:
        wide = examples.pop("float32")
        raise InputError(
            f"{wide} has 32-bit pixels, which have no set value for white, and "
            f"{examples.popitem()[1]} has not. Convert the files to one type."
        )
    return np.result_type(*examples)


def _read_pixels(header: _Header, height: int, width: int, channels: int) -> NDArray[Any]:
    """Return the pixels (height, width, 1 or `channels`), on the scale of the file's own type."""
    with _opened(header.path) as file:
        # A large JPEG can be decoded at a fraction of its size.
        file.draft(None, (2 * max(height, width),) * 2)
        image = ImageOps.exif_transpose(file)
        if header.dtype != "uint8":
            # Pillow's own conversions would clip at 255.
            image = Image.fromarray(np.asarray(image, dtype=np.float32))
        else:
            if image.has_transparency_data:
                white = Image.new("RGBA", image.size, "white")
                image = Image.alpha_composite(white, image.convert("RGBA"))
            image = image.convert("RGB" if channels == 3 else "L")
        image = image.resize((width, height), Image.Resampling.BILINEAR)
    pixels = np.atleast_3d(np.asarray(image))
    return np.rint(pixels) if header.dtype == "uint16" else pixels
