"""For tests that write a report but are about something else: drawing is most of a small fit."""

import pytest

DRAWING = "occamkit.report._svg._document"


def blank_figure(*_):
    return '<svg viewBox="0 0 1 1"><defs></defs></svg>'


@pytest.fixture
def blank_figures(monkeypatch):
    monkeypatch.setattr(DRAWING, blank_figure)
