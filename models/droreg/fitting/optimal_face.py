"""Let a term move among the optima of a solved model, without showing it the solver."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from droreg._util.deadline import Deadline
from droreg._util.status import Status
from droreg.aliases import Component, Mask, Variable
from droreg.formulations.regression import Regression
from droreg.lazy.batch import Batch, Rows
from droreg.lazy.component import Lazy
from droreg.lazy.expressions import Point
from droreg.lazy.matrices import scale_rows
from droreg.solving.loop import CuttingPlaneLoop

# A variable that costs less than this share of a typical objective is as good as free to a solver.
_FREE = 1e-9


class SolvedModel:
    """The `OptimalFace` of one fit. The variables of the `others` in its model never move."""

    def __init__(self, loop: CuttingPlaneLoop, others: Sequence[Regression], deadline: Deadline) -> None:
        self._loop = loop
        self._others = others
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

    def minimised(self, variable: Variable, point: Point, fixed: Sequence[Component]) -> Point | None:
        loop = self._loop
        program = self._loop.program
        column = program.columns.of([variable])
        cost = abs(program.cost * loop.scaling.unit)[column].item()
        if cost > _FREE * loop.scaling.objective_unit or program.in_formulas[column].item():
            return point
        is_fixed = self.is_pinned.copy()
        theirs = (own for each in self._others for own in each.fit_variables)
        for component in (*fixed, *theirs):
            is_fixed[program.columns.of_component(component)] = True
        is_fixed[column] = False
        for each in self._loops_to_minimise_on():
            found = each.minimise(column, point, is_fixed, self._deadline)
            if found.status is Status.OPTIMAL and found.point:
                return found.point
            if not self.has_time():
                break
        return None

    def _loops_to_minimise_on(self) -> Iterator[CuttingPlaneLoop]:
        """With the values fixed, the problem has no interior. Only simplex codes and `structured` cope."""
        loop = self._loop
        capabilities = loop.relaxation.backend.capabilities
        options = replace(loop.options, relaxes=False, tolerance=loop.options.row_tolerance)
        if capabilities.warm_starts and not loop.program.definitions:
            yield loop
            return
        if options.is_structured and not loop.program.curved_orders:
            yield CuttingPlaneLoop(loop.program.continuous(), options)
        convex = loop.program.convex_part().continuous()
        yield CuttingPlaneLoop(convex, replace(options, solver="highs", cone="cuts"))
