"""Silence warnings in one thread.

`warnings.catch_warnings` saves and restores a list that all threads share, so two that overlap
can leave a warning silenced for good. The filters added here stay in the list, but match nothing
outside the block that asked for them.
"""

import copyreg
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from occamkit.errors import OccamWarning

_SWITCHED_ON: ContextVar[tuple[type, ...]] = ContextVar("switched_on", default=())
_LOCK = threading.Lock()


class _Switch(type):
    """A filter's category. Python matches a warning to it by `issubclass`, which asks here."""

    category: type[Warning]
    message: str

    def __subclasscheck__(cls, subclass: type) -> bool:
        return cls in _SWITCHED_ON.get() and issubclass(subclass, cls.category)


@cache
def _switch(category: type, message: str) -> Any:
    return _Switch("Quiet", (Warning,), {"category": category, "message": message})


# scikit-learn pickles the filters for its workers.
copyreg.pickle(_Switch, lambda switch: (_switch, (switch.category, switch.message)))


def _comes_first(switch: _Switch) -> bool:
    """Tell whether the switch's filter is ahead of all that could show or raise its warnings."""
    filters: list[Any] = list(warnings.filters)
    for action, _, category, *_ in filters:
        if category is switch:
            return True
        # A filter may name several categories, as scikit-learn's do.
        kinds = category if isinstance(category, tuple) else (category,)
        overlaps = issubclass(switch.category, kinds) or any(
            issubclass(kind, switch.category) for kind in kinds
        )
        if overlaps and action != "ignore":
            return False
    return False


def _install(category: type, message: str) -> type:
    with _LOCK:
        switch = _switch(category, message)
        # Before 3.14, a filter that moves is out of the list for a moment, so it moves only if it
        # must. From 3.14 the move is atomic, and the list in force may not be `warnings.filters`.
        if sys.version_info >= (3, 14) or not _comes_first(switch):
            warnings.filterwarnings("ignore", message, switch)
    return switch


@contextmanager
def quiet(category: type[Warning] = OccamWarning, message: str = "") -> Iterator[None]:
    """Ignore a category of warning, if the regular expression `message` matches its start.

    Threads that start within the block are not covered.
    """
    token = _SWITCHED_ON.set((*_SWITCHED_ON.get(), _install(category, message)))
    try:
        yield
    finally:
        _SWITCHED_ON.reset(token)


# Another library's `catch_warnings`, in another thread, would drop a filter added while it is open.
_install(OccamWarning, "")
