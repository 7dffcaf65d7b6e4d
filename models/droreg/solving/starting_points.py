"""Where the search for a local optimum starts.

The best guess is the optimum of the model's convex part, since that is the fit without the nonlinear edits.
It also shows which lazy rows are likely to bind, and so saves the local solver most of its rounds.
"""

from dataclasses import replace

import numpy as np

from droreg._util.deadline import Deadline
from droreg.aliases import Floats
from droreg.errors import InputError
from droreg.lazy.formulas import Definitions
from droreg.solvers.options import SolverOptions
from droreg.solving.initial_estimate import initial_estimate
from droreg.solving.loop import CuttingPlaneLoop, LoopResult
from droreg.solving.planning import plan
from droreg.solving.program import Program
from droreg.solving.scaling import scaling_of

# An interior-point method moves a start this many units inside its bounds, so it is evaluated there.
_MARGIN = 0.01


def started(program: Program, guide: Floats, threads: int | None, deadline: Deadline) -> list[Program]:
    """Return the program with each start to try, the best first. The convex part minimises `guide`.

    A variable that has a value on the model starts there, unless that fails.
    """
    definitions = program.definitions
    convex = program.convex_part(guide).continuous()
    found = _optimum(convex, threads, deadline)
    scaling = scaling_of(convex)
    margin = _MARGIN * np.minimum(scaling.unit, program.upper - program.lower).clip(min=0)
    given = np.array([variable.value for variable in program.columns.variables], dtype=np.float64)
    fitted = found.point.values if found.point else scaling.origin
    # Ratios and logarithms have no value at zero, and products no slope.
    plain = [scaling.origin + shift * scaling.unit for shift in (1, 0, -1)]
    best, fitted, *plain = (
        np.clip(guess, program.lower + margin, program.upper - margin)
        for guess in (np.where(np.isfinite(given), given, fitted), fitted, *plain)
    )
    mended = [_mended(best, guess, definitions) for guess in plain]
    moved = [np.where(program.in_formulas & ~np.isfinite(given), guess, best) for guess in plain]
    starts = list({start.tobytes(): start for start in (*mended, *moved, fitted, *plain)}.values())
    undefined = [definitions.undefined_at(start) for start in starts]
    if len(fewest := min(undefined, key=len)):
        owner = definitions.owners[fewest[0]]
        raise InputError(
            f"{owner} has no value at any starting point that droreg tried. Bound its variables so that it "
            "always has one, or give them starting values."
        )
    program = found.duals.seed(program) if found.duals else program
    return [
        program.starting_at(start) for start, each in zip(starts, undefined, strict=True) if not len(each)
    ]


def _mended(start: Floats, other: Floats, definitions: Definitions) -> Floats:
    """Where a formula has no value at the start, take its variables from the other point."""
    mended = start.copy()
    for at in definitions.undefined_at(start):
        columns = definitions.arguments[at]
        mended[columns] = other[columns]
    return mended


def _optimum(convex: Program, threads: int | None, deadline: Deadline) -> LoopResult:
    # A relaxed family has other keys, which could not seed the local solver.
    options = replace(plan(convex, SolverOptions("auto", "auto", threads=threads))[0], relaxes=False)
    estimate = initial_estimate(convex, deadline) if options.screens else None
    return CuttingPlaneLoop(convex, options, estimate).search(deadline)
