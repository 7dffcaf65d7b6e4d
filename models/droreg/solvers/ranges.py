"""Rows as a sense, a side and a range, which is how CPLEX and Xpress take them."""

import numpy as np

from droreg.lazy import Rows

INFINITY = 1e20


def as_ranges(rows: Rows) -> tuple[list[str], list[float], list[float]]:
    """Return each row's sense, side and range. A ranged row runs from its side less its range to its side."""
    has_lower, has_upper = np.isfinite(rows.lower), np.isfinite(rows.upper)
    senses = np.select([rows.lower == rows.upper, has_lower & has_upper, has_lower], ["E", "R", "G"], "L")
    sides = np.where(senses == "G", rows.lower, rows.upper).clip(-INFINITY, INFINITY)
    ranges = np.subtract(rows.upper, rows.lower, out=np.zeros(len(rows)), where=senses == "R")
    return senses.tolist(), sides.tolist(), ranges.tolist()
