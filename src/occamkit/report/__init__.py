"""One self-contained HTML page that says how good a `TableModel` is."""

from occamkit.report._page import render_report, write_report

__all__ = ["render_report", "write_report"]
