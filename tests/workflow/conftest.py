from types import SimpleNamespace

import pytest

from occamkit import metrics
from occamkit.workflow.targets import _number


@pytest.fixture(autouse=True)
def rough_crps_of_long_tables(monkeypatch):
    """Other scores need thousands of rows, on which an exact CRPS outlasts the fit."""

    def crps(dist, y):
        return (metrics.crps if len(y) < 400 else _number.rough_crps)(dist, y)

    monkeypatch.setattr(_number, "metrics", SimpleNamespace(crps=crps))
