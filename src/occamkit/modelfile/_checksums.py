"""Checksums of what a file means.

The zip's own are computed afresh by any tool that rewrites it, so they miss an edited member.
"""

import json
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray


def document_checksum(document: dict[str, Any]) -> int:
    """Return the CRC-32 of the model and the list of arrays, however their JSON is laid out."""
    parts = [document["model"], document["arrays"]]
    return zlib.crc32(json.dumps(parts, sort_keys=True, separators=(",", ":")).encode())


def array_checksum(array: NDArray[Any]) -> int:
    """Return the CRC-32 of the dtype, shape, order and bytes of a contiguous array."""
    order = "C" if array.flags.c_contiguous else "F"
    header = zlib.crc32(f"{array.dtype.str}{array.shape}{order}".encode())
    return zlib.crc32(array.ravel("A").view(np.uint8).data, header)
