"""Self-contained HTML pages: how good a `TableModel` is, and what an `Embedding` shows."""

from occamkit.report._embedding import render_embedding_report, write_embedding_report
from occamkit.report._page import render_report, write_report

__all__ = ["render_embedding_report", "render_report", "write_embedding_report", "write_report"]
