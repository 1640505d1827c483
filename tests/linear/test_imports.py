import subprocess
import sys

CODE = """
import sys
from occamkit import basis, linear, rvm, selection
linear.LeastSquares
assert "occamkit.linear.logistic._regression" not in sys.modules
[getattr(linear, name) for name in linear.__all__]
assert not {"numba", "dask"} & set(sys.modules)
"""


def test_models_load_alone_and_without_numba_or_dask():
    subprocess.run([sys.executable, "-c", CODE], check=True)
