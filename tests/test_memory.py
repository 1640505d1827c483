import pytest

from occamkit import _memory
from occamkit.errors import TooLargeError


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/\n", {"memory.max": "100000000"}),
        ("0::/job/step\n", {"job/memory.max": "100000000", "job/step/memory.max": "max"}),
        ("5:cpu:/other\n4:memory:/job\n", {"memory/job/memory.limit_in_bytes": "100000000"}),
        # A container is told its place on the host, but is shown its own group as the root.
        ("4:memory:/docker/a:b\n", {"memory/memory.limit_in_bytes": "100000000"}),
    ],
)
def test_the_limit_of_a_container_or_a_job_counts(membership, limits, tmp_path, monkeypatch):
    for name, text in {"membership": membership, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(_memory, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(_memory, "_CGROUPS", tmp_path)
    assert _memory.available_bytes() == 10**8
    with pytest.raises(TooLargeError, match=r"0\.2 GB of memory, and 0\.1 GB is free"):
        _memory.check_memory(2.5e7, "This job", "Use less.")


def test_without_control_groups_the_machine_is_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(_memory, "_MEMBERSHIP", tmp_path / "absent")
    assert 0 < _memory.available_bytes() <= _memory.psutil.virtual_memory().total
