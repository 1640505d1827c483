"""What the server refuses, before it spends memory or time on it."""

MOST_FILE_BYTES, MOST_JSON_BYTES = 50_000_000, 5_000_000
MOST_FILE_ROWS, MOST_JSON_ROWS, MOST_EXPLAINED_ROWS = 100_000, 10_000, 200
MOST_COLUMNS, MOST_CELLS = 3000, 5_000_000
MOST_CURVES, MOST_EXPERIMENTS = 24, 100
# Fits that run at once, fits that are kept, and other long jobs that run at once.
MOST_FITS, KEPT_FITS, MOST_JOBS = 2, 10, 4


class Refusal(Exception):
    """A request that gets this HTTP status, and a message that names the cause."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def check_shape(n_rows: int, n_columns: int, most_rows: int, source: str) -> None:
    for amount, limit, what in (
        (n_rows, most_rows, "rows"),
        (n_columns, MOST_COLUMNS, "columns"),
        (n_rows * n_columns, MOST_CELLS, "cells"),
    ):
        if amount > limit:
            raise Refusal(
                413,
                f"{source} has over {limit:,} {what}, which is the server's limit. Send fewer, or "
                "use the command line.",
            )
