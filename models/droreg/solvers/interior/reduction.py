"""Restate a problem as  minimise c'u  subject to  Gu ≤ h,  of which the first rows are equations.

Its variables are x = Tu + t. Fixed columns go, and so does one column of each equation that has a column to
itself. The rest are laid out as the linking columns and then the blocks, each padded to one size.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from droreg.aliases import Floats, Ints, Mask
from droreg.lazy import Rows
from droreg.lazy.matrices import Matrix, scale_rows, stacked, widened
from droreg.solvers.problem import Problem

_SMALLEST_PIVOT = 1e-3
_LARGEST_BLOCK = 128


@dataclass(frozen=True)
class BlockLayout:
    """The columns are `n_linking` that link, and then `n_blocks` blocks of `block_size`."""

    n_linking: int
    n_blocks: int
    block_size: int


@dataclass(frozen=True, eq=False)
class Sides:
    """Inequalities `matrix @ u ≤ limits`. Each is `signs` times one side of the problem's row `sources`."""

    matrix: Matrix
    limits: Floats
    sources: Ints
    signs: Floats

    def followed_by(self, other: "Sides") -> "Sides":
        return Sides(
            stacked([self.matrix, other.matrix]),
            np.append(self.limits, other.limits),
            np.append(self.sources, other.sources),
            np.append(self.signs, other.signs),
        )


class Reduction:
    """In `sides`, the bound of column j counts as row −1 − j. `cones` are the runs of it that lie in one."""

    def __init__(self, problem: Problem) -> None:
        matrix = problem.matrix
        rows = problem.rows
        is_fixed = problem.lower == problem.upper
        is_linking = np.isin(np.arange(problem.width), problem.linking)
        self._pivot_rows, self._pivots = _pivots(problem, ~is_fixed & ~is_linking)
        is_kept = ~is_fixed
        is_kept[self._pivots] = False

        # x_pivot = (side − the rest of its row) / its coefficient
        pivot_rows = matrix[self._pivot_rows]
        self._coefficients = matrix[self._pivot_rows, self._pivots] if len(self._pivots) else np.zeros(0)
        self._offset = np.where(is_fixed, problem.lower, 0.0)
        self._offset[self._pivots] = (
            rows.upper[self._pivot_rows] - pivot_rows @ self._offset
        ) / self._coefficients
        identity = sparse.eye_array(problem.width, format="csr")
        solved = identity[:, self._pivots] @ scale_rows(pivot_rows, -1 / self._coefficients)
        substitution = sparse.csr_array(identity + solved)[:, is_kept]

        members = [
            np.append(*cone) for each in problem.cones for cone in zip(each.heads, each.tails, strict=True)
        ]
        is_linking = is_linking[is_kept]
        for columns in members:
            is_linking[substitution[columns].indices] = True

        # The bounds of a pivot become rows, with the entries of its equation.
        self.layout, places = _layout(matrix[:, is_kept], problem.n_stated, is_linking)
        width = self.layout.n_linking + self.layout.n_blocks * self.layout.block_size
        shape = problem.width, width
        self._map = sparse.csr_array(
            (substitution.data, places[substitution.indices], substitution.indptr), shape
        )
        self.cost: Floats = np.asarray(problem.cost @ self._map)

        others = np.setdiff1d(np.arange(len(rows)), self._pivot_rows, assume_unique=True)
        free = np.flatnonzero(~is_fixed)
        everything = Rows.stack(
            [rows.take(others), Rows(identity[free], problem.lower[free], problem.upper[free])]
        )
        self.n_equations = int(np.count_nonzero(everything.lower == everything.upper))
        self.sides = self.sides_of(everything, np.append(others, -1 - free))
        self.cones: list[slice] = []
        for columns in members:
            start = len(self.sides.limits)
            self.cones.append(slice(start, start + len(columns)))
            self.sides = self.sides.followed_by(
                self.sides_of(Rows.of(columns[:, None], 1, lower=0), -1 - columns)
            )

    def sides_of(self, rows: Rows, sources: Ints) -> Sides:
        """Return each equation once, and then the finite sides of the other rows."""
        matrix = widened(rows.matrix, len(self._offset))
        is_equal = rows.lower == rows.upper
        above, below = ~is_equal & (rows.upper < np.inf), ~is_equal & (rows.lower > -np.inf)
        order = np.concatenate([np.flatnonzero(kind) for kind in (is_equal, above, below)])
        signs = np.where(np.arange(len(order)) < len(order) - below.sum(), 1.0, -1.0)
        limits = np.where(signs > 0, rows.upper[order], rows.lower[order]) - (matrix @ self._offset)[order]
        return Sides(scale_rows(matrix[order] @ self._map, signs), signs * limits, sources[order], signs)

    def values(self, u: Floats) -> Floats:
        return np.asarray(self._map @ u + self._offset)

    def duals(self, problem: Problem, sides: Sides, multipliers: Floats) -> Floats:
        """Return ∂objective/∂side for the rows of `problem`, which may have gained some since."""
        both = np.zeros(len(problem.rows) + problem.width)  # The bounds count back from the end.
        np.add.at(both, sides.sources, -sides.signs * multipliers)
        duals = both[: len(problem.rows)]
        reduced_costs = both[len(problem.rows) :][::-1]
        unexplained = problem.cost - problem.matrix.T @ duals - reduced_costs
        duals[self._pivot_rows] = unexplained[self._pivots] / self._coefficients
        return duals


def _pivots(problem: Problem, is_candidate: Mask) -> tuple[Ints, Ints]:
    """Return the equations that have a column to themselves, and one such column of each."""
    entries = problem.matrix.tocoo()
    is_alone = is_candidate & (np.bincount(entries.col, minlength=problem.width) == 1)
    is_equation = problem.rows.lower == problem.rows.upper
    usable = is_alone[entries.col] & is_equation[entries.row] & (np.abs(entries.data) >= _SMALLEST_PIVOT)
    rows, first = np.unique(entries.row[usable], return_index=True)
    return rows.astype(np.intp), entries.col[usable][first].astype(np.intp)


def _layout(matrix: Matrix, n_stated: int, is_linking: Mask) -> tuple[BlockLayout, Ints]:
    """Find the blocks: columns that share a lazy row. A stated row across blocks has linking columns."""
    pattern = abs(matrix).sign()
    lazy = pattern[n_stated:] @ sparse.diags_array(1.0 * ~is_linking)
    block_of = connected_components(lazy.T @ lazy, directed=False)[1]
    is_linking = is_linking | (np.bincount(block_of)[block_of] > _LARGEST_BLOCK)

    stated = pattern[:n_stated] @ sparse.diags_array(1.0 * ~is_linking)
    membership = sparse.csr_array((np.ones(len(block_of)), block_of, np.arange(len(block_of) + 1)))
    is_spanning = np.diff(sparse.csr_array(stated @ membership).indptr) > 1
    is_linking |= is_spanning @ stated > 0

    members = np.flatnonzero(~is_linking)
    members = members[np.argsort(block_of[members], kind="stable")]
    _, starts, blocks, sizes = np.unique(
        block_of[members], return_index=True, return_inverse=True, return_counts=True
    )
    # A spare column of each kind keeps the arrays from being empty.
    layout = BlockLayout(max(int(is_linking.sum()), 1), max(len(sizes), 1), int(sizes.max(initial=1)))
    places = np.cumsum(is_linking) - 1
    places[members] = layout.n_linking + blocks * layout.block_size + np.arange(len(members)) - starts[blocks]
    return layout, places
