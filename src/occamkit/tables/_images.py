"""Tables whose cells name image files. Only a table that is opened here may have them read."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from occamkit._files import PathLike, check_networks
from occamkit.errors import InputError
from occamkit.tables._options import ReadOptions
from occamkit.tables._raw import RawTable
from occamkit.tables._reading import open_batches, open_table
from occamkit.tables.formats._frames import as_raw_table

IMAGE_COLUMN, CLASS_COLUMN = "image", "class"


def open_with_images(
    source: Any, options: ReadOptions | None = None, *, folder: PathLike | None = None
) -> RawTable:
    """Open a table that you trust, so that a model may read the image files that its cells name.

    source : a table's file; a dataframe; or a folder of images, which gives the column `image`,
        and `class` with the name of each one's subfolder.
    folder : where relative paths start. By default the file's own folder, or else the current one.

    Any other table, such as an upload, opens no file, whatever its cells say.
    """
    if not isinstance(source, str | os.PathLike):
        return replace(as_raw_table(source), image_folder=Path(folder or ""))
    if os.path.isdir(source):
        return _list_folder(Path(source))
    return replace(open_table(source, options), image_folder=Path(folder or Path(source).parent))


def batches_with_images(path: PathLike, options: ReadOptions | None = None) -> Iterator[RawTable]:
    """Yield the rows of `open_with_images` as `open_batches` does."""
    if os.path.isdir(path):
        return iter([_list_folder(Path(path))])
    return (replace(raw, image_folder=Path(path).parent) for raw in open_batches(path, options))


def _list_folder(folder: Path) -> RawTable:
    check_networks(f"{folder} is a folder, and reading images")
    from occamkit.nn.images import find_images

    files = find_images(folder)
    if odd := [path for path in files if not str(path).isprintable()]:
        raise InputError(
            f"The file name {str(odd[0])!r} contains characters that a table cannot store. Rename "
            "the file."
        )
    places = [path.relative_to(folder).parts for path in files]
    columns: dict[str, list[Any]] = {IMAGE_COLUMN: list(map(str, files))}
    if max(map(len, places)) > 1:
        columns[CLASS_COLUMN] = [parts[0] if len(parts) > 1 else None for parts in places]
    return RawTable(pl.DataFrame(columns), str(folder), image_folder=Path(), is_folder=True)
