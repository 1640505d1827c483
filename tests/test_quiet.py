"""Silencing warnings in one thread leaves every other thread, and every later call, as it was."""

import pickle
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from occamkit._quiet import quiet
from occamkit.errors import ConvergenceWarning, DataWarning

pytestmark = pytest.mark.filterwarnings("error")


def is_heard(category: type[Warning] = DataWarning, message: str = "look") -> bool:
    try:
        warnings.warn(message, category, stacklevel=1)
    except category:
        return True
    return False


def test_only_the_category_and_message_asked_for_are_silenced() -> None:
    with quiet():
        assert not is_heard()
        assert not is_heard(ConvergenceWarning)
        assert is_heard(UserWarning)
    with quiet(DataWarning, "lo+k"), quiet(FutureWarning):
        assert not is_heard()
        assert not is_heard(FutureWarning)
        assert is_heard(message="other")
        assert is_heard(ConvergenceWarning)
    assert is_heard()


def test_a_later_filter_and_an_error_change_nothing() -> None:
    with pytest.raises(KeyError), quiet():
        raise KeyError
    assert is_heard()
    warnings.simplefilter("error", DataWarning)
    with quiet():
        assert not is_heard()


def test_blocks_that_overlap_in_two_threads_leave_warnings_on() -> None:
    entered, may_leave = threading.Event(), threading.Event()

    def outlast() -> bool:
        with quiet():
            entered.set()
            may_leave.wait(10)
            return is_heard()

    with ThreadPoolExecutor(1) as pool:
        with quiet():
            other = pool.submit(outlast)
            entered.wait(10)
        heard_here = is_heard()
        may_leave.set()
    assert heard_here
    assert not other.result()
    assert is_heard()


def test_racing_threads_each_hear_their_own_warnings() -> None:
    def alternate(_: int) -> bool:
        with quiet():
            silent = not any(is_heard() for _ in range(20))
        return silent and is_heard()

    n_filters = len(warnings.filters)
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(alternate, range(2000)))
    assert len(warnings.filters) <= n_filters + 1


def test_the_filters_can_be_sent_to_a_worker() -> None:
    with quiet(DataWarning, "look"):
        assert pickle.loads(pickle.dumps(warnings.filters)) == warnings.filters


def test_another_filter_may_name_several_categories() -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("error", (FutureWarning, DataWarning))
        with quiet():
            warnings.warn("look", DataWarning, stacklevel=1)
