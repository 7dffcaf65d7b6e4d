"""Type names used throughout the package."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

# Pyomo ships no types, so these only say what is meant.
Model: TypeAlias = Any
Component: TypeAlias = Any
Variable: TypeAlias = Any
Expression: TypeAlias = Any
