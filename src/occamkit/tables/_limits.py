"""The stated limits of a table. Each is checked before the memory or the disk is spent."""

import polars as pl

from occamkit._memory import check_memory
from occamkit.errors import TableError

MAX_COLUMNS = 50_000
MAX_CELL_BYTES, MAX_ROW_CHARACTERS = 1_000_000, 16_000_000
MAX_SHEET_BYTES, MAX_SHEET_CELLS = 2_000_000_000, 50_000_000
# Tables of measurements pack 3 to 20 times.
ALWAYS_UNPACKED_BYTES, MAX_PACKING = 100_000_000, 200


def check_limit(amount: int, limit: int, source: str, what: str, remedy: str) -> None:
    if amount > limit:
        raise TableError(f"{source} has {amount:,} {what}, and the limit is {limit:,}. {remedy}")


def check_width(width: int, source: str) -> None:
    remedy = "Remove some columns, or transpose the table if each column is one observation."
    check_limit(width, MAX_COLUMNS, source, "columns", remedy)


def check_cell_lengths(cells: pl.DataFrame, source: str) -> None:
    lengths = (column.str.len_bytes().max() for column in cells if column.dtype == pl.String)
    longest = max((length for length in lengths if isinstance(length, int)), default=0)
    check_limit(longest, MAX_CELL_BYTES, source, "bytes in one cell", "Shorten or remove it.")


def check_packing(unpacked: int, packed: int, source: str) -> None:
    if unpacked > max(ALWAYS_UNPACKED_BYTES, MAX_PACKING * packed):
        raise TableError(
            f"{source} unpacks to over {MAX_PACKING} times its compressed size, which is the "
            "limit. If it is a real table, save it as plain CSV."
        )


def check_size(n_bytes: int, source: str) -> None:
    """Refuse a table that would take more memory than is free."""
    check_memory(n_bytes / 8, f"Reading {source}", "Use fewer rows or columns.")
