"""Verify a solution that another tool found for an exported file."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from droreg._util.deadline import Deadline
from droreg._util.labels import plain_labels
from droreg.aliases import Model
from droreg.errors import InputError
from droreg.export.solutions import read_solution
from droreg.export.symbol_map import SymbolMap
from droreg.export.writing import edited_names, file_format
from droreg.fitting.declaring import solve_settings
from droreg.fitting.judging import Judge
from droreg.fitting.model_solver import ModelSolver
from droreg.fitting.reporting import report
from droreg.lazy.expressions import Point
from droreg.results.result import Result
from droreg.solving.program import Program, load_values

_NOTE = "The point was found elsewhere. The solver here only checked it."


def verify(
    model: Model,
    export: str | os.PathLike[str],
    solution: str | os.PathLike[str] | Mapping[str, float],
    **options: Any,
) -> Result:
    """Check another tool's solution of an exported file, and make a fit of it.

    The model is also solved here, for the bound that shows whether that solution is optimal.

    Args:
        model: The model that was given to `write`.
        export: The path of the file that `write` made.
        solution: The other tool's solution file, or a dictionary of values by their names in the export. A
            name that is left out is zero.
        **options: As for `solve`.

    Returns:
        A result like that of `solve`. A point that is feasible but not the best is `unverified`.
    """
    symbol_map = SymbolMap.read(export)
    settings = solve_settings(model, options)
    if symbol_map.kind == "relaxation":
        raise InputError(
            f"{export} is a relaxation, so its solutions need not be the model's. Export all rows."
        )
    if not isinstance(solution, Mapping):
        numbers = {name: column.number for name, column in symbol_map.variables.items()}
        solution = read_solution(solution, numbers, symbol_map.n_columns, file_format(export)[0] != "nl")
    elif not solution.keys() & symbol_map.variables.keys():
        raise InputError(f"The solution gives no value to any variable of {export}.")

    deadline = Deadline(settings.time_limit)
    solver = ModelSolver(model, settings.model_copy(update={"slopes": "solver"}))
    if lacking := [name for name in symbol_map.edited if name not in edited_names(model, solver.edits)]:
        raise InputError(
            f"The export has an edit of {lacking[0]}, and this model does not. Give the same extension."
        )
    point = _point(solver.program, symbol_map, solution)
    if solver.program.definitions:  # A local solver starts at the point, to see if it can be improved.
        load_values(solver.program.columns, point)
    own = solver.run(deadline)
    # A file of few digits needs a loose tolerance on the rows too.
    judge = Judge(own.loop, replace(own.search, point=point), solver.edits, settings, settings.tolerance)
    return report(replace(judge.attempt(deadline), notes=(_NOTE,)), settings, deadline)


def _point(program: Program, symbol_map: SymbolMap, solution: Mapping[str, float]) -> Point:
    members = program.column_identities
    position = {(component, plain_labels(index)): at for at, (component, index) in enumerate(members)}
    lacking = [name for name in symbol_map.constraints if name not in program.constraint_names]
    lacking += [name for name, c in symbol_map.variables.items() if (c.component, c.index) not in position]
    if lacking:
        raise InputError(
            f"The export has {lacking[0]}, and this model does not. Give the same data and extension."
        )
    values = np.clip(0.0, program.lower, program.upper)
    for name, column in symbol_map.variables.items():
        if not np.isfinite(value := solution.get(name, 0.0)):
            raise InputError(f"The solution gives {name} the value {value}.")
        values[position[column.component, column.index]] = column.factor * value
    return Point(program.columns, values)
