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
from occamkit.errors import InputTypeError, OccamError, TableError
from occamkit.tables._limits import check_packing


@contextmanager
def opened(path: PathLike) -> Iterator[IO[bytes]]:
    """Open a file. A pipe or a gzip file is first copied, unpacked, to one without a name."""
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"A table's path must be text or a Path, not {type(path).__name__}.")
    source = os.fspath(path)
    if os.path.isdir(os.path.expanduser(source)):
        raise TableError(f"{source} is a folder. Name a file in it.")
    with ExitStack() as stack:
        try:
            file: IO[bytes] = stack.enter_context(open(os.path.expanduser(source), "rb"))
            if not file.seekable():
                pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(pipe, file)
                file.seek(0)
            if file.read(2) == b"\x1f\x8b":
                packed, file = file, stack.enter_context(tempfile.TemporaryFile())
                packed.seek(0)
                unpacking = gzip.GzipFile(fileobj=packed)
                while file.write(unpacking.read(1 << 22)):
                    check_packing(file.tell(), packed.tell(), source)
            file.seek(0)
        except OccamError:
            raise
        except FileNotFoundError:
            raise TableError(f"There is no file {source}. Check its name and folder.") from None
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise TableError(f"{source} is a damaged gzip file. Copy or export it again.") from None
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise TableError(f"Cannot read {source}: {reason}.") from error
        yield file
