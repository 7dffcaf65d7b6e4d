"""Decide what the loop has found: recover the fits, verify them, and choose among tied optima."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from pyomo.core.expr import identify_variables

from droreg._util.deadline import Deadline
from droreg._util.status import LIMITS, STOPS, Status
from droreg.errors import InputError
from droreg.fitting.optimal_face import SolvedModel
from droreg.formulations.edits import Edits
from droreg.formulations.fit import Fit
from droreg.formulations.regression import Regression
from droreg.lazy.expressions import Point
from droreg.options.settings import SolveSettings
from droreg.solving.loop import CuttingPlaneLoop, LoopResult
from droreg.solving.verification import Verification, allowed_gap, verify

ENDINGS = {
    Status.OPTIMAL: "every row holds and the gap to the bound is closed.",
    Status.LOCALLY_OPTIMAL: "every row holds, and the solver found no better point nearby.",
    Status.INFEASIBLE: "no point meets all the constraints.",
    Status.UNBOUNDED: "the objective can be improved without end.",
}
_NAMES_SHOWN = 8
# Coefficients below each of these shares of a typical one are tried at zero, in turn.
_NEARLY_ZERO = (1e-5, 1e-7, 1e-9)
_AS_GOOD = 1e-7  # the relative rise in the objective, and the rise in a violation, that this may cost


@dataclass(frozen=True, eq=False)
class Candidate:
    point: Point
    verification: Verification
    fits: dict[Regression, Fit]


@dataclass(frozen=True, eq=False)
class Attempt:
    """How one solver's search ended. A candidate is `accepted` only if it meets every row.

    `notes` are about the whole solve, and `fit_notes` about one fit.
    """

    loop: CuttingPlaneLoop
    search: LoopResult
    edits: dict[Regression, Edits]
    status: Status
    message: str
    violation: float | None = None
    accepted: Candidate | None = None
    fit_notes: dict[Regression, tuple[str, ...]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    conflict: tuple[str, ...] = ()

    def as_infeasible(self, conflict: tuple[str, ...]) -> Self:
        message = ENDINGS[Status.INFEASIBLE]
        if conflict:
            more = f", and {len(conflict) - _NAMES_SHOWN} more" if len(conflict) > _NAMES_SHOWN else ""
            message += f" The conflict is in: {', '.join(conflict[:_NAMES_SHOWN])}{more}."
        search = replace(self.search, dual_bound=None)
        return replace(self, search=search, status=Status.INFEASIBLE, message=message, conflict=conflict)


class Judge:
    """Checks the point that a search found against every row of the model, and against the dual bound."""

    def __init__(
        self,
        loop: CuttingPlaneLoop,
        search: LoopResult,
        edits: dict[Regression, Edits],
        settings: SolveSettings,
        row_tolerance: float | None = None,
    ) -> None:
        """By default the rows are held to the tolerance that the loop worked to."""
        self._row_tolerance = row_tolerance or loop.options.row_tolerance
        self._loop = loop
        self._search = search
        self._edits = edits
        self._settings = settings

    def attempt(self, deadline: Deadline) -> Attempt:
        if (point := self._search.point) is None:
            return Attempt(self._loop, self._search, self._edits, *_ending(self._search, None, deadline))
        candidate = self._candidate(point)
        if not candidate.verification.is_optimal:
            self._refuse_if_no_function(point)
        candidate, point = self._with_exact_zeros(candidate, point)
        face = SolvedModel(self._loop, deadline)
        candidate, notes = self._canonical(candidate, point, face)
        verification = candidate.verification
        status, message = _ending(self._search, verification, deadline)
        if face.was_cut_short:
            status = deadline.status
            message = (
                f"{STOPS[status]} The objective is optimal, but the slopes are not yet the canonical ones."
            )
        attempt = Attempt(self._loop, self._search, self._edits, status, message, verification.violation)
        return replace(attempt, accepted=candidate, fit_notes=notes) if verification.is_feasible else attempt

    def _verified(self, point: Point) -> Verification:
        loop = self._loop
        target = self._search.dual_bound or self._search.local_optimum
        return verify(
            loop.program, loop.scaling, point, target, self._settings.tolerance, self._row_tolerance
        )

    def _candidate(self, found: Point) -> Candidate:
        recovered, fits = recover(self._edits, found)
        tried = []
        for point in self._blends(recovered, found):
            tried.append(Candidate(point, self._verified(point), fits))
            if tried[-1].verification.is_optimal:
                return tried[-1]
        feasible = [candidate for candidate in tried if candidate.verification.is_feasible]
        sense = self._loop.program.sense
        return min(feasible, key=lambda candidate: sense * candidate.verification.objective, default=tried[0])

    def _blends(self, recovered: Point, found: Point) -> Iterator[Point]:
        """Yield the recovered point, and then versions that keep the solver's penalty, loss or both.

        Recovery sets those to the least values that the fit allows. An edit, such as a fixed penalty, can
        rule those values out.
        """
        yield recovered
        if not any(edits.components for edits in self._edits.values()):
            return
        columns = found.columns
        is_loss, is_fit = np.zeros((2, len(columns)), dtype=bool)
        for regression in self._edits:
            if regression.declaration:
                is_loss[columns.known(identify_variables(regression.declaration.loss))] = True
            for variable in regression.fit_variables:
                is_fit[columns.of_component(variable)] = True
        for is_solvers in (~is_fit & ~is_loss, is_loss, ~is_fit):
            yield Point(columns, np.where(is_solvers, found.values, recovered.values))

    def _refuse_if_no_function(self, found: Point) -> None:
        for regression, edits in self._edits.items():
            defining = (
                regression.name_in_term(term, rows)
                for term in regression.terms
                for rows in term.defining_rows
            )
            edited = [name for name in defining if name in edits.components]
            if edited and self._verified(found.copy()).is_optimal:
                raise InputError(
                    f"{edited[0]} was edited, and the optimum is then no {regression.formulation.name} fit "
                    "of the data. Restore it, or use droreg.write and another tool."
                )

    def _with_exact_zeros(self, candidate: Candidate, point: Point) -> tuple[Candidate, Point]:
        """An interior-point method leaves 1e-10 where the optimum has 0. Take 0, if that is no worse."""
        program, scaling = self._loop.program, self._loop.scaling
        before = candidate.verification
        coefs = [
            own
            for each in self._edits
            for term in each.terms
            for own in each.variables_of(term, term.coefficients)
        ]
        if not (coefs and before.is_optimal):
            return candidate, point
        columns = np.concatenate(list(map(program.columns.of_component, coefs)))
        columns = columns[(program.lower[columns] <= 0) & (program.upper[columns] >= 0)]
        sizes = np.abs(point.values[columns]) / scaling.unit[columns]
        allowed_rise = allowed_gap(program, scaling, candidate.point.values, _AS_GOOD)
        for count in dict.fromkeys(np.count_nonzero(sizes <= small) for small in _NEARLY_ZERO):
            if count == np.count_nonzero(sizes == 0):
                break
            rounded = point.copy()
            rounded.values[columns[np.argsort(sizes)[:count]]] = 0.0
            after = (other := self._candidate(rounded)).verification
            is_as_good = program.sense * (after.objective - before.objective) <= allowed_rise
            if after.is_optimal and is_as_good and after.violation <= before.violation + _AS_GOOD:
                return other, rounded
        return candidate, point

    def _canonical(
        self, plain: Candidate, point: Point, face: SolvedModel
    ) -> tuple[Candidate, dict[Regression, tuple[str, ...]]]:
        """Let each pointwise term pick its canonical optimum. The result is verified like any other."""
        is_wanted = self._settings.slopes == "canonical"
        pointwise = [each for each in self._edits if is_wanted and each.sample.point_predictors]
        if pointwise and plain.verification.is_optimal:
            notes = {}
            for regression in pointwise:
                point, notes[regression] = regression.terms[0].canonical(regression.block, point, face)
            if (canonical := self._candidate(point)).verification.is_optimal:
                return canonical, notes
        return plain, dict.fromkeys(pointwise, ("The slopes are the solver's, not the canonical ones.",))


def recover(regressions: Iterable[Regression], point: Point) -> tuple[Point, dict[Regression, Fit]]:
    """Return a copy of the point whose losses and penalties are those of its fits, and the fits."""
    point = point.copy()
    return point, {each: each.recover(point) for each in regressions}


def _ending(search: LoopResult, verification: Verification | None, deadline: Deadline) -> tuple[Status, str]:
    if verification and verification.is_optimal:
        status = Status.LOCALLY_OPTIMAL if search.local_optimum else Status.OPTIMAL
        return status, ENDINGS[status]
    if search.status in LIMITS:
        has_fit = verification and verification.is_feasible
        found = "The fit is valid, but not proven best." if has_fit else "There is no fit."
        status = Status.INTERRUPTED if deadline.was_interrupted else search.status
        which = f" {search.message}" if status is Status.SOLVER_LIMIT else ""
        return status, f"{STOPS[status]}{which} {found}"
    if verification is None:
        return search.status, ENDINGS.get(search.status, f"the solver failed. {search.message}")
    if not verification.is_feasible:
        fault = f"the point found violates {verification.culprit} by {verification.violation:.1e}."
    elif verification.gap is None:
        fault = "the point found is feasible, but the solver's duals prove no bound."
    else:
        target = "solver's local optimum" if search.local_optimum else "proven bound"
        fault = f"the point found is feasible, but {verification.gap:.1e} from the {target}."
    return Status.UNVERIFIED, fault
