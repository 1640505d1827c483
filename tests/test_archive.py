import io
import os
import tracemalloc
import zipfile

import numpy as np
import pytest
from numpy.lib import format as npy
from numpy.testing import assert_array_equal

from occamkit._archive import ArchiveError, open_archive, write_archive


def header(shape, descr="<f8"):
    buffer = io.BytesIO()
    npy.write_array_header_1_0(buffer, {"shape": shape, "descr": descr, "fortran_order": False})
    return buffer.getvalue()


def zipped(path, content, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", method) as archive:
        archive.writestr("a", content)
    return path


def test_numpy_can_read_what_is_written(tmp_path):
    write_archive(tmp_path / "f", "doc.json", {"k": [1]}, {"a.npy": np.arange(3)})
    with np.load(tmp_path / "f") as members:
        assert_array_equal(members["a"], [0, 1, 2])
        assert members["doc.json"] == b'{"k":[1]}'


def test_writing_to_a_device():
    write_archive(os.devnull, "doc.json", {}, {"a.npy": np.zeros(10_000)})


def test_reading_an_archive_that_was_zipped_again(tmp_path):
    with open_archive(zipped(tmp_path / "f", header((2,)) + bytes(16), zipfile.ZIP_DEFLATED)) as f:
        assert_array_equal(f.read_array("a"), [0, 0])


@pytest.mark.parametrize(
    ("content", "method", "message"),
    [
        (header((10**9,)), zipfile.ZIP_STORED, "size"),
        (header((-1, -1)) + bytes(8), zipfile.ZIP_STORED, "corrupt"),
        (header((10**12,), "<U0"), zipfile.ZIP_STORED, "neither"),
        (header((1,), "|O") + bytes(8), zipfile.ZIP_STORED, "neither"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff", zipfile.ZIP_STORED, "format 1.0"),
        (b"", zipfile.ZIP_STORED, "corrupt"),
        (header((0,)), zipfile.ZIP_BZIP2, "unsupported"),
        (bytes(2**24 + 1), zipfile.ZIP_DEFLATED, "unpack"),
    ],
    ids=["huge", "negative", "sizeless", "pickle", "long header", "empty", "bzip2", "inflating"],
)
def test_bad_arrays_are_refused_before_they_allocate(tmp_path, content, method, message):
    path = zipped(tmp_path / "f", content, method)
    tracemalloc.start()
    with pytest.raises(ArchiveError, match=message), open_archive(path) as archive:
        archive.read_array("a")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6
