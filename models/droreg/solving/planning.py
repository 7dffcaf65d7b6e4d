"""Which solver gets a program, and in which form. An unsuitable pairing is refused before any solving."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import issparse

from droreg import thresholds
from droreg.errors import InputError, SolverMissingError
from droreg.lazy.batch import Style
from droreg.lazy.chain import Chain
from droreg.lazy.norms.batch import Norms
from droreg.lazy.sums.batch import AbsoluteSums
from droreg.lazy.sums.one_sided import OneSidedNorms
from droreg.lazy.sums.screening import is_worth_screening
from droreg.solvers.options import SolverOptions
from droreg.solvers.table import SOLVERS, backend_for
from droreg.solving.program import Program

_LONG_ROW = 40  # entries, on average. Most rows must be long enough for the border of its layout.


@dataclass(frozen=True)
class _Summary:
    """All that `auto` knows of a program. A bounded integer counts as log₂ of its values in `binaries`."""

    columns: int
    linking_columns: int
    binaries: float
    has_integers: bool
    family_rows: int  # in the families that are linear
    has_lazy_rows: bool  # Some of those are left out of the first round.
    chain_rows: int
    unscreened_residuals: int
    has_sparse_design: bool
    curved_orders: set[float]
    has_long_norm: bool
    has_long_rows: bool  # Then `structured` can factor over the residuals, and not the coefficients.

    @classmethod
    def of(cls, program: Program) -> Self:
        linear = [each for each in program.families if each.is_linear]
        examples = [each.example for each in program.families]
        designs = [each for each in examples if isinstance(each, AbsoluteSums | OneSidedNorms)]
        singles = [each.example for each in program.families if len(each.family) == 1]
        return cls(
            columns=len(program.cost),
            linking_columns=len(program.linking),
            binaries=np.log2(np.maximum(program.upper - program.lower, 0)[program.integer] + 1).sum(),
            has_integers=bool(program.integer.any()),
            family_rows=sum(len(each.family) for each in linear),
            has_lazy_rows=any(len(each.start) < len(each.family) for each in linear),
            chain_rows=_chain_rows(program),
            unscreened_residuals=sum(len(each.weights) for each in designs if not is_worth_screening(each)),
            has_sparse_design=any(issparse(each.design) for each in designs),
            curved_orders=program.curved_orders,
            has_long_norm=any(isinstance(each, Norms) and each.is_one_long_norm for each in singles),
            # A ridge ties the coefficients together.
            has_long_rows=program.epigraph is None
            and all(each.design.size >= _LONG_ROW * len(each.weights) for each in designs),
        )

    @property
    def suits_branching(self) -> bool:
        """A MILP solver searches its whole tree in each round, which lazy rows and curved norms call for."""
        if self.curved_orders:
            return 0 < self.binaries <= thresholds.BRANCHING_MAX_BINARIES_IF_CURVED
        return self.has_lazy_rows and 0 < self.binaries <= thresholds.BRANCHING_MAX_BINARIES

    def suits_structured(self, is_loose: bool) -> bool:
        links = self.linking_columns
        if not links or self.chain_rows:
            return False
        if self.family_rows >= thresholds.STRUCTURED_MIN_LAZY_ROWS_PER_LINK * links:
            least = (
                thresholds.STRUCTURED_MIN_COLUMNS_IF_LOOSE if is_loose else thresholds.STRUCTURED_MIN_COLUMNS
            )
            return bool(self.curved_orders) or self.columns >= least
        dense_order = min(links, self.unscreened_residuals) if self.has_long_rows else links
        if self.has_sparse_design and dense_order > thresholds.STRUCTURED_MAX_SPARSE_LINKS:
            return False
        return (
            links >= thresholds.STRUCTURED_MIN_LINKS
            or self.unscreened_residuals >= thresholds.STRUCTURED_MIN_RESIDUALS
        )


def plan(program: Program, requested: SolverOptions) -> list[SolverOptions]:
    """Return the solver options to try in turn, with every "auto" replaced by a choice."""
    for name in requested.solver_options:
        backend_for(name)
    if requested.cone == "lifted" and program.curved_orders - {2}:
        raise InputError("Only the ℓ2 norm has a lifted form. Use cuts for this norm.")
    if requested.solver == "auto" and program.definitions:
        requested = replace(requested, solver="ipopt")
    if requested.solver == "auto":
        return _automatic(program, _Summary.of(program), requested)

    _refuse_if_unsuitable(program, requested)
    return _forms(program, requested)


def _automatic(program: Program, summary: _Summary, requested: SolverOptions) -> list[SolverOptions]:
    """Only solvers that come with droreg are picked, so no licence and no other install changes a result."""
    cone = requested.cone
    highs = replace(requested, solver="highs", cone="lifted" if cone == "lifted" else "cuts")
    clarabel = replace(requested, solver="clarabel", cone="native")
    knots = replace(requested, solver="knots", cone="cuts")
    if cone == "native" and summary.curved_orders:
        _refuse_if_unsuitable(program, clarabel)
        return [clarabel]
    if cone == "auto" and summary.suits_branching:
        first = _automatic(program, replace(summary, binaries=0, has_integers=False), requested)[0]
        return [replace(first, branches=True, tolerance=first.row_tolerance), highs]

    structured = _forms(program, replace(requested, solver="structured"))[:2]
    conic = [clarabel] if cone == "auto" and summary.curved_orders == {2} else []
    # The first rule that applies says what to try before HiGHS.
    rules = [
        (summary.has_integers or cone in ("native", "lifted"), []),
        (summary.suits_structured(requested.is_loose), structured + conic),
        (bool(conic) and summary.has_long_norm, conic),
        (summary.chain_rows >= thresholds.KNOTS_MIN_ROWS, [knots]),
        # Lazy linear rows take many rounds, which only a kept basis makes cheap.
        (not summary.family_rows, conic),
    ]
    return [*next((choices for applies, choices in rules if applies), []), highs]


def _forms(program: Program, options: SolverOptions) -> list[SolverOptions]:
    """Return the forms to try on one solver, the quickest first."""
    cones = ["cuts" if options.cone == "auto" else options.cone]
    if options.cone == "auto" and program.curved_orders:
        if _takes_cones(options.solver, program):
            cones.insert(0, "native")
        elif options.is_structured and 2 in program.curved_orders:
            cones.insert(0, "mixed")
    if not options.is_structured:
        return [replace(options, cone=cone) for cone in cones]
    if 0 < _nonzeros_in_sums(program) < thresholds.STRUCTURED_SCREENING_MIN_NONZEROS:
        options = replace(options, screens=False)
    forms = [replace(options, cone=cone) for cone in cones]
    return [replace(forms[0], relaxes=True), *forms]


def _nonzeros_in_sums(program: Program) -> int:
    return sum(
        len(each.family) * each.example.written_size(Style("cuts"))[1]
        for each in program.families
        if isinstance(each.example, AbsoluteSums)
    )


def _chain_rows(program: Program) -> int:
    return sum(len(each.family) for each in program.families if isinstance(each.family, Chain))


def _takes_cones(solver: str, program: Program) -> bool:
    return all(map(backend_for(solver).capabilities.takes_cone, program.curved_orders))


def _takes_class(solver: str, program: Program) -> bool:
    can = SOLVERS[solver].capabilities
    return (can.integers or not program.integer.any()) and (can.nonlinear or not program.definitions)


def _refuse_if_unsuitable(program: Program, options: SolverOptions) -> None:
    name, nonlinear = options.solver, program.definitions
    backend = backend_for(name)
    able = ", ".join(other for other in SOLVERS if _takes_class(other, program))
    if nonlinear and not backend.capabilities.nonlinear:
        raise InputError(f"{nonlinear.reason}, which {name} cannot take. These can: {able}.")
    if program.integer.any() and not backend.capabilities.integers:
        example = program.columns.variables[program.integer.argmax()]
        also = f", and {nonlinear.reason}" if nonlinear else ""
        raise InputError(f"{name} cannot take integer variables, such as {example}{also}. These can: {able}.")
    if backend.capabilities.needs_chain and not _chain_rows(program):
        raise InputError(
            f"{name} is for convex fits of one predictor, with several points and generated rows."
        )
    if options.cone == "native" and not _takes_cones(name, program):
        able = ", ".join(other for other in SOLVERS if _takes_cones(other, program))
        raise InputError(
            f"{name} cannot take this model's cones in native form. Use cuts, or one of: {able}."
        )
    if backend(options).version() is None:
        missing = f"{nonlinear.reason}, and the" if nonlinear else "The"
        raise SolverMissingError(
            f"{missing} solver {name} is not installed. To get it: {backend.how_to_install}."
        )
