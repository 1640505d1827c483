"""Compiling loops with numba: always cached, and announced when the cache is empty."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

from numba import njit
from numba.core import event

_CACHED = "Compiling fast loops. This takes some seconds, on the first run only."
_UNCACHED = (
    "Compiling fast loops. No cache folder can be written, so every run will do so: "
    "set NUMBA_CACHE_DIR to one that can."
)
_notices: dict[Any, str] = {}


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator like numba's `njit`, with its options.

    numba caches beside the source, or in the user's cache folder if that one is read-only.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            loop, notice = njit(cache=True, **options)(function), _CACHED
        except RuntimeError:
            # The cache holds pickles, so a shared temporary folder is no safe third choice.
            loop, notice = njit(**options)(function), _UNCACHED
        _notices[loop] = notice
        return loop

    return decorate


@cache
def _announce_once(notice: str) -> None:
    logging.getLogger("occamkit").info(notice)


class _Announcer(event.Listener):
    """numba sends this event only when it finds nothing in its cache."""

    def on_start(self, started: event.Event) -> None:
        if notice := _notices.get(started.data["dispatcher"]):
            _announce_once(notice)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
