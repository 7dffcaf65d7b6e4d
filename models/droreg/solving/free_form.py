"""A small convex program with its equations eliminated, as dense arrays over the variables that are left."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import linalg

from droreg.aliases import Floats
from droreg.lazy.batch import Rows, Style
from droreg.lazy.listing import RowCollector
from droreg.lazy.scaling import Scaling
from droreg.solvers.problem import Problem
from droreg.solving.program import Program

_RANK_TOLERANCE = 1e-10


@dataclass(frozen=True, eq=False)
class FreeForm:
    """The program's columns are `start + basis @ u`, in the model's units. The constraints are

        rows @ u ≥ limits,    and each vector of  cone_constants + cone_maps @ u  in the second-order cone.

    Shorter cones are padded with zeros.
    """

    start: Floats
    basis: Floats
    rows: Floats
    limits: Floats
    cone_maps: Floats
    cone_constants: Floats

    @classmethod
    def of(cls, program: Program, scaling: Scaling, n_spare: int) -> Self:
        """Every curved norm must be an ℓ2 norm. The last `n_spare` variables are in no constraint."""
        problem = _with_every_row(program, scaling).with_columns(np.full(n_spare, -np.inf))
        every = problem.rows_and_bounds
        matrix, lower, upper = every.matrix.toarray(), every.lower, every.upper
        is_equation = lower == upper
        start, basis = _solutions(matrix[is_equation], lower[is_equation])
        rows = np.vstack([matrix[~is_equation], -matrix[~is_equation]])
        limits = np.append(lower[~is_equation], -upper[~is_equation]) - rows @ start
        is_finite = np.isfinite(limits)

        members = [own for each in problem.cones for own in np.column_stack([each.heads, each.tails])]
        cones = np.zeros((len(members), max(map(len, members), default=1), 1 + basis.shape[1]))
        for cone, own in zip(cones, members, strict=True):
            cone[: len(own)] = np.column_stack([start[own], basis[own]])
        return cls(
            scaling.to_model(start),
            scaling.unit[:, None] * basis[: len(scaling.unit)],
            rows[is_finite] @ basis,
            limits[is_finite],
            cones[..., 1:],
            cones[..., 0],
        )


def _with_every_row(program: Program, scaling: Scaling) -> Problem:
    problem = program.stated_problem(scaling)
    for compiled in program.families:
        written = RowCollector(
            compiled.batch(compiled.family.every()), problem.width, scaling, Style("native")
        )
        for columns in written.columns:
            problem = problem.with_columns(columns.lower, cones=columns.cones)
        problem = replace(problem, rows=Rows.stack([problem.rows, written.rows]))
    return problem


def _solutions(matrix: Floats, sides: Floats) -> tuple[Floats, Floats]:
    """Return one solution of the equations, and a basis of the changes that keep them.

    Each equation is solved for one column. An orthogonal basis would mix columns of very different sizes.
    """
    q, r, order = linalg.qr(matrix, mode="economic", pivoting=True)
    rank = int((np.abs(r.diagonal()) > _RANK_TOLERANCE).sum())
    solved, free = order[:rank], order[rank:]
    table = np.zeros((len(order), 1 + len(free)))
    table[solved] = np.linalg.solve(r[:rank, :rank], np.column_stack([sides @ q[:, :rank], -r[:rank, rank:]]))
    table[free, 1:] = np.eye(len(free))
    return table[:, 0], table[:, 1 + np.argsort(free)]
