"""Refusal of jobs that cannot fit in memory."""

from contextlib import suppress
from pathlib import Path

import psutil

from occamkit.errors import TooLargeError

# A container's limit, for cgroups v2 and v1. psutil sees only the host's memory.
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_ALWAYS_FITS = 2**26


def available_bytes() -> int:
    """Return how much more memory this process can expect to get."""
    available = psutil.virtual_memory().available
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            available = min(available, int(Path(path).read_text()))
    return available


def check_memory(n_doubles: float, job: str, remedy: str) -> None:
    """Refuse `job` if it needs more float64 values than there is memory for."""
    needed = 8 * n_doubles
    if needed > _ALWAYS_FITS and needed > (available := available_bytes()):
        raise TooLargeError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is free. {remedy}"
        )
