"""How many cores a job may use."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any


def allowed_cores(libraries: Iterable[dict[str, Any]]) -> int:
    """Return the threads of our BLAS, by which a user or a cluster limits the cores in use.

    `libraries` is what threadpoolctl lists.
    """
    ours = (
        library["num_threads"]
        for library in libraries
        # Some packages bundle a BLAS of their own that has one thread, which is no such limit.
        if library["user_api"] == "blas"
        and _bundled_by(Path(library["filepath"])) in (None, "numpy", "scipy")
    )
    return int(min(ours, default=1))


def _bundled_by(library: Path) -> str | None:
    """Wheels keep their libraries in PACKAGE.libs, or on macOS in PACKAGE/.dylibs."""
    folder = library.parent
    if folder.name == ".dylibs":
        return folder.parent.name
    return folder.stem if folder.suffix == ".libs" else None
