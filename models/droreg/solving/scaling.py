"""The change of units between a model and its solver: x = origin + unit × x'.

A model states them in two suffixes, `scaling_factor` (Pyomo's convention, 1 / unit) and `origin`. In the
solver's units each row has a largest continuous coefficient of 1, and so every tolerance has one meaning.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from droreg.aliases import Floats, Mask
from droreg.lazy import Affine, Batch, Deviations, Norms, Rows
from droreg.lazy.batches import FINEST_SHARE, Matrix, largest_in_rows, scale_columns, scale_rows
from droreg.solving.program import Program, objective_factor, suffix_values


@dataclass(frozen=True, eq=False)
class Scaling:
    """`objective_unit` is an ordinary amount of objective, outliers aside. Gaps are judged against it.

    `prices` say how many of those one unit of each column costs.
    """

    unit: Floats
    origin: Floats
    objective_unit: float
    prices: Floats
    integer: Mask

    @classmethod
    def of(cls, program: Program) -> Self:
        model, columns = program.model, program.columns
        unit = 1 / suffix_values(model, "scaling_factor", columns, np.nan)
        origin = suffix_values(model, "origin", columns, 0.0)
        unit[program.integer], origin[program.integer] = 1.0, 0.0
        unit = _infer_missing_units(unit, program.rows.matrix)
        factor = objective_factor(program, np.nan)
        if program.epigraph is not None and not np.isnan(factor):
            unit[program.epigraph] = 1 / factor
        costs = np.abs(program.cost * unit)
        objective_unit = (float(costs.max(initial=0.0)) or 1.0) if np.isnan(factor) else 1 / factor
        return cls(unit, origin, objective_unit, costs / objective_unit, program.integer)

    def to_solver(self, values: Floats) -> Floats:
        return (values - self.origin) / self.unit

    def to_model(self, values: Floats) -> Floats:
        """Convert the model's columns, and leave out those that the solve added."""
        converted = self.origin + self.unit * values[: len(self.unit)]
        return np.where(self.integer, converted.round(), converted)

    def sizes(self, batch: Batch) -> Floats:
        """Return what each constraint is divided by."""
        if isinstance(batch, Deviations):
            return self.unit[batch.bounds]
        if isinstance(batch, Rows):
            # A big M on a binary must not set the scale of the continuous terms beside it.
            sizes = largest_in_rows(scale_columns(batch.matrix, self.unit * ~self.integer))
        else:
            # The dearer a norm's bound, the more finely the norm has to be met.
            bounds = self._in_solver_columns(batch.bounds.matrix)
            prices = largest_in_rows(scale_columns(bounds.sign(), self.prices))
            sizes = largest_in_rows(bounds) / np.clip(prices, 1, 1 / FINEST_SHARE)
            at_origin = np.abs(batch.bounds.at(self.origin))
            sizes = np.maximum(sizes, np.where(prices > 0, FINEST_SHARE, 1) * at_origin)
        return np.where(sizes > 0, sizes, 1.0)

    def excess(self, batch: Batch, values: Floats) -> Floats:
        """Return the violations of the model's constraints at the model's values, in the solver's units."""
        return batch.excess(values) / self.sizes(batch)

    def rows(self, rows: Rows) -> Rows:
        sizes = self.sizes(rows)
        at_origin = rows.matrix @ self.origin[: rows.matrix.shape[1]]
        matrix = scale_rows(self._in_solver_columns(rows.matrix), 1 / sizes)
        return Rows(matrix, (rows.lower - at_origin) / sizes, (rows.upper - at_origin) / sizes)

    def norms(self, norms: Norms) -> Norms:
        factors = 1 / self.sizes(norms)
        entries, bounds = (
            Affine(self._in_solver_columns(part.matrix), part.at(self.origin))
            for part in (norms.entries, norms.bounds)
        )
        return Norms(entries.times(np.repeat(factors, norms.length)), bounds.times(factors), norms.order)

    def _in_solver_columns(self, matrix: Matrix) -> Matrix:
        return scale_columns(matrix, self.unit)


def _infer_missing_units(unit: Floats, matrix: Matrix) -> Floats:
    """Give a variable with no stated unit the one that makes it as large as the others in its rows."""
    unit = unit.copy()
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    while np.isnan(unit).any():
        known_sizes = largest_in_rows(scale_columns(matrix, np.nan_to_num(unit)))[rows]
        usable = np.isnan(unit)[matrix.indices] & (known_sizes > 0) & (matrix.data != 0)
        if not usable.any():
            break
        columns, position = np.unique(matrix.indices[usable], return_inverse=True)
        logs = np.log(known_sizes[usable] / np.abs(matrix.data[usable]))
        unit[columns] = np.exp(np.bincount(position, logs) / np.bincount(position))
    return np.nan_to_num(unit, nan=1.0)
