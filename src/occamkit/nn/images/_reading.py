"""From image files of mixed sizes and modes to arrays."""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, ImageSequence, UnidentifiedImageError

from occamkit._caller import warn
from occamkit._checks import check_choice, check_count
from occamkit._files import PathLike
from occamkit._memory import check_memory
from occamkit.errors import DataWarning, InputError, OccamError
from occamkit.nn._pixels import ImageScaling, resize

Size = int | tuple[int, ...] | None

NIFTI = (".nii", ".nii.gz")
# Only these decoders are tried, whatever a file claims to be: some others start programs.
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM")
_LONGEST_SIDE = {2: 128, 3: 48}
_QUARTER_TURNS = (5, 6, 7, 8)
# An image is taken for a mask if it has so few values, or if so many pixels equal the one beside.
_FEW_VALUES, _FLAT_SHARE = 32, 0.9


class _Header(NamedTuple):
    path: PathLike
    size: tuple[int, ...]
    dtype: str
    channels: int
    n_frames: int = 1


def read_images(
    files: Iterable[PathLike] | PathLike, size: Size = None, channels: int | None = None
) -> NDArray[Any]:
    """Return the files as one array (n, height, width, channels), upright and on white.

    size : (height, width), or the side of a square, to stretch each image to. By default the
        median size, shrunk until no side exceeds 128.
    channels : 1 for grey or 3 for colour. By default 3 if any file has a colour mode.

    The array is uint8; uint16 if any file has 16 bits; or float32 if the files have 32. An image
    of a few flat tones, such as a mask, is resized by the nearest pixel, and gains no new values.
    """
    check_choice("channels", channels, (None, 1, 3))
    found = ImageFiles.open([files] if isinstance(files, str | os.PathLike) else files, channels)
    wanted = found.typical_size() if size is None else check_size(size, found.n_axes)
    return found.stack(wanted, spare_masks=True)


def check_size(size: Any, n_axes: int = 2) -> tuple[int, ...]:
    """Return (height, width), or (depth, height, width), from that or from one side."""
    sides = tuple(size) if isinstance(size, tuple | list) else (size,) * n_axes
    names = ("depth", "height", "width")[-n_axes:]
    if len(sides) != n_axes:
        raise InputError(f"An image's size is ({', '.join(names)}) or one number, not {size!r}.")
    check_count(**dict(zip(names, sides, strict=True)))
    return tuple(map(int, sides))


@dataclass(frozen=True)
class ImageFiles:
    """Files of images, or of volumes, whose pixels are read when they are asked for."""

    headers: list[_Header]
    channels: int
    dtype: np.dtype[Any]

    @classmethod
    def open(
        cls, paths: Iterable[PathLike], channels: int | None = None, *, stacks: bool = False
    ) -> Self:
        """stacks : the frames of a file are the slices of a volume."""
        headers = [_read_header(path) for path in paths]
        if not headers:
            raise InputError("The list of image files is empty.")
        if stacks:
            headers = [h._replace(size=(h.n_frames, *h.size)[-3:]) for h in headers]
        elif several := [header.path for header in headers if header.n_frames > 1]:
            warn(
                f"Only the first frame is read of {len(several)} file(s) with several frames, "
                f"such as {several[0]}. Pass an array to use the others.",
                DataWarning,
            )
        if len(kinds := {len(header.size): header.path for header in headers}) > 1:
            raise InputError(f"{kinds[3]} is a volume, and {kinds[2]} is not. Use one kind.")
        channels = channels or max(header.channels for header in headers)
        return cls(headers, channels, _common_dtype(headers))

    @classmethod
    def like(cls, paths: Iterable[PathLike], scaling: ImageScaling) -> Self:
        """Open files to be read as the training images were."""
        found = cls.open(paths, scaling.n_channels, stacks=len(scaling.size) == 3)
        if found.n_axes != len(scaling.size):
            raise InputError(f"{found.headers[0].path} is a volume, but the model is for images.")
        return found

    @property
    def sizes(self) -> list[tuple[int, ...]]:
        return [header.size for header in self.headers]

    @property
    def n_axes(self) -> int:
        return len(self.headers[0].size)

    def typical_size(self, side: int | None = None) -> tuple[int, ...]:
        """Return the median size, shrunk if need be: with `side`, to a square's area."""
        sides = np.median(self.sizes, axis=0)
        zoom = _LONGEST_SIDE[self.n_axes] / sides.max()
        if side and self.n_axes == 2:
            zoom = side / math.sqrt(sides.prod())
        return tuple(np.maximum(1, np.rint(sides * min(1, zoom))).astype(int).tolist())

    def stack(self, size: tuple[int, ...], *, spare_masks: bool = False) -> NDArray[Any]:
        """Return all, stretched to one size."""
        self.check_memory([size] * len(self.headers))
        images = np.empty((len(self.headers), *size, self.channels), self.dtype)
        for i, slot in enumerate(images):
            if spare_masks and _looks_like_a_mask(own := self.read(i)):
                slot[:] = own[_nearest(self.sizes[i], size)]
            else:
                slot[:] = self.read(i, size)
        return images

    def check_memory(self, sizes: list[tuple[int, ...]]) -> None:
        n_bytes = sum(map(math.prod, sizes)) * self.channels * self.dtype.itemsize
        check_memory(n_bytes / 8, f"Reading {len(sizes):,} images", "Choose a smaller size.")

    def read(self, index: int, size: tuple[int, ...] | None = None) -> NDArray[Any]:
        """Return one file's pixels (*size, channels), by default at its own size."""
        header = self.headers[index]
        size = size or header.size
        if is_nifti(header.path):
            pixels = read_nifti(header.path).astype(np.float32).reshape(*header.size, -1)
        else:
            with opened(header.path) as file:
                # A large JPEG can be decoded at a fraction of its size.
                file.draft(None, (2 * max(size),) * 2)
                frames = ImageSequence.Iterator(file) if len(size) == 3 else [file]
                planes = [_pixels_of(one, header, size[-2:], self.channels) for one in frames]
            pixels = np.stack(planes) if len(size) == 3 else planes[0]
        if pixels.shape[-1] not in (1, self.channels):
            raise InputError(
                f"{header.path} has {pixels.shape[-1]} channels, where {self.channels} are needed."
            )
        pixels = resize(pixels, size).astype(self.dtype)
        if (header.dtype, self.dtype) == ("uint8", "uint16"):
            pixels *= 257
        return pixels.repeat(self.channels // pixels.shape[-1], axis=-1)


def _looks_like_a_mask(pixels: NDArray[Any]) -> bool:
    changes = (pixels[..., 1:, :] != pixels[..., :-1, :]).any(axis=-1)
    return changes.sum() < (1 - _FLAT_SHARE) * changes.size or len(np.unique(pixels)) <= _FEW_VALUES


def _nearest(size: tuple[int, ...], wanted: tuple[int, ...]) -> Any:
    """Return the index of the pixel under each new pixel's centre."""
    pairs = zip(size, wanted, strict=True)
    return np.ix_(*((2 * np.arange(new) + 1) * old // (2 * new) for old, new in pairs))


def is_nifti(path: PathLike) -> bool:
    return os.fspath(path).lower().endswith(NIFTI)


def read_nifti(path: PathLike) -> NDArray[Any]:
    """Return the voxels in the file's own order, with its slope and intercept applied."""
    with _nifti(path) as volume:
        check_memory(math.prod(volume.shape), f"Reading {path}", "Crop it.")
        return np.asarray(volume.dataobj)


def oriented_like(voxels: NDArray[Any], path: PathLike, other: PathLike) -> NDArray[Any]:
    """Return a NIfTI file's voxels in the order of another's, if both cover the same grid.

    Otherwise they are left alone: many masks are saved in the scan's order with no true affine.
    """
    from nibabel import orientations

    with _nifti(path) as own, _nifti(other) as reference:
        affines, shape = (own.affine, reference.affine), own.shape
    if len(shape) < 3 or not np.isfinite(affines).all() or not np.linalg.det(affines).all():
        return voxels
    turn = orientations.ornt_transform(*map(orientations.io_orientation, affines))
    turned = affines[0] @ orientations.inv_ornt_aff(turn, shape)
    # In voxels of the other file, since headers are rounded to float32.
    if not np.allclose(np.linalg.solve(affines[1], turned), np.eye(4), rtol=0, atol=0.01):
        return voxels
    return orientations.apply_orientation(voxels, turn)


@contextmanager
def _nifti(path: PathLike) -> Iterator[Any]:
    import nibabel

    with _naming(path):
        yield nibabel.load(path, mmap=False)


@contextmanager
def opened(path: PathLike) -> Iterator[Image.Image]:
    # Given a name, Pillow maps the file into memory, and then scrambles a turned TIFF.
    with _naming(path), open(path, "rb") as file, Image.open(file, formats=_FORMATS) as image:
        yield image


@contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OccamError:
        raise
    except UnidentifiedImageError as error:
        raise InputError(
            f"{path} is not an image in a known format. Replace or remove it."
        ) from error
    # On damaged bytes, Pillow raises errors of many undocumented types.
    except Exception as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(
            f"Cannot read the image {path}: {reason}. Replace or remove it."
        ) from error


def _read_header(path: PathLike) -> _Header:
    if is_nifti(path):
        with _nifti(path) as volume:
            shape = (*volume.shape, 1, 1)
        return _Header(path, shape[:3], "float32", math.prod(shape[3:]))
    with opened(path) as image:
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
        n_frames = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
    return _Header(path, (height, width), dtype, 3 if is_color else 1, n_frames)


def _common_dtype(headers: list[_Header]) -> np.dtype[Any]:
    examples = {header.dtype: header.path for header in headers}
    if "float32" in examples and len(examples) > 1:
        wide = examples.pop("float32")
        raise InputError(
            f"{wide} has 32-bit pixels, which have no set value for white, but "
            f"{examples.popitem()[1]} has fewer bits. Convert the files to one type."
        )
    return np.result_type(*examples)


def _pixels_of(
    frame: Image.Image, header: _Header, size: tuple[int, ...], channels: int
) -> NDArray[Any]:
    """Return the pixels (height, width, 1 or 3), on the scale of the file's own type."""
    image = ImageOps.exif_transpose(frame)
    if header.dtype != "uint8":
        # Pillow's own conversions would clip at 255.
        image = Image.fromarray(np.asarray(image, dtype=np.float32))
    else:
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        image = image.convert("L" if channels == 1 else "RGB")
    pixels = np.atleast_3d(np.asarray(image.resize((size[1], size[0]), Image.Resampling.BILINEAR)))
    return np.rint(pixels) if header.dtype == "uint16" else pixels
