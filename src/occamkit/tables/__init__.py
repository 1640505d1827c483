"""Tables as people save them: files and dataframes to typed columns, and back to files."""

from occamkit.tables._images import batches_with_images as batches_with_images
from occamkit.tables._images import open_with_images
from occamkit.tables._options import ReadOptions
from occamkit.tables._raw import RawTable
from occamkit.tables._raw import find_column as find_column
from occamkit.tables._reading import open_batches, open_table, read_table
from occamkit.tables._writing import append_columns, write_batches, write_table
from occamkit.tables.columns._column import Column, Kind, infer_column, parse_column
from occamkit.tables.columns._column import read_column as read_column
from occamkit.tables.formats._frames import as_raw_table

__all__ = [
    "Column",
    "Kind",
    "RawTable",
    "ReadOptions",
    "append_columns",
    "as_raw_table",
    "infer_column",
    "open_batches",
    "open_table",
    "open_with_images",
    "parse_column",
    "read_table",
    "write_batches",
    "write_table",
]
