"""Write a whole family out, with an index for every row and new column: as arrays, or in Pyomo."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyomo.core as pyo
from pyomo.core.base.indexed_component import normalize_index

from droreg.aliases import Component, Expression, Ints, Variable
from droreg.errors import InputError
from droreg.lazy.batch import Batch, Cones, NewColumns, Piece, Style
from droreg.lazy.expressions import to_relations
from droreg.lazy.family import Family
from droreg.lazy.keys import Index
from droreg.lazy.scaling import NoScaling, Scaling

MAX_LISTED = 5_000_000
_STYLE = Style(cone="native")


class RowCollector:
    """A sink that keeps every piece of one batch. Its `rows` are in the order of their constraints."""

    def __init__(self, batch: Batch, first_free_column: int, scaling: Scaling, style: Style) -> None:
        self.width = first_free_column
        self.columns: list[NewColumns] = []
        self._pieces: list[Piece] = []
        batch.write(self, scaling, style)

        whole = Piece.stack(self._pieces)
        self._pieces.clear()
        order = np.argsort(whole.owners, kind="stable")
        self.rows = whole.rows.take(order) if (np.diff(whole.owners) < 0).any() else whole.rows
        self._owners = whole.owners[order]
        self._is_head = np.asarray(whole.is_head)[order]

    def add(self, piece: Piece) -> None:
        self._pieces.append(piece)
        if piece.columns:
            self.columns.append(piece.columns)
            self.width += len(piece.columns.lower)

    @property
    def cones(self) -> tuple[Cones, ...]:
        """These have one cone for each constraint."""
        return tuple(cones for columns in self.columns for cones in columns.cones)

    def row_indices(self, indices: Iterable[Index]) -> Iterable[Index]:
        """Given the constraints' indices, return the rows'. A row that is one part of several is numbered."""
        if self._is_head.all():
            return indices
        known = list(indices)
        numbered = zip(_numbered(self._owners, known), self._is_head.tolist(), strict=True)
        return (index[:-1] if is_head else index for index, is_head in numbered)


def column_indices(columns: NewColumns, indices: Sequence[Index]) -> list[Index]:
    """Given the constraints' indices, return those of their new columns, or of each side of those."""
    return list(_numbered(columns.owners[:: len(columns.sides) or 1], indices))


def _numbered(owners: Ints, indices: Sequence[Index]) -> Iterator[Index]:
    """Yield each owner's index, with a count of its earlier entries. The owners are sorted."""
    numbers = np.arange(len(owners)) - np.searchsorted(owners, owners)
    return (
        (*indices[owner], number) for owner, number in zip(owners.tolist(), numbers.tolist(), strict=True)
    )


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
    collector = RowCollector(batch, len(variables), NoScaling.of(len(variables)), _STYLE)
    added = []

    def add(name: str, component: Component) -> Component:
        if block.component(name) is not None:
            raise InputError(f"{block.name}.{name} has a name that the listed rows need. Give it another.")
        block.add_component(name, component)
        added.append(component)
        return component

    if bounds := dict(_new_variables(collector, indices)):
        new = add(collector.columns[0].name, pyo.Var(list(bounds)))
        for variable, lower in zip(new.values(), bounds.values(), strict=True):
            variable.setlb(lower)
            variables.append(variable)
    rows = add(batch.row_name, pyo.Constraint(pyo.Any))
    _fill(rows, collector.row_indices(indices), to_relations(collector.rows, variables))
    for cones in collector.cones:
        _fill(add("cone", pyo.Constraint(pyo.Any)), indices, _cone_relations(cones, variables))
    return added


def _new_variables(collector: RowCollector, indices: Sequence[Index]) -> Iterator[tuple[Index, float]]:
    """Yield the index and the lower bound of each."""
    for columns in collector.columns:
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
