import gc
from pathlib import Path

import joblib
import pytest
from hypothesis import settings

from occamkit._garbage import collect_less

collect_less()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    # One more than the cores, since a test often waits for a process or a thread.
    return joblib.cpu_count() + 1


def pytest_collection_finish():
    # The libraries and the collected tests live to the end, so no collection need visit them.
    gc.freeze()


@pytest.fixture(scope="session")
def shared_data():
    """The folder of reference data sets beside the checkout; skips the test when it is absent."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data sets are not beside the checkout")
    return folder


@pytest.fixture
def dask_threads(tmp_path):
    """Open a client whose one worker has so many threads in this process."""
    from distributed import Client

    local = {"processes": False, "dashboard_address": None, "local_directory": str(tmp_path)}
    return lambda n: Client(n_workers=1, threads_per_worker=n, **local)


@pytest.fixture
def brief_surrogate(monkeypatch):
    """An explanation's surrogate only saves time, so the effects must hold with a poorer one."""
    monkeypatch.setattr("occamkit.workflow.explain._surrogate._STEPS", 400)
    monkeypatch.setattr("occamkit.workflow.explain._shapley._LESSONS", 3000)
