"""A table's bytes, as a file that can be read more than once."""

import gzip
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from occamkit._files import PathLike
from occamkit._memory import check_memory
from occamkit.errors import InputTypeError, TableError


@contextmanager
def opened(path: PathLike, *, whole: bool) -> Iterator[IO[bytes]]:
    """Open a file. A pipe or a gzip file is first copied, unpacked, to a temporary one.

    whole : the table will be held in memory, so refuse it now if it cannot be.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"A table's path must be text or a Path, not {type(path).__name__}.")
    source = os.fspath(path)
    with ExitStack() as stack:
        try:
            file: IO[bytes] = stack.enter_context(open(os.path.expanduser(source), "rb"))
            if not file.seekable():
                file = _copied(file, stack)
            is_packed = file.read(2) == b"\x1f\x8b"
            file.seek(0)
            if is_packed:
                file = _copied(gzip.GzipFile(fileobj=file), stack)
        except FileNotFoundError:
            raise TableError(f"There is no file {source}. Check its name and folder.") from None
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise TableError(f"{source} is a damaged gzip file. Copy or export it again.") from None
        except (OSError, ValueError) as error:
            if os.path.isdir(os.path.expanduser(source)):
                raise TableError(f"{source} is a folder. Name a file in it.") from None
            reason = getattr(error, "strerror", None) or error
            raise TableError(f"Cannot read {source}: {reason}.") from error
        if whole:
            # The text, 16 bytes for each of its short cells, and their values.
            check_size(5 * os.fstat(file.fileno()).st_size, source)
        yield file


def check_size(n_bytes: int, source: str) -> None:
    """Refuse a table that would take more memory than is free."""
    check_memory(n_bytes / 8, f"Reading {source}", "Use fewer rows or columns.")


def _copied(file: IO[bytes] | gzip.GzipFile, stack: ExitStack) -> IO[bytes]:
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(file, copy)
    copy.seek(0)
    return copy
