"""Run jobs through joblib, and pass on what occamkit logs in the workers."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from logging.handlers import QueueHandler
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from joblib import Parallel, delayed

Result = TypeVar("Result")

_LOG = logging.getLogger("occamkit")


def run_jobs(
    function: Callable[..., Result], jobs: Iterable[tuple[Any, ...]], n_jobs: int
) -> Iterator[Result]:
    """Yield the function's result for each tuple of arguments, in order.

    What several workers log alike, such as that they compile, is logged here once.
    """
    parallel, heard = Parallel(n_jobs, return_as="generator", batch_size=1), set()
    for result, records in parallel(delayed(_run)(os.getpid(), function, *job) for job in jobs):
        for record in records:
            if record.msg not in heard:
                heard.add(record.msg)
                _LOG.log(record.levelno, record.msg)
        yield result


def _run(
    parent: int, function: Callable[..., Result], *arguments: Any
) -> tuple[Result, list[logging.LogRecord]]:
    if os.getpid() == parent:
        return function(*arguments), []
    logged, records = _worker_log(), []
    result = function(*arguments)
    with suppress(Empty):
        while True:
            records.append(logged.get_nowait())
    return result, records


@cache
def _worker_log() -> SimpleQueue[logging.LogRecord]:
    logged: SimpleQueue[logging.LogRecord] = SimpleQueue()
    _LOG.addHandler(QueueHandler(logged))
    _LOG.setLevel(logging.INFO)
    return logged
