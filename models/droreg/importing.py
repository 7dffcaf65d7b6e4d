"""Verify a solution that another tool found for an exported file."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from droreg.aliases import Model
from droreg.catalogue import solve_settings
from droreg.errors import InputError
from droreg.judging import judge
from droreg.legend import Legend, plain_index
from droreg.reporting import report
from droreg.result import Result
from droreg.running import Runner
from droreg.solving.deadline import Deadline
from droreg.solving.export.solutions import read_solution
from droreg.solving.program import Point, Program

_NOTE = "The point was found elsewhere. The solver here only proved the bound."


def verify(
    model: Model,
    export: str | os.PathLike[str],
    solution: str | os.PathLike[str] | Mapping[str, float],
    **options: Any,
) -> Result:
    """Load a solution of the file that `write` made of this model, and judge it as `solve` judges its own.

    `solution` is a file, or the values by their names in the export. Names that it leaves out are zero.
    The model is also solved here, with these options, for the bound that shows whether the point is optimal.
    """
    legend, settings = Legend.read(export), solve_settings(model, options)
    if legend.kind == "relaxation":
        raise InputError(
            f"{export} is a relaxation, so its solutions need not be the model's. Export all rows."
        )
    if not isinstance(solution, Mapping):
        numbers = {name: column.number for name, column in legend.variables.items()}
        solution = read_solution(solution, numbers, legend.n_columns)
    elif not solution.keys() & legend.variables.keys():
        raise InputError(f"The solution gives no value to any variable of {export}.")

    deadline, runner = (
        Deadline(settings.time_limit),
        Runner(model, settings.model_copy(update={"slopes": "solver"})),
    )
    if lacking := [name for name in legend.edited if name not in runner.edits.components]:
        raise InputError(
            f"The export has an edit of {lacking[0]}, and this model does not. Give the same extension."
        )
    point = _point(runner.program, legend, solution)
    own = runner.run(deadline)
    attempt = judge(own.session, replace(own.search, point=point), runner.edits, settings, deadline)
    return report(replace(attempt, notes=(_NOTE, *attempt.notes)), settings, deadline)


def _point(program: Program, legend: Legend, solution: Mapping[str, float]) -> Point:
    members = program.column_identities
    position = {(component, plain_index(index)): at for at, (component, index) in enumerate(members)}
    lacking = [name for name in legend.constraints if name not in program.constraint_names]
    lacking += [name for name, c in legend.variables.items() if (c.component, c.index) not in position]
    if lacking:
        raise InputError(
            f"The export has {lacking[0]}, and this model does not. Give the same data and extension."
        )
    values = np.clip(0.0, program.lower, program.upper)
    for name, column in legend.variables.items():
        if not np.isfinite(value := solution.get(name, 0.0)):
            raise InputError(f"The solution gives {name} the value {value}.")
        values[position[column.component, column.index]] = column.factor * value
    return Point(program.columns, values)
