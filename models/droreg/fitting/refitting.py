"""The one interface for solving again: cross-validation and studies see nothing of the solver but this."""

from dataclasses import dataclass
from functools import cache
from time import perf_counter

from droreg._util import progress
from droreg._util.deadline import Deadline
from droreg._util.status import SOLVED, Status
from droreg.aliases import Model
from droreg.errors import InputError
from droreg.fitting.declaring import declare
from droreg.fitting.model_solver import ModelSolver
from droreg.fitting.reporting import report
from droreg.formulations.sample import Sample
from droreg.options.settings import Settings, SolveSettings
from droreg.results.result import Result
from droreg.solvers.options import SolverOptions
from droreg.solvers.table import backend_for


@dataclass(frozen=True)
class Measurements:
    """Where one fit's time went, what the solver held at the end, and what it said of its answer."""

    build_seconds: float
    handover_seconds: float
    solve_seconds: float
    bound_seconds: float
    cleanup_seconds: float
    rows: int
    columns: int
    nonzeros: int
    nodes: int | None
    warm_started: bool
    solver_status: Status
    is_licence_error: bool
    violation: float | None


class Refitter:
    """Fits one sample at one radius after another, and carries over what the solver has learnt.

    Its results have no tables of duals. For other rows or weights, make another.
    """

    measurements: Measurements
    """The statistics of the last fit."""

    def __init__(self, sample: Sample, settings: Settings) -> None:
        self._sample = sample
        self._settings = settings
        self._solver: ModelSolver | None = None

    def fit(self, radius: float, deadline: Deadline) -> Result:
        start = built = perf_counter()
        # An extension may have built the radius into its rows as a number, so it gets a new model each time.
        if self._solver is None or self._settings.extend:
            model = declare(self._sample, self._settings, radius)
            built = perf_counter()
            self._solver = ModelSolver(model, self._settings.part(SolveSettings), keeps_gaps=False)
        else:
            self._solver.program.model.radius = radius
            self._solver.reread_objective()
        solver = self._solver
        compiled = perf_counter()
        attempt = solver.run(deadline)
        result = report(attempt, solver.settings, deadline, with_tables=False)

        loop = attempt.loop
        relaxation = loop.relaxation
        outside_solvers = solver.search_seconds - loop.solver_seconds - loop.second_solve_seconds
        self.measurements = Measurements(
            build_seconds=built - start,
            handover_seconds=compiled - built + outside_solvers,
            solve_seconds=loop.solver_seconds,
            bound_seconds=loop.second_solve_seconds,
            cleanup_seconds=perf_counter() - compiled - solver.search_seconds,
            rows=len(relaxation.problem.rows),
            columns=relaxation.problem.width,
            nonzeros=relaxation.problem.rows.matrix.nnz,
            nodes=attempt.search.nodes,
            warm_started=relaxation.backend.capabilities.warm_starts and result.rounds > 1,
            solver_status=attempt.search.status,
            is_licence_error=attempt.search.is_licence_error,
            violation=attempt.violation,
        )
        # A failed solve may leave a bad basis or bad cuts, so the next starts afresh.
        if result.status not in SOLVED:
            self._solver = None
        return result


def solve_once(model: Model, settings: SolveSettings, deadline: Deadline) -> Result:
    progress.begin("Solving")
    return report(ModelSolver(model, settings).run(deadline), settings, deadline)


@cache
def solver_version(name: str) -> str:
    """Return the solver's version, which is empty if it is not installed."""
    try:
        return backend_for(name.lower())(SolverOptions(name.lower())).version() or ""
    except InputError:
        return ""
