"""Judge a point against the whole program, whatever the solver said of it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from droreg.aliases import Floats
from droreg.lazy.expressions import Point
from droreg.lazy.matrices import ROUNDING
from droreg.lazy.scaling import Scaling
from droreg.solving.dual_bound import DualBound
from droreg.solving.program import Program

# The share of the tolerance that is absolute, for an objective near zero.
_ABSOLUTE_SHARE = 0.01


@dataclass(frozen=True)
class Verification:
    """`objective` has the model's own sign. `violation` is in the solver's units, and is `culprit`'s."""

    objective: float
    violation: float
    culprit: str
    gap: float | None
    is_feasible: bool
    is_optimal: bool


def verify(
    program: Program,
    scaling: Scaling,
    point: Point,
    dual_bound: DualBound | None,
    tolerance: float,
    row_tolerance: float,
) -> Verification:
    """Recompute the objective and the worst violation, and compare the objective with the bound."""
    values = point.values
    program.settle(values)
    objective = program.objective_at(values)
    violation, culprit = max(_violations(program, scaling, values), key=lambda found: found[0])
    is_feasible = violation <= row_tolerance
    gap, is_optimal = None, False
    if dual_bound:
        gap = objective - dual_bound.bound
        is_optimal = is_feasible and is_closed(program, scaling, values, dual_bound, tolerance)
    return Verification(program.sense * objective, violation, culprit, gap, is_feasible, is_optimal)


def is_closed(
    program: Program, scaling: Scaling, values: Floats, dual_bound: DualBound, tolerance: float
) -> bool:
    """Whether the objective at `values` is within tolerance of the bound."""
    gap = abs(program.objective_at(values) - dual_bound.bound)
    return gap <= allowed_gap(program, scaling, values, tolerance) + dual_bound.rounding


def allowed_gap(program: Program, scaling: Scaling, values: Floats, tolerance: float) -> float:
    objective = program.objective_at(values)
    # A far outlier adds a huge constant to the objective. Leave it out, or any error would look small.
    moved = abs(float(program.cost @ (values - scaling.origin)))
    size = min(abs(objective), scaling.objective_unit + moved) + _ABSOLUTE_SHARE * scaling.objective_unit
    return tolerance * size


def _violations(program: Program, scaling: Scaling, values: Floats) -> Iterator[tuple[float, str]]:
    """Yield the worst violation of each kind of constraint, with its name."""
    yield 0.0, ""
    if len(undefined := program.definitions.undefined_at(values)):
        yield np.inf, f"the domain of {program.definitions.owners[undefined[0]]}"
        return
    if not np.isfinite(values).all():
        yield np.inf, "a value that is not finite"
        return
    outside = np.maximum(program.lower - values, values - program.upper) - ROUNDING * np.abs(values)
    outside = np.maximum(outside / scaling.unit, np.abs(values - values.round()) * program.integer)
    if len(outside):
        yield float(outside.max()), f"the domain of {program.columns.variables[outside.argmax()]}"
    if len(program.rows):
        excess = program.rows.violations(values, scaling)
        yield float(excess.max()), str(program.constraints[int(excess.argmax())])
    for compiled in program.families:
        if len(keys := compiled.find(values)):
            yield float(compiled.batch(keys).violations(values, scaling).max()), compiled.name
