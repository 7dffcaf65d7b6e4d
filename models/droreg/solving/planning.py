"""Which solver gets a program, and in which form. An unsuitable pairing is refused before any solving."""

from dataclasses import replace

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
from droreg.solvers.backend import Capabilities
from droreg.solvers.options import SolverOptions
from droreg.solvers.table import SOLVERS, backend_for
from droreg.solving.program import CompiledFamily, Program


def plan(program: Program, requested: SolverOptions) -> list[SolverOptions]:
    """Return the solver options to try in turn, with every "auto" replaced by a choice."""
    for name in requested.solver_options:
        backend_for(name)
    if requested.cone == "lifted" and program.curved_orders - {2}:
        raise InputError("Only the ℓ2 norm has a lifted form. Use cuts for this norm.")
    if requested.solver == "auto" and program.definitions:
        requested = replace(requested, solver="ipopt")
    if requested.solver == "auto":
        return _automatic(program, requested)

    _refuse_if_unsuitable(program, requested)
    return _forms(program, requested)


def _forms(program: Program, options: SolverOptions) -> list[SolverOptions]:
    """Return the forms to try on one solver, the quickest first."""
    capabilities = backend_for(options.solver).capabilities
    cones = [options.cone]
    if options.cone == "auto":
        cones = ["cuts"]
        if program.curved_orders and _takes_cones(options.solver, program):
            cones.insert(0, "native")
        elif capabilities.row_callback and 2 in program.curved_orders:
            cones.insert(0, "mixed")
    forms = [replace(options, cone=cone) for cone in cones]
    if not capabilities.row_callback:
        return forms
    # Each refinement of a screen starts an interior-point method again, which only a large design repays.
    sums = [each for each in program.families if isinstance(each.example, AbsoluteSums)]
    if sums and sum(_nonzeros(each) for each in sums) < thresholds.STRUCTURED_SCREENING_MIN_NONZEROS:
        forms = [replace(form, screens=False) for form in forms]
    return [replace(forms[0], relaxes=True), *forms]


def _nonzeros(compiled: CompiledFamily) -> int:
    return len(compiled.family) * compiled.example.written_size(Style("cuts"))[1] if compiled.example else 0


def _automatic(program: Program, requested: SolverOptions) -> list[SolverOptions]:
    """Only solvers that come with droreg are picked, so no licence and no other install changes a result."""
    if requested.cone == "auto" and _has_few_integers(program):
        first = _automatic(program.continuous(), requested)[0]
        return [replace(first, branches=True), replace(requested, solver="highs", cone="cuts")]
    conic = replace(requested, solver="clarabel", cone="native")
    linear = replace(requested, solver="highs", cone="lifted" if requested.cone == "lifted" else "cuts")
    if requested.cone == "native" and program.curved_orders:
        _refuse_if_unsuitable(program, conic)
        return [conic]
    takes_cones = requested.cone == "auto" and program.model_class == "SOCP"
    has_long_norm = requested.cone == "auto" and _has_long_norm(program)
    takes_cuts = requested.cone in ("auto", "cuts")
    if takes_cuts and _suits_structured(program, has_long_norm):
        structured = _forms(program, replace(requested, solver="structured"))
        return [*structured[:2], *[conic] * takes_cones, linear]
    if has_long_norm and takes_cones:  # Cuts would take very many rounds to shape it.
        return [conic, linear]
    if takes_cuts and _chain_length(program) >= thresholds.KNOTS_MIN_ROWS and not program.integer.any():
        return [replace(requested, solver="knots", cone="cuts"), linear]
    # Lazy linear rows take many rounds, which only a kept basis makes cheap.
    takes_few_rounds = all(not compiled.is_linear for compiled in program.families)
    return [conic, linear] if takes_cones and takes_few_rounds else [linear]


def _has_few_integers(program: Program) -> bool:
    """Whether branching beats a MILP solver. That needs rounds for lazy rows, and many for a curved norm."""
    choices = np.log2(np.maximum(program.upper - program.lower, 0)[program.integer] + 1).sum()
    has_lazy_rows = any(each.is_linear and len(each.start) < len(each.family) for each in program.families)
    most = (
        thresholds.BRANCHING_MAX_BINARIES_IF_CURVED
        if program.curved_orders
        else thresholds.BRANCHING_MAX_BINARIES * has_lazy_rows
    )
    return bool(0 < choices <= most)


def _suits_structured(program: Program, has_long_norm: bool) -> bool:
    """Whether the model has many lazy rows for each linking variable, or many of those, or of residuals."""
    if program.integer.any() or not len(program.linking) or _chain_length(program):
        return False
    lazy_rows = sum(len(each.family) for each in program.families if each.is_linear)
    if lazy_rows >= thresholds.STRUCTURED_MIN_LAZY_ROWS_PER_LINK * len(program.linking):
        return (
            has_long_norm
            or bool(program.curved_orders)
            or len(program.cost) >= thresholds.STRUCTURED_MIN_COLUMNS
        )
    examples = [each.example for each in program.families]
    designs = [each for each in examples if isinstance(each, AbsoluteSums | OneSidedNorms)]
    # It would factor all the coefficients as one dense matrix, where a sparse factor has little fill.
    if len(program.linking) > thresholds.STRUCTURED_MAX_SPARSE_LINKS and any(
        issparse(each.design) for each in designs
    ):
        return False
    unscreened = sum(len(each.weights) for each in designs if not is_worth_screening(each))
    return (
        len(program.linking) >= thresholds.STRUCTURED_MIN_LINKS
        or unscreened >= thresholds.STRUCTURED_MIN_RESIDUALS
    )


def _has_long_norm(program: Program) -> bool:
    singles = (each.example for each in program.families if len(each.family) == 1)
    return any(isinstance(batch, Norms) and batch.is_one_long_norm for batch in singles)


def _chain_length(program: Program) -> int:
    return sum(len(each.family) for each in program.families if isinstance(each.family, Chain))


def _takes_cones(solver: str, program: Program) -> bool:
    return all(map(backend_for(solver).capabilities.takes_cone, program.curved_orders))


def _takes_class(can: Capabilities, program: Program) -> bool:
    return (can.integers or not program.integer.any()) and (can.nonlinear or not program.definitions)


def _refuse_if_unsuitable(program: Program, options: SolverOptions) -> None:
    name = options.solver
    backend = backend_for(options.solver)
    able = ", ".join(other for other, entry in SOLVERS.items() if _takes_class(entry.capabilities, program))
    nonlinear = (
        f"{program.definitions.owners[0]} is neither linear nor a convex quadratic"
        if program.definitions
        else ""
    )
    if nonlinear and not backend.capabilities.nonlinear:
        raise InputError(f"{nonlinear}, which {name} cannot take. These can: {able}.")
    if program.integer.any() and not backend.capabilities.integers:
        example = program.columns.variables[program.integer.argmax()]
        also = f", and {nonlinear}" * bool(nonlinear)
        raise InputError(f"{name} cannot take integer variables, such as {example}{also}. These can: {able}.")
    if backend.capabilities.needs_chain and not _chain_length(program):
        raise InputError(
            f"{name} is for convex fits of one predictor, with several points and generated rows."
        )
    if options.cone == "native" and not _takes_cones(name, program):
        able = ", ".join(other for other in SOLVERS if _takes_cones(other, program))
        raise InputError(
            f"{name} cannot take this model's cones in native form. Use cuts, or one of: {able}."
        )
    if backend(options).version() is None:
        missing = f"{nonlinear}, and the" if nonlinear else "The"
        raise SolverMissingError(
            f"{missing} solver {name} is not installed. To get it: {backend.how_to_install}."
        )
