"""Bounds and rows as CPLEX, Xpress and SCIP take them."""

import numpy as np

from droreg.aliases import Floats
from droreg.lazy import Rows
from droreg.lazy.matrices import Matrix

INFINITY = 1e20


def finite(bounds: Floats) -> list[float]:
    return list(bounds.clip(-INFINITY, INFINITY).tolist())


def without_repeats(matrix: Matrix) -> Matrix:
    """Return a copy in which each row names a column at most once."""
    matrix = matrix.copy()
    matrix.sum_duplicates()
    return matrix


def as_ranges(rows: Rows) -> tuple[list[str], list[float], list[float]]:
    """Return each row's sense, side and range. A ranged row runs from its side less its range to its side."""
    has_lower, has_upper = np.isfinite(rows.lower), np.isfinite(rows.upper)
    senses = np.select([rows.lower == rows.upper, has_lower & has_upper, has_lower], ["E", "R", "G"], "L")
    sides = np.where(senses == "G", rows.lower, rows.upper)
    ranges = np.subtract(rows.upper, rows.lower, out=np.zeros(len(rows)), where=senses == "R")
    return senses.tolist(), finite(sides), ranges.tolist()
