from types import SimpleNamespace

import pytest

from occamkit.cli import main

from ..figures import blank_figures  # noqa: F401


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command line, split at spaces, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        status = main(line.split())
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run
