"""Each name that docs/lectures.md gives for a method can be imported, and takes its argument."""

import inspect
import pkgutil
import re
from pathlib import Path

import pytest

PAGE = Path(__file__).resolve().parents[1] / "docs" / "lectures.md"


def test_each_name_imports_and_takes_its_argument():
    pytest.importorskip("torch")
    rows = [line.split("|") for line in PAGE.read_text("utf-8").splitlines() if line[:1] == "|"]
    names = re.findall(r"`([\w.]+)(?:\((\w+)=)?[^`]*`", " ".join(row[3] for row in rows[2:]))
    assert names
    for path, keyword in names:
        target = pkgutil.resolve_name(f"occamkit.{path}")
        assert callable(target), path
        assert not keyword or keyword in inspect.signature(target).parameters, path
