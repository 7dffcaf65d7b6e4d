"""Compile a model, and find out how each of its fits was edited."""

import numpy as np
import pyomo.core as pyo
from pyomo.repn import generate_standard_repn

from droreg._util.deadline import Deadline
from droreg.aliases import Component, Floats, Ints, Model
from droreg.formulations.edits import Declared, Edits, declared_in
from droreg.formulations.regression import Regression, regressions_in
from droreg.formulations.replaced_loss import ReplacedLoss
from droreg.lazy.component import Lazy
from droreg.lazy.expressions import Point, unfixed
from droreg.solving.compiling import compile_model
from droreg.solving.program import Program
from droreg.solving.scaling import scaling_of
from droreg.solving.starting_points import started


def inspected(model: Model) -> tuple[Program, dict[Regression, Edits]]:
    """An edit that cannot be honoured raises `InputError`."""
    edited = {each: each.edited_components() for each in declared_in(model)}
    program = compile_model(model)
    edits = {}
    for regression in regressions_in(model):
        components = _edits_that_reach(regression, model, edited)
        replaces_loss = bool(components) and not _minimises_declared_loss(program, regression)
        found = Edits(
            had_extension=regression.had_extension, components=components, replaces_loss=replaces_loss
        )
        if replaces_loss or {"loss", "_residuals"} & set(components):
            found = found.model_copy(update=_read_loss(program, regression, _analysts_rows(model, edited)))
        edits[regression] = found
    return program, edits


def starts_for(
    program: Program, edits: dict[Regression, Edits], threads: int | None, deadline: Deadline
) -> list[Program]:
    """Return a nonlinear program with each of its starts. A replaced loss starts at the old one's fit."""
    guide = program.cost.copy()
    for regression in (each for each, own in edits.items() if own.replaces_loss):
        columns, coefficients = _declared_loss(program, regression)
        guide[columns] = coefficients
    return started(program, guide, threads, deadline)


def _read_loss(program: Program, regression: Regression, rows: list[Component]) -> dict[str, object]:
    """Return the fields of `Edits` that say how an edited loss sees the fit."""
    unit = np.where((program.lower == 0) & (program.upper == 0), 0, scaling_of(program).unit)
    probes = [
        Point(program.columns, unit * draw) for draw in np.random.default_rng(0).normal(size=(2, len(unit)))
    ]
    own = regression.fit_variables
    # A variable that is fixed at any other number than 0 is still a part of the predictions.
    with unfixed([member for each in own for member in each.values() if member.fixed and member.value]):
        loss = ReplacedLoss(regression, program.objective, rows, probes)
        return {"controls": loss.controls(), "sees_predictions": loss.sees_predictions()}


def _analysts_rows(model: Model, edited: dict[Declared, tuple[str, ...]]) -> list[Component]:
    """Return the active rows of the constraints that an analyst added or changed."""
    declarations = [(each.declaration, names) for each, names in edited.items()]

    def is_untouched(component: Component) -> bool:
        owner = component.parent_block() if isinstance(component.parent_block(), Lazy) else component
        return any(
            each and each.declares(owner) and each.name_of(owner) not in names for each, names in declarations
        )

    constraints = model.component_objects(pyo.Constraint, active=True)
    return [row for each in constraints if not is_untouched(each) for row in each.values() if row.active]


def _edits_that_reach(
    regression: Regression, model: Model, edited: dict[Declared, tuple[str, ...]]
) -> tuple[str, ...]:
    """For a fit inside a larger model, that model's own edits, objective and constraints count too."""
    if regression.block is model or regression.declaration is None:
        return edited[regression]
    outer = [each for each in edited if each is not regression and regression in declared_in(each.block)]
    shared = [name for each in outer for name in edited[each]]
    inside = {id(block) for each in edited for block in each.block.block_data_objects()}
    joint = model.component_objects((pyo.Objective, pyo.Constraint), active=True)
    return (
        *edited[regression],
        *shared,
        *(each.name for each in joint if id(each.parent_block()) not in inside),
    )


def _minimises_declared_loss(program: Program, regression: Regression) -> bool:
    """Whether the objective still holds a positive multiple of the loss that the formulation declared."""
    columns, coefficients = _declared_loss(program, regression)
    multiples = program.cost[columns] / coefficients
    return bool(len(multiples) and multiples[0] > 0 and np.allclose(multiples, multiples[0], atol=0))


def _declared_loss(program: Program, regression: Regression) -> tuple[Ints, Floats]:
    assert regression.declaration is not None
    terms = generate_standard_repn(regression.declaration.loss)
    return program.columns.known(terms.linear_vars), np.array(terms.linear_coefs)
