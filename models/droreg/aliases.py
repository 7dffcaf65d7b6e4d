"""Type names used throughout the package."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.intp]
type Mask = NDArray[np.bool_]

# Pyomo ships no types, so these only say what is meant.
type Model = Any
type Component = Any
type Variable = Any
type Expression = Any
