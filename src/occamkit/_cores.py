"""How many cores a job may use."""

from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any

# The controller sees only the libraries that are loaded when it is made.
import scipy.linalg  # noqa: F401
from threadpoolctl import ThreadpoolController


def allowed_cores() -> int:
    """Return the threads of our BLAS, by which a user or a cluster limits the cores in use."""
    ours = (
        library["num_threads"]
        for library in _blas().info()
        # Some packages bundle a BLAS of their own that has one thread, which is no such limit.
        if _bundled_by(Path(library["filepath"])) in (None, "numpy", "scipy")
    )
    return int(min(ours, default=1))


def one_blas_thread() -> AbstractContextManager[Any]:
    """Hold BLAS to one thread until the context ends."""
    return _blas().limit(limits=1)


@cache
def _blas() -> ThreadpoolController:
    """Finding the libraries takes milliseconds, so it is done once."""
    return ThreadpoolController().select(user_api="blas")


def _bundled_by(library: Path) -> str | None:
    """Wheels keep their libraries in PACKAGE.libs, or on macOS in PACKAGE/.dylibs."""
    folder = library.parent
    if folder.name == ".dylibs":
        return folder.parent.name
    return folder.stem if folder.suffix == ".libs" else None
