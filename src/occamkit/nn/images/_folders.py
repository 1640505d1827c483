"""Finding the images in a folder, and their classes."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occamkit._caller import warn
from occamkit._files import IMAGE_SUFFIXES, PathLike
from occamkit.errors import DataWarning, InputError
from occamkit.nn.images._reading import Size, read_images

_SUFFIXES = " ".join(IMAGE_SUFFIXES)
_LABEL_SUFFIXES = (".xml", ".json", ".txt", ".yaml", ".names")
_SYSTEM_NAMES = ("__MACOSX", "Thumbs.db", "desktop.ini")


def find_images(folder: PathLike) -> list[Path]:
    """Return the image files in a folder and its subfolders, sorted by name.

    Hidden files are passed over. A warning names any other file that is not an image.
    """
    images, strays = sort_files(folder)
    warn_skipped(strays, f"whose names do not end in one of {_SUFFIXES}")
    return images


def sort_files(folder: PathLike) -> tuple[list[Path], list[Path]]:
    """Return the images in a folder and its subfolders, and the other files."""
    images: list[Path] = []
    others: list[Path] = []
    for path in walk(Path(folder)):
        (images if path.name.lower().endswith(IMAGE_SUFFIXES) else others).append(path)
    if not images:
        raise InputError(f"{folder} holds no images. Their names must end in one of {_SUFFIXES}.")
    return images, others


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def files_in(X: Any) -> list[Any] | None:
    """Return the files that X names, or None if it holds pixels. Labels' files are no strays."""
    if is_path(X) and not os.path.isdir(X):
        return [X]
    if is_path(X):
        images, others = sort_files(X)
        strays = [path for path in others if path.suffix.lower() not in _LABEL_SUFFIXES]
        warn_skipped(strays, f"whose names do not end in one of {_SUFFIXES}")
        return images
    is_list = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
    return list(X) if is_list and len(X) and all(map(is_path, X)) else None


def find_classes(folder: PathLike) -> tuple[list[Path], NDArray[np.str_]]:
    """Return the images in the folder's subfolders, and the name of each one's subfolder."""
    root, found = Path(folder), find_images(folder)
    files = [path for path in found if path.parent != root]
    if not files:
        raise InputError(
            f"No image in {folder} is in a subfolder, so they have no classes. Make one subfolder "
            "for each class, or pass their labels as y."
        )
    warn_skipped([path for path in found if path.parent == root], "in no class's subfolder")
    labels = [path.relative_to(root).parts[0] for path in files]
    empty = [path for path in _entries(root) if path.is_dir() and path.name not in labels]
    warn_skipped(empty, "with no images inside")
    return files, np.array(labels)


def read_folder(
    folder: PathLike, size: Size = None, channels: int | None = None
) -> tuple[NDArray[Any], NDArray[np.str_]]:
    """Return the images and labels of a folder with one subfolder a class. See `read_images`."""
    files, labels = find_classes(folder)
    return read_images(files, size, channels), labels


def _entries(folder: Path) -> list[Path]:
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise InputError(
            f"Cannot read the folder {folder}: {error.strerror}. Check its name."
        ) from error
    return [folder / name for name in names if name[0] != "." and name not in _SYSTEM_NAMES]


def walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Follow links, but not one that leads back to a folder above."""
    if (place := folder.resolve()) not in above:
        for path in _entries(folder):
            yield from walk(path, (*above, place)) if path.is_dir() else [path]


def warn_skipped(paths: list[Path], why: str) -> None:
    if paths:
        listed = ", ".join(map(str, paths[:3])) + (", …" if len(paths) > 3 else "")
        warn(f"Skipped {len(paths)} item(s) {why}: {listed}", DataWarning)
