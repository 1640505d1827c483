"""Type names shared by the whole package."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
ClassWeight: TypeAlias = Mapping[Any, float] | str | None
Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None
# Called with the steps done, the steps in all, and a label.
Progress = Callable[[int, int, str], None]
