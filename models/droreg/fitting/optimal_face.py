"""Let a term move among the optima of a solved model, without showing it the solver."""

from collections.abc import Iterator, Sequence

import numpy as np

from droreg._util.deadline import Deadline
from droreg.aliases import Mask, Variable
from droreg.lazy.batch import Batch, Rows
from droreg.lazy.component import Lazy
from droreg.lazy.expressions import Point
from droreg.lazy.matrices import scale_rows
from droreg.solving.loop import CuttingPlaneLoop

# A variable that costs less than this share of a typical objective is as good as free to a solver.
_FREE = 1e-9


class SolvedModel:
    """The `OptimalFace` of a model."""

    def __init__(self, loop: CuttingPlaneLoop, deadline: Deadline) -> None:
        self._loop = loop
        self._deadline = deadline
        self.was_cut_short = False
        program = loop.program
        self.lower, self.upper = program.lower, program.upper
        self.rows = program.rows
        self.is_pinned: Mask = (program.cost != 0) | program.integer | program.in_formulas

    def has_time(self) -> bool:
        self.was_cut_short = self._deadline.has_passed
        return not self.was_cut_short

    def normalised(self, rows: Rows) -> Rows:
        sizes = rows.sizes(self._loop.scaling)
        return Rows(scale_rows(rows.matrix, 1 / sizes), rows.lower / sizes, rows.upper / sizes)

    def has_family(self, component: Lazy | None) -> bool:
        return component is not None and any(
            each.component is component for each in self._loop.program.families
        )

    def broken(self, before: Point, after: Point, ignoring: Sequence[Lazy]) -> Iterator[Batch]:
        scaling, accuracy = self._loop.scaling, self._loop.options.row_accuracy
        for compiled in self._loop.program.families:
            is_ignored = compiled.component is not None and any(
                compiled.component is each for each in ignoring
            )
            if not is_ignored and len(keys := compiled.find(after.values)):
                batch = compiled.batch(keys)
                allowed = np.maximum(batch.violations(before.values, scaling), 0) + accuracy
                if len(broken := np.flatnonzero(batch.violations(after.values, scaling) > allowed)):
                    yield batch.take(broken)

    def allows(self, before: Point, after: Point, ignoring: Sequence[Lazy]) -> bool:
        old, new = (self.rows.violations(each.values, self._loop.scaling) for each in (before, after))
        are_rows_met = (new <= np.maximum(old, 0) + self._loop.options.row_tolerance / 10).all()
        return bool(are_rows_met) and not any(self.broken(before, after, ignoring))

    def is_free(self, variable: Variable) -> bool:
        program, scaling = self._loop.program, self._loop.scaling
        column = program.columns.position(variable)
        is_cheap = abs(program.cost[column]) * scaling.unit[column] <= _FREE * scaling.objective_unit
        return bool(is_cheap and not program.in_formulas[column])
