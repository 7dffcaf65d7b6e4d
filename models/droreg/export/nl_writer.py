"""Write a problem in AMPL's NL format, which can hold nonlinear terms and a starting point."""

from dataclasses import replace
from io import BufferedIOBase, TextIOWrapper
from typing import Any, cast

import numpy as np
from pyomo.repn.plugins.nl_writer import NLWriter

from droreg.export.portable import PortableProblem
from droreg.lazy.expressions import Columns
from droreg.solvers.plain_model import PlainModel


def write_nl(source: PortableProblem, output: BufferedIOBase) -> PortableProblem:
    """Return the source with its columns in the file's order, which the format dictates."""
    problem = source.problem
    plain = PlainModel()
    plain.add_columns(problem.lower, problem.upper, problem.integer)
    plain.add_rows(problem.rows)
    for cones in problem.cones:
        plain.add_cones(cones, for_any_solver=True)
    if problem.definitions:
        plain.add_definitions(problem)
    plain.set_cost(problem.cost)

    text = TextIOWrapper(cast(Any, output), "ascii", newline="")
    written = NLWriter().write(plain.model, text, linear_presolve=False, scale_model=False)
    text.detach()
    order = Columns(plain.columns).known(written.variables)
    names = np.array(source.column_names)[order].tolist()
    return replace(source, column_names=names, origins=source.origins[order], n_rows=len(written.constraints))
