"""Python's garbage collector, in a process that is occamkit's own."""

import atexit
import gc


def collect_less() -> None:
    """Spare the collector its searches through the libraries, which live until the process ends.

    By default it runs hundreds of times while they load, and takes them apart at exit.
    """
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
