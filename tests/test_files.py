import os

import pytest

from occamkit._files import atomic_write
from occamkit.errors import OutputError


@pytest.mark.parametrize(
    ("failure", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left"), OutputError)],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, failure, seen):
    path = tmp_path / "model"
    path.write_bytes(b"old")

    def write():
        with atomic_write(path) as file:
            file.write(b"half")
            raise failure

    with pytest.raises(seen):
        write()
    assert {p.name: p.read_bytes() for p in tmp_path.iterdir()} == {"model": b"old"}


@pytest.mark.skipif(os.name != "posix", reason="needs links and permission bits")
def test_a_link_and_private_permissions_survive(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(mode=0o600)
    link.symlink_to(real)
    with atomic_write(link) as file:
        file.write(b"new")
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (b"new", 0o600)
