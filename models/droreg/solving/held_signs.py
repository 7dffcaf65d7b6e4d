"""An estimate of the optimum under an expectile's loss, by Newton's method.

Each step holds the signs of the residuals, which makes the loss a short norm, and solves the whole model but
for integrality. Once no sign changes, that is the optimum.
"""

from dataclasses import replace

import numpy as np

from droreg._util.deadline import Deadline
from droreg._util.status import Status
from droreg.aliases import Floats
from droreg.lazy.family import GivenBatch
from droreg.lazy.sums.one_sided import OneSidedNorms
from droreg.solvers.options import SolverOptions
from droreg.solving.loop import CuttingPlaneLoop
from droreg.solving.planning import plan
from droreg.solving.program import CompiledFamily, Program

_MAX_STEPS = 20
_SETTLED = 1e-9  # the squares of the terms whose sign changed, as a share of all positive ones'


def estimate_by_held_signs(
    rest: Program, batches: list[OneSidedNorms], values: Floats, deadline: Deadline
) -> Floats:
    """`rest` is the program without these batches, and `values` are those to start from."""
    variables = rest.columns.variables
    parts = [batch.positive_parts(values) for batch in batches]
    for _ in range(_MAX_STEPS):
        held = (GivenBatch(variables, batch.with_signs_held(values)) for batch in batches)
        families = [CompiledFamily("_held_signs", family, np.arange(len(variables))) for family in held]
        program = replace(rest, families=[*rest.families, *families])
        found = CuttingPlaneLoop(program, plan(program, SolverOptions("auto", "auto"))[0]).search(deadline)
        if found.status is not Status.OPTIMAL or found.point is None:
            break
        values = found.point.values
        before, parts = parts, [batch.positive_parts(values) for batch in batches]
        if all(map(_is_settled, before, parts, strict=False)):
            break
    return values


def _is_settled(before: Floats, after: Floats) -> bool:
    changed = np.square((before + after)[(before > 0) != (after > 0)]).sum()
    return bool(changed <= _SETTLED * np.square(after).sum())
