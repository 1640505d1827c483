"""Who reads a message: a command's user, who types flags, or a Python caller."""

import json
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_IN_A_COMMAND = ContextVar("in_a_command", default=False)
# Their frames may stand between the caller and a warning.
_BETWEEN = ("occamkit", "sklearn", "contextlib")


def spell_option(name: str, *values: str) -> str:
    """Return `--keep a,b` within a command, and `keep=["a", "b"]` elsewhere."""
    if _IN_A_COMMAND.get():
        words = (value if value.isidentifier() else f'"{value}"' for value in values)
        return f"--{name.replace('_', '-')} {','.join(words)}".rstrip()
    shown = json.dumps(values[0] if len(values) == 1 else values, ensure_ascii=False)
    return f"{name}={shown if values else '[...]'}"


@contextmanager
def in_a_command() -> Iterator[None]:
    """Have messages name flags rather than arguments."""
    token = _IN_A_COMMAND.set(True)
    try:
        yield
    finally:
        _IN_A_COMMAND.reset(token)


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the caller's own line, however deep in the package the cause is found."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _BETWEEN:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
