"""Write a whole family as ordinary Pyomo constraints."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
import pyomo.core as pyo
from pyomo.core.base.indexed_component import normalize_index

from droreg.aliases import Component, Expression, Variable
from droreg.errors import InputError
from droreg.lazy.batches import Deviations, Norms, Rows
from droreg.lazy.expressions import to_expressions, to_relations
from droreg.lazy.family import Family
from droreg.lazy.forms import Polyhedron
from droreg.lazy.forms.partition import Partition

MAX_LISTED = 5_000_000
_NAMES = ("row", "term", "part", "cone", "cone_side", "facet", "share")


def list_family(block: Component, family: Family) -> list[Component]:
    """Add `row` for linear rows, `facet` for a polyhedral norm or `cone` for a curved one. Return those."""
    others = list(block.component_map().values())
    if taken := [component.name for component in others if component.local_name in _NAMES]:
        raise InputError(f"{taken[0]} has a name that the listed rows need. Give it another.")
    _add_family(block, family)
    return [component for name, component in block.component_map().items() if name in _NAMES]


def _add_family(block: Component, family: Family) -> None:
    _refuse_past_limit(block, len(family))
    if not len(family):
        return
    keys = family.every()
    batch, labels = family.batch(keys), [family.label(key) or (0,) for key in keys]
    if isinstance(batch, Rows):
        _add(block, "row", labels, to_relations(batch, family.variables))
    elif isinstance(batch, Deviations):
        _refuse_past_limit(block, len(batch) * len(batch.weights))
        _add_deviations(block, batch, labels, family.variables)
    elif batch.is_curved:
        bounds = list(to_expressions(batch.bounds, family.variables))
        _add(block, "cone", labels, _cones(batch, bounds, family.variables))
        _add(block, "cone_side", labels, ((0, bound, None) for bound in bounds))
    else:
        polyhedron = Polyhedron(batch, len(family.variables))
        block.share = pyo.Var(range(polyhedron.columns.size), domain=pyo.NonNegativeReals)
        rows = polyhedron.facets().rows
        _add(block, "facet", range(len(rows)), to_relations(rows, [*family.variables, *block.share.values()]))


def _refuse_past_limit(block: Component, count: int) -> None:
    if count > MAX_LISTED:
        raise InputError(
            f"Listing {block.name} takes {count:,} rows, and the limit is {MAX_LISTED:,}. "
            "Let the rows be generated instead."
        )


def _add_deviations(
    block: Component, sums: Deviations, labels: Sequence[tuple[Hashable, ...]], variables: Sequence[Variable]
) -> None:
    """Add `term`, which splits each term into two of `part` and then bounds their total."""
    terms, width = np.arange(len(sums.weights)), len(variables)
    block.part = pyo.Var(range(len(sums)), range(len(terms)), ("above", "below"), domain=pyo.NonNegativeReals)
    splits = [
        Partition(sums, r, np.ones(width), np.zeros(width)).split(terms, terms, width + 2 * r * len(terms))
        for r in range(len(sums))
    ]
    names = [(*label, term) for label in labels for term in (*terms.tolist(), "total")]
    rows = Rows.stack([split.rows for split in splits])
    _add(block, "term", names, to_relations(rows, [*variables, *block.part.values()]))


def _add(block: Component, name: str, labels: Sequence[Hashable], relations: Iterator[Expression]) -> None:
    constraint = pyo.Constraint(pyo.Any)
    block.add_component(name, constraint)
    for label, relation in zip(labels, relations, strict=True):
        constraint[normalize_index(label)] = relation


def _cones(norms: Norms, bounds: Sequence[Expression], variables: Sequence[Variable]) -> Iterator[Expression]:
    # Without abs, solvers recognise a second-order cone.
    entries = (e if norms.order == 2 else abs(e) for e in to_expressions(norms.entries, variables))
    for bound in bounds:
        yield sum(next(entries) ** norms.order for _ in range(norms.length)) <= bound**norms.order
