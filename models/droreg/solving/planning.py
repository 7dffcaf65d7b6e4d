"""Which solver gets a program, and in which form. An unsuitable pairing is refused before any solving."""

from dataclasses import replace

from droreg.errors import InputError
from droreg.lazy import Rows
from droreg.lazy.chain import Chain
from droreg.solving.controls import Controls
from droreg.solving.program import Program
from droreg.solving.solvers.table import SOLVERS, backend_for

_FEWEST_COLUMNS = 1000  # Below this, simplex is as quick, and much quicker along a path of radii.
_LAZY_ROWS_PER_LINK = 10
_SHORTEST_CHAIN = 3000  # rows


def plan(program: Program, wish: Controls) -> list[Controls]:
    """Return the ways to solve, with every "auto" settled. Each is for when the one before it fails."""
    for name in wish.solver_options:
        backend_for(name)
    if wish.cone == "lifted" and program.curved_orders - {2}:
        raise InputError("Only the ℓ2 norm has a lifted form. Use cuts for this norm.")
    if wish.solver == "auto":
        return _automatic(program, wish)

    _refuse_if_unsuitable(program, wish)
    if wish.cone != "auto":
        return [wish]
    forms = ["native", "cuts"] if program.curved_orders and _takes_cones(wish.solver, program) else ["cuts"]
    return [replace(wish, cone=form) for form in forms]


def _automatic(program: Program, wish: Controls) -> list[Controls]:
    """Only solvers that come with droreg are picked, so no licence and no other install changes a result."""
    conic = replace(wish, solver="clarabel", cone="native")
    linear = replace(wish, solver="highs", cone="lifted" if wish.cone == "lifted" else "cuts")
    if wish.cone in ("auto", "cuts") and _suits_structured(program):
        return [replace(wish, solver="structured", cone="cuts"), linear]
    if (
        wish.cone in ("auto", "cuts")
        and _chain_length(program) >= _SHORTEST_CHAIN
        and not program.integer.any()
    ):
        return [replace(wish, solver="knots", cone="cuts"), linear]
    if not program.curved_orders:
        return [linear]
    if wish.cone == "native":
        _refuse_if_unsuitable(program, conic)
        return [conic]
    # Lazy linear rows take many rounds, which only a kept basis makes cheap.
    takes_few_rounds = all(not isinstance(attached.sample, Rows) for attached in program.families)
    suits_clarabel = program.model_class == "SOCP" and takes_few_rounds
    return [conic, linear] if suits_clarabel and wish.cone == "auto" else [linear]


def _suits_structured(program: Program) -> bool:
    """Whether the model marks linking variables, has many lazy rows for each, and is not tiny."""
    lazy_rows = sum(len(each.family) for each in program.families if isinstance(each.sample, Rows))
    is_dense = 0 < _LAZY_ROWS_PER_LINK * len(program.linking) <= lazy_rows
    return is_dense and len(program.cost) >= _FEWEST_COLUMNS and not program.integer.any()


def _chain_length(program: Program) -> int:
    return max((len(each.family) for each in program.families if isinstance(each.family, Chain)), default=0)


def _takes_cones(solver: str, program: Program) -> bool:
    return all(map(backend_for(solver).abilities.takes_cone, program.curved_orders))


def _refuse_if_unsuitable(program: Program, controls: Controls) -> None:
    name, backend = controls.solver, backend_for(controls.solver)
    if program.integer.any() and not backend.abilities.integers:
        able = ", ".join(other for other, entry in SOLVERS.items() if entry.abilities.integers)
        example = program.columns.variables[program.integer.argmax()]
        raise InputError(f"{name} cannot take integer variables, such as {example}. These can: {able}.")
    if backend.abilities.needs_chain and not _chain_length(program):
        raise InputError(
            f"{name} is for convex fits of one predictor, with several points and generated rows."
        )
    if controls.cone == "native" and not _takes_cones(name, program):
        able = ", ".join(other for other in SOLVERS if _takes_cones(other, program))
        raise InputError(
            f"{name} cannot take this model's cones in native form. Use cuts, or one of: {able}."
        )
    if backend(controls).version() is None:
        raise InputError(f"The solver {name} is not installed. To get it: {backend.how_to_install}.")
