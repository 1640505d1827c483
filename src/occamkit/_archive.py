"""A zip of one JSON document and .npy arrays, which is safe to read whoever wrote it."""

import json
import math
import os
import stat
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from numpy.lib import format as npy
from numpy.typing import NDArray

from occamkit._files import PathLike, atomic_write
from occamkit._memory import check_memory
from occamkit.errors import OccamError

# Booleans, numbers, text, dates and durations: the dtypes that .npy holds without pickle.
ARRAY_KINDS = "biufcSUMm"
# We store members uncompressed, but read a file that was zipped again, up to this growth.
_MAX_EXPANSION = 100
_SMALL_BYTES = 2**24
# Parsed JSON can take this many times the memory of its text.
_JSON_GROWTH = 32


class ArchiveError(OccamError):
    """An archive that cannot be read. The message is a reason, for the caller to put in context."""


def write_archive(
    path: PathLike, name: str, document: Any, arrays: Mapping[str, NDArray[Any]]
) -> None:
    """Write `document` as the member `name`, and each array under its key, atomically.

    The bytes depend on the content alone.
    """
    text = json.dumps(document, allow_nan=False, separators=(",", ":"))
    with atomic_write(path) as file:
        # Devices claim that they can seek, but zipfile needs positions that are true.
        regular = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        target: Any = file if regular else _WriteOnly(file)
        with zipfile.ZipFile(target, "w") as archive:
            archive.writestr(_entry(name), text)
            for key, array in arrays.items():
                # The size lets zipfile choose the 64-bit format for an array that needs it.
                with archive.open(_entry(key, array.nbytes), "w") as member:
                    npy.write_array(member, array, version=(1, 0), allow_pickle=False)


class _WriteOnly:
    def __init__(self, file: Any) -> None:
        self.write, self.flush = file.write, file.flush


def _entry(name: str, size: int = 0) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name, date_time=(1980, 1, 1, 0, 0, 0))
    entry.create_system, entry.external_attr = 3, 0o100644 << 16
    entry.file_size = size
    return entry


class Archive:
    """An open archive. Every member is checked against its CRC as it is read.

    allowance : the most bytes that a file of this size may plausibly unpack to.
    """

    def __init__(self, members: zipfile.ZipFile, file_size: int) -> None:
        self._members = members
        self.allowance = max(_SMALL_BYTES, _MAX_EXPANSION * file_size)
        unpacked = sum(entry.file_size for entry in members.infolist())
        if unpacked > self.allowance:
            raise ArchiveError(f"it claims to unpack to {unpacked:,} bytes")

    def read_json(self, name: str) -> Any:
        entry = self._find(name)
        _check_fits(_JSON_GROWTH * entry.file_size, name)
        with _unreadable(f"its member {name!r} is corrupt"), self._members.open(entry) as member:
            # Without a size, zipfile would inflate everything before it looked at the stated one.
            return json.loads(member.read(entry.file_size))

    def read_array(self, name: str) -> NDArray[Any]:
        entry = self._find(name)
        _check_fits(entry.file_size, name)
        with _unreadable(f"its member {name!r} is corrupt"), self._members.open(entry) as member:
            # Version 1.0 caps the header at 64 kB.
            if npy.read_magic(member) != (1, 0):
                raise ArchiveError(f"its member {name!r} is not in .npy format 1.0")
            shape, _, dtype = npy.read_array_header_1_0(member)
            if dtype.kind not in ARRAY_KINDS or not dtype.itemsize:
                raise ArchiveError(f"its member {name!r} holds neither numbers nor text")
            if math.prod(shape) * dtype.itemsize != entry.file_size - member.tell():
                raise ArchiveError(f"its member {name!r} is not of the size that it states")
            member.seek(0)
            return npy.read_array(member, allow_pickle=False)

    def _find(self, name: str) -> zipfile.ZipInfo:
        try:
            entry = self._members.getinfo(name)
        except KeyError:
            raise ArchiveError(f"it has no member {name!r}") from None
        # zipfile puts no limit on the output of the other decompressors.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ArchiveError(f"its member {name!r} is compressed by an unsupported method")
        return entry


@contextmanager
def open_archive(path: PathLike) -> Iterator[Archive]:
    """Yield the archive at `path`. Raises OSError if there is no such file to be opened."""
    status = os.stat(path)
    # Reading a pipe or a device might never end.
    if not stat.S_ISREG(status.st_mode):
        raise OSError(
            "It is a folder" if stat.S_ISDIR(status.st_mode) else "It is not a plain file"
        )
    with open(path, "rb") as file:
        with _unreadable("it is not a complete zip archive" if status.st_size else "it is empty"):
            members = zipfile.ZipFile(file)
        with members:
            yield Archive(members, status.st_size)


def _check_fits(n_bytes: int, name: str) -> None:
    check_memory(n_bytes / 8, f"Reading {name!r}", "Use a machine with more memory.")


@contextmanager
def _unreadable(reason: str) -> Iterator[None]:
    """On damaged bytes, zipfile, zlib, json and numpy raise errors of many undocumented types."""
    try:
        yield
    except OccamError:
        raise
    except Exception as error:
        raise ArchiveError(reason) from error
