"""Refusal of jobs that cannot fit in memory."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from occamkit.errors import TooLargeError

_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_ALWAYS_FITS = 2**26


def available_bytes() -> int:
    """Return how much more memory this process can expect to get."""
    available = psutil.virtual_memory().available
    for path in _limit_files():
        with suppress(OSError, ValueError):
            available = min(available, int(path.read_text()))
    return available


def _limit_files() -> Iterator[Path]:
    """Yield where a container's or a batch job's limit may stand; psutil sees only the host's."""
    with suppress(OSError, ValueError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, place = line.split(":", 2)
            group = Path(place.lstrip("/"))
            # A limit on any enclosing group holds too. Version 2 names no controllers.
            for folder in (group, *group.parents):
                if not controllers:
                    yield _CGROUPS / folder / "memory.max"
                elif "memory" in controllers.split(","):
                    yield _CGROUPS / "memory" / folder / "memory.limit_in_bytes"


def check_memory(n_doubles: float, job: str, remedy: str) -> None:
    """Refuse `job` if it needs more float64 values than there is memory for."""
    needed = 8 * n_doubles
    if needed > _ALWAYS_FITS and needed > (available := available_bytes()):
        raise TooLargeError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is free. {remedy}"
        )
