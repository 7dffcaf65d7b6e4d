"""Choose the units that a solver works in.

A model states them in two suffixes, `scaling_factor` (Pyomo's convention, 1 / unit) and `origin`. In the
solver's units each row has a largest continuous coefficient of 1, and so every tolerance has one meaning.
"""

import numpy as np

from droreg.aliases import Floats
from droreg.lazy.matrices import Matrix, largest_in_rows, row_of_entries, scale_columns
from droreg.lazy.scaling import Scaling
from droreg.solving.program import Program, stated_objective_unit, suffix_values


def scaling_of(program: Program) -> Scaling:
    model = program.model
    columns = program.columns
    unit = 1 / suffix_values(model, "scaling_factor", columns, np.nan)
    origin = suffix_values(model, "origin", columns, 0.0)
    unit[program.integer] = 1.0
    origin[program.integer] = 0.0
    if len(start := program.definitions.start):
        defined = program.definitions.columns
        origin[defined] = np.nan_to_num(start[defined], posinf=0.0, neginf=0.0)
        known = _infer_missing_units(unit, program.rows.matrix)
        unit[defined] = program.definitions.typical_changes(known, program.lower, program.upper)
    unit = _infer_missing_units(unit, program.rows.matrix)
    stated = stated_objective_unit(program)
    if program.epigraph is not None and stated:
        unit[program.epigraph] = stated
    costs = np.abs(program.cost * unit)
    # An edit may have made the objective far smaller than the size that was stated for it.
    objective_unit = float(min(stated, costs.sum()) if stated else costs.max(initial=0.0)) or 1.0
    return Scaling(unit, origin, objective_unit, costs / objective_unit, program.integer)


def _infer_missing_units(unit: Floats, matrix: Matrix) -> Floats:
    """Give a variable with no stated unit the one that makes it as large as the others in its rows."""
    unit = unit.copy()
    rows = row_of_entries(matrix)
    while np.isnan(unit).any():
        known_sizes = largest_in_rows(scale_columns(matrix, np.nan_to_num(unit)))[rows]
        usable = np.isnan(unit)[matrix.indices] & (known_sizes > 0) & (matrix.data != 0)
        if not usable.any():
            break
        columns, position = np.unique(matrix.indices[usable], return_inverse=True)
        logs = np.log(known_sizes[usable] / np.abs(matrix.data[usable]))
        unit[columns] = np.exp(np.bincount(position, logs) / np.bincount(position))
    return np.nan_to_num(unit, nan=1.0)
