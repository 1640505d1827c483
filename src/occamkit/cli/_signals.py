"""Stopping a command, so that no half-written file or worker is left."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn


class _Stopped(SystemExit):
    def __init__(self, number: int) -> None:
        super().__init__(128 + number)
        self.number = number


def _stop(number: int, _: object) -> NoReturn:
    raise _Stopped(number)


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Unwind on SIGTERM and SIGHUP as on Ctrl-C."""
    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # Only the main thread may catch signals, and nohup's order to ignore one must stand.
    in_main = threading.current_thread() is threading.main_thread()
    stops = [stop for stop in stops if in_main and signal.getsignal(stop) == signal.SIG_DFL]
    for stop in stops:
        signal.signal(stop, _stop)
    try:
        yield
    finally:
        for stop in stops:
            signal.signal(stop, signal.SIG_DFL)


@contextmanager
def resending_lost_signals() -> Iterator[None]:
    """Python drops a signal's exception if it lands in a finaliser, as during an import."""
    report = sys.unraisablehook

    def resend(lost: "sys.UnraisableHookArgs") -> None:
        if isinstance(lost.exc_value, KeyboardInterrupt | _Stopped):
            number = getattr(lost.exc_value, "number", signal.SIGINT)
            threading.Timer(0.01, _thread.interrupt_main, [number]).start()
        else:
            report(lost)

    sys.unraisablehook = resend
    try:
        yield
    finally:
        sys.unraisablehook = report
