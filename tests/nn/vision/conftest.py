import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[3] / "examples" / "nn"


@pytest.fixture(scope="session")
def example():
    """Return a function from an example's name to its globals."""
    return lambda name: runpy.run_path(str(EXAMPLES / f"{name}.py"))
