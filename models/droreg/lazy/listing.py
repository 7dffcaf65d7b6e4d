"""Write a whole family as ordinary Pyomo constraints."""

from collections.abc import Iterable, Iterator, Sequence

import pyomo.core as pyo
from pyomo.core.base.indexed_component import normalize_index

from droreg.aliases import Component, Expression, Variable
from droreg.errors import InputError
from droreg.lazy.batch import Cones, Style
from droreg.lazy.expressions import to_relations
from droreg.lazy.family import Family
from droreg.lazy.scaling import NoScaling
from droreg.lazy.statement import Index, Statement, column_indices

MAX_LISTED = 5_000_000
_STYLE = Style(cone="native")


def list_family(block: Component, family: Family) -> list[Component]:
    """Add a family's rows to a block, with any variables and cones that they need. Return all of those."""
    if not len(family):
        return []
    count = len(family) * family.batch(family.examples(1)).written_size(_STYLE)[0]
    if count > MAX_LISTED:
        raise InputError(
            f"Listing {block.name} takes {count:,} rows, and the limit is {MAX_LISTED:,}. "
            "Let the rows be generated instead."
        )
    keys = family.every()
    batch = family.batch(keys)
    indices = [family.label(key) or (0,) for key in keys]
    variables = list(family.variables)
    statement = Statement(batch, len(variables), NoScaling.of(len(variables)), _STYLE)
    added = []

    def add(name: str, component: Component) -> Component:
        if block.component(name) is not None:
            raise InputError(f"{block.name}.{name} has a name that the listed rows need. Give it another.")
        block.add_component(name, component)
        added.append(component)
        return component

    if bounds := dict(_new_variables(statement, indices)):
        new = add(statement.columns[0].name, pyo.Var(list(bounds)))
        for variable, lower in zip(new.values(), bounds.values(), strict=True):
            variable.setlb(lower)
            variables.append(variable)
    rows = add(batch.row_name, pyo.Constraint(pyo.Any))
    _fill(rows, statement.row_indices(indices), to_relations(statement.rows, variables))
    for cones in statement.cones:
        _fill(add("cone", pyo.Constraint(pyo.Any)), indices, _cone_relations(cones, variables))
    return added


def _new_variables(statement: Statement, indices: Sequence[Index]) -> Iterator[tuple[Index, float]]:
    """Yield the index and the lower bound of each."""
    for columns in statement.columns:
        own = column_indices(columns, indices)
        if columns.sides:
            own = [(*index, side) for index in own for side in columns.sides]
        yield from zip(own, (columns.lower + 0.0).tolist(), strict=True)


def _fill(constraint: Component, indices: Iterable[Index], relations: Iterator[Expression]) -> None:
    for index, relation in zip(indices, relations, strict=True):
        constraint[normalize_index(index)] = relation


def _cone_relations(cones: Cones, variables: Sequence[Variable]) -> Iterator[Expression]:
    order = cones.order
    for head, tail in zip(cones.heads.tolist(), cones.tails.tolist(), strict=True):
        # Without abs, solvers recognise a second-order cone.
        entries = (variables[column] if order == 2 else abs(variables[column]) for column in tail)
        yield sum(entry**order for entry in entries) <= variables[head] ** order
