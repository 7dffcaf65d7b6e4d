"""HiGHS, which keeps its simplex basis from one solve to the next."""

import errno
from pathlib import Path

import highspy
import numpy as np
from highspy import HighsModelStatus

from droreg import thresholds
from droreg._util.deadline import Deadline
from droreg._util.status import LIMITS, Status
from droreg.aliases import Floats, Ints, Mask
from droreg.errors import InputError
from droreg.lazy import Rows
from droreg.solvers.backend import SOLVER_TOLERANCE, Backend, Capabilities, SolverResult
from droreg.solvers.options import SolverOptions
from droreg.solvers.problem import Problem

SMALLEST_COEFFICIENT = 1e-12  # HiGHS drops a coefficient of this size or less.
_DEVEX = 1
_MAX_PIVOTS = 100  # for each row and column. On badly scaled rows, the simplex method can cycle for ever.
_OPTIONS: dict[str, bool | int | float] = {
    "log_to_console": False,
    "primal_feasibility_tolerance": SOLVER_TOLERANCE,
    "dual_feasibility_tolerance": SOLVER_TOLERANCE,
    "mip_feasibility_tolerance": SOLVER_TOLERANCE,
    "mip_abs_gap": 1e-9,
    "small_matrix_value": SMALLEST_COEFFICIENT,
    "ipm_iteration_limit": 300,  # On badly scaled rows it can go on for ever.
    # Steepest-edge weights are computed afresh after every change of rows, which costs more than it saves.
    "simplex_dual_edge_weight_strategy": _DEVEX,
}
_STATUSES = {
    HighsModelStatus.kOptimal: Status.OPTIMAL,
    HighsModelStatus.kInfeasible: Status.INFEASIBLE,
    HighsModelStatus.kUnbounded: Status.UNBOUNDED,
    HighsModelStatus.kUnboundedOrInfeasible: Status.UNBOUNDED,
    HighsModelStatus.kTimeLimit: Status.TIME_LIMIT,
    HighsModelStatus.kInterrupt: Status.TIME_LIMIT,
}
# It reports a limit on nodes, leaves or improving solutions as one on solutions.
_LIMITS = (
    HighsModelStatus.kIterationLimit,
    HighsModelStatus.kSolutionLimit,
    HighsModelStatus.kMemoryLimit,
    HighsModelStatus.kObjectiveBound,
    HighsModelStatus.kObjectiveTarget,
)


class Highs(Backend):
    capabilities = Capabilities(integers=True, warm_starts=True, relaxes_integers=True, restates=True)
    how_to_install = "pip install highspy"

    def __init__(self, options: SolverOptions) -> None:
        super().__init__(options)
        self._highs = highspy.Highs()  # type: ignore[no-untyped-call]
        self._has_integers = False
        common = {
            "output_flag": options.tee,
            "threads": options.threads or 0,
            "mip_rel_gap": options.accuracy,
        }
        self._set_options(self._set_option, _OPTIONS | common)
        # Through `print`, the log goes wherever Python's own output does.
        self._highs.cbLogging.subscribe(lambda event: print(event.message, end="", flush=True))

    def version(self) -> str:
        return self._highs.version()

    def restate(self, problem: Problem) -> None:
        basis = self._highs.getBasis()
        self._highs.clearModel()
        self.load(problem)
        if basis.valid:
            self._highs.setBasis(basis)

    def add_columns(self, lower: Floats, upper: Floats, integer: Mask) -> None:
        integers = self._highs.getNumCol() + np.flatnonzero(integer)
        _accepted(self._highs.addVars(len(lower), lower, upper))
        if integers.size:
            self.set_integers(integers, is_integer=True)

    def set_integers(self, columns: Ints, is_integer: bool) -> None:
        self._has_integers = is_integer
        kind = highspy.HighsVarType.kInteger if is_integer else highspy.HighsVarType.kContinuous
        kinds = np.full(len(columns), kind, dtype=np.uint8)
        _accepted(self._highs.changeColsIntegrality(len(columns), columns.astype(np.int32), kinds))

    def add_rows(self, rows: Rows) -> None:
        matrix = rows.matrix
        starts = matrix.indptr[:-1].astype(np.int32)
        columns = matrix.indices.astype(np.int32)
        _accepted(
            self._highs.addRows(len(rows), rows.lower, rows.upper, matrix.nnz, starts, columns, matrix.data)
        )

    def remove_rows(self, positions: Ints) -> None:
        _accepted(self._highs.deleteRows(len(positions), positions.astype(np.int32)))

    def set_cost(self, cost: Floats) -> None:
        _accepted(self._highs.changeColsCost(len(cost), np.arange(len(cost), dtype=np.int32), cost))

    def set_bounds(self, lower: Floats, upper: Floats) -> None:
        columns = np.arange(len(lower), dtype=np.int32)
        _accepted(self._highs.changeColsBounds(len(columns), columns, lower, upper))

    def solve(self, problem: Problem, deadline: Deadline) -> SolverResult:
        highs = self._highs
        # The pool of an earlier solve may have another size, which is an error.
        if self.options.threads or "threads" in self.options.native_options:
            highspy.Highs.resetGlobalScheduler(True)
        checks = (highs.cbSimplexInterrupt, highs.cbIpmInterrupt, highs.cbMipInterrupt)
        for check in checks:
            check.clear()  # type: ignore[no-untyped-call]
            check.subscribe(lambda event: event.interrupt(deadline.was_interrupted))
        # An old basis can be too ill-conditioned to go on from, so any other ending is tried afresh.
        trusted = HighsModelStatus.kOptimal, HighsModelStatus.kTimeLimit, HighsModelStatus.kInterrupt
        if highs.getBasis().valid and self._run("choose", deadline) in trusted:
            return self._answer()
        for method in self._cold_methods():
            highs.clearSolver()
            if self._run(method, deadline) in _STATUSES:
                break
        return self._answer()

    def write(self, problem: Problem, column_names: list[str], row_names: list[str], path: Path) -> None:
        """Write a problem, less its cones, in the format that the path's suffix names."""
        self.load(problem)
        for name_one, names in (
            (self._highs.passColName, column_names),
            (self._highs.passRowName, row_names),
        ):
            for position, name in enumerate(names):
                name_one(position, name)
        if self._highs.writeModel(str(path)) == highspy.HighsStatus.kError:
            raise OSError(errno.EIO, "HiGHS could not write it", path)

    def _cold_methods(self) -> tuple[str, ...]:
        """Return the methods to try in turn, the likely faster first."""
        if self._has_integers:
            return ("choose",)
        is_large = self._highs.getNumNz() > max(
            thresholds.HIGHS_INTERIOR_MIN_NONZEROS,
            thresholds.HIGHS_INTERIOR_MIN_NONZEROS_PER_ROW * self._highs.getNumRow(),
        )
        return ("ipm", "simplex") if is_large else ("simplex", "ipm")

    def _run(self, method: str, deadline: Deadline) -> HighsModelStatus:
        self._suggest("solver", method)
        # Before interior point, presolve gains nothing, and on a large LP it ignores Ctrl-C for a minute.
        self._suggest("presolve", "off" if method == "ipm" else "choose")
        # An LP's limit applies to the time of all the runs on one object, and a MIP's to each run.
        spent = 0.0 if self._has_integers else self._highs.getRunTime()
        self._suggest("time_limit", spent + deadline.remaining)
        size = self._highs.getNumRow() + self._highs.getNumCol()
        self._suggest("simplex_iteration_limit", min(_MAX_PIVOTS * (size + 100), highspy.kHighsIInf))
        with deadline.deferring_ctrl_c():
            self._highs.run()
        return self._highs.getModelStatus()

    def _set_option(self, name: str, value: object) -> None:
        """HiGHS reads text as the type of the option, so 1 does for 1.0."""
        _accepted(self._highs.setOptionValue(name, str(value)))

    def _suggest(self, option: str, value: float | str) -> None:
        if option not in self.options.native_options:
            self._highs.setOptionValue(option, value)

    def _answer(self) -> SolverResult:
        model_status = self._highs.getModelStatus()
        info = self._highs.getInfo()
        solution = self._highs.getSolution()
        status = _STATUSES.get(model_status, Status.SOLVER_LIMIT if model_status in _LIMITS else Status.ERROR)
        if model_status == HighsModelStatus.kUnknown and solution.value_valid:
            status = Status.OPTIMAL  # The solution misses one of HiGHS's tolerances. Verification decides.
        is_feasible = info.primal_solution_status == highspy.SolutionStatus.kSolutionStatusFeasible
        has_point = status is Status.OPTIMAL or (status in LIMITS and is_feasible)
        return SolverResult(
            status,
            values=np.array(solution.col_value) if has_point else None,
            duals=np.array(solution.row_dual) if status is Status.OPTIMAL and solution.dual_valid else None,
            bound=info.mip_dual_bound if has_point and self._has_integers else None,
            iterations=max(info.simplex_iteration_count, 0),
            nodes=max(info.mip_node_count, 0) if self._has_integers else None,
            message=f"HiGHS reported: {self._highs.modelStatusToString(model_status)}.",
        )


def _accepted(status: highspy.HighsStatus) -> None:
    # HiGHS drops a whole batch for one bad number, and would then solve what is left.
    if status == highspy.HighsStatus.kError:
        raise InputError("HiGHS refused part of the model. Its numbers span too many orders of magnitude.")
