"""The linear expressions of an embedded fit, whose variables are scaled."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from droreg.aliases import Expression, Floats, Variable
from droreg.lazy.expressions import dot

_ROUNDING = 1e-9


def significant_terms(coefficients: Floats, variables: Sequence[Variable]) -> Expression:
    """Leave out coefficients that are a solver's rounding. CBC would scale their rows out of shape."""
    is_kept = np.abs(coefficients) > _ROUNDING
    return dot(coefficients[is_kept].tolist(), list(compress(variables, is_kept)))
