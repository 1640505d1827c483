"""Writing files so that a failure never damages what was there."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from occamkit.errors import OutputError

PathLike = str | os.PathLike[str]


def check_writable(path: PathLike) -> None:
    """Fail now, before any long work, if `path` could not be written."""
    target = Path(os.path.realpath(path))
    try:
        if target.is_dir():
            problem = "it is a folder. Name a file"
        elif not target.parent.is_dir():
            problem = f"the folder {Path(path).parent} does not exist. Create it first"
        elif target.exists() and not os.access(target, os.W_OK):
            problem = "it is read-only. Choose another name"
        else:
            if not _is_stream(path):
                # Only an attempt tells: permission bits miss read-only mounts and long names.
                probe = _scratch_beside(target)
                probe.touch(exist_ok=False)
                probe.unlink()
            return
    except OSError as error:
        raise _output_error(path, error) from error
    raise OutputError(f"Cannot write {path}: {problem}.")


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` only once it is complete."""
    try:
        if _is_stream(path):
            with open(path, "wb") as stream:
                yield stream
            return
        check_writable(path)
        target = Path(os.path.realpath(path))
        scratch = _scratch_beside(target)
        try:
            with open(scratch, "xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, scratch)
            os.replace(scratch, target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise _output_error(path, error) from error


def _is_stream(path: PathLike) -> bool:
    """Tell devices and pipes, such as /dev/null, which must be written to and never replaced."""
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


def _scratch_beside(target: Path) -> Path:
    return target.with_name(f".occamkit-{secrets.token_hex(6)}.part")


def _output_error(path: PathLike, error: OSError) -> OutputError:
    return OutputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.")
