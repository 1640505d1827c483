from types import SimpleNamespace

import pytest

from occamkit import metrics
from occamkit.workflow.targets import _number


@pytest.fixture(autouse=True)
def no_crps_of_long_tables(monkeypatch):
    """Have `evaluate` integrate only the first rows of a long table, and give NaN as its CRPS.

    These tests need thousands of rows for the other scores, and the integral outlasts their fits.
    """

    def crps(dist, y):
        if len(y) < 400:
            return metrics.crps(dist, y)
        # Unlike math.nan, this one also makes two dictionaries unequal.
        return metrics.crps(dist[:50], y[:50]) * float("nan")

    monkeypatch.setattr(_number, "metrics", SimpleNamespace(crps=crps))
