"""Bounds on norms as a batch: how they are scaled, which form they take, and the cuts that refine them."""

from collections.abc import Callable
from typing import Self

import numpy as np

from droreg.aliases import Floats, Ints, Mask
from droreg.lazy.batch import Batch, NewColumns, Piece, Refiner, Rows, Sink, Style
from droreg.lazy.matrices import FINEST_SHARE, Affine, largest_in_rows, renumbered, scale_columns
from droreg.lazy.norms.conic import Conic
from droreg.lazy.norms.form import Form
from droreg.lazy.norms.lifted import Lifted
from droreg.lazy.norms.polyhedral import Polyhedron, Tangents
from droreg.lazy.norms.vectors import BoundedVectors
from droreg.lazy.scaling import Scaling


class Norms(BoundedVectors, Batch):
    row_name = "facet"

    @property
    def curved_order(self) -> float | None:
        return self.order if self.is_curved else None

    def sizes(self, scaling: Scaling) -> Floats:
        # The more a norm's bound costs in the objective, the tighter its tolerance has to be.
        bounds = scale_columns(self.bounds.matrix, scaling.unit)
        costs = largest_in_rows(scale_columns(bounds.sign(), scaling.relative_costs))
        sizes = largest_in_rows(bounds) / np.clip(costs, 1, 1 / FINEST_SHARE)
        at_origin = np.abs(self.bounds.at(scaling.origin))
        return scaling.divisors(np.maximum(sizes, np.where(costs > 0, FINEST_SHARE, 1) * at_origin))

    def renumbered(self, columns: Ints, owner: str) -> Self:
        entries, bounds = (
            Affine(renumbered(part.matrix, columns, owner), part.constant)
            for part in (self.entries, self.bounds)
        )
        return type(self)(entries, bounds, self.order)

    def used_columns(self) -> Ints:
        return np.append(self.entries.matrix.indices, self.bounds.matrix.indices).astype(np.intp)

    def write(self, sink: Sink, scaling: Scaling, style: Style) -> Refiner | None:
        sizes = self.sizes(scaling)
        form = _form(self._scaled(scaling, sizes), style, sink.width)
        facets = form.facets()
        owners = np.repeat(np.arange(len(self)), form.columns.shape[1])
        columns = NewColumns(form.column_name, form.lower.ravel(), owners, cones=form.cones)
        sink.add(Piece(facets.rows, facets.owners, facets.shifts / sizes[facets.owners], columns))
        if not (self.is_curved and isinstance(form, Polyhedron)):
            return None
        cuts = _Cuts(form, sizes, sink)
        cuts.add(form.first_tangents() if style.tags is None else Tangents.tagged(style.tags))
        return cuts

    def written_size(self, style: Style) -> tuple[int, int]:
        return (
            _form(self, style, int(self.used_columns().max(initial=0)) + 1).facets().rows.written_size(style)
        )

    def auxiliary_values(self, values: Floats) -> Floats:
        vectors = self.vectors(values)
        if self.is_curved:
            return np.column_stack([self.bounds.at(values), vectors]).ravel()
        return self.length * np.abs(vectors).ravel()

    def _scaled(self, scaling: Scaling, sizes: Floats) -> BoundedVectors:
        entries, bounds = (
            Affine(scale_columns(part.matrix, scaling.unit), part.at(scaling.origin))
            for part in (self.entries, self.bounds)
        )
        factors = 1 / sizes
        return BoundedVectors(
            entries.times(np.repeat(factors, self.length)), bounds.times(factors), self.order
        )


def _form(norms: BoundedVectors, style: Style, first_free_column: int) -> Form:
    """Return the form that the style names. A norm that is not curved has only one."""
    if norms.is_curved and style.cone == "lifted":
        return Lifted(norms, first_free_column, style.accuracy)
    if norms.is_curved and (style.cone == "native" or (style.cone == "mixed" and norms.order == 2)):
        return Conic(norms, first_free_column)
    return Polyhedron(norms, first_free_column)


class _Cuts(Refiner):
    """Adds tangents to curved norms that were divided by `sizes`."""

    offers_rows = True

    def __init__(self, polyhedron: Polyhedron, sizes: Floats, sink: Sink) -> None:
        self._polyhedron = polyhedron
        self._sizes = sizes
        self._sink = sink

    def refine(self, values: Floats, tolerance: float) -> int:
        tangents = self._polyhedron.separating_tangents(values, tolerance)
        self.add(tangents)
        return len(tangents)

    def offer(self, values: Floats, tolerance: float, choose: Callable[[Rows], Mask]) -> Rows | None:
        if not len(tangents := self._polyhedron.separating_tangents(values, tolerance)):
            return None
        return self.add(tangents.take(choose(self._polyhedron.cuts(tangents).rows)))

    def add(self, tangents: Tangents) -> Rows | None:
        if not len(tangents):
            return None
        cuts = self._polyhedron.cuts(tangents)
        shifts = cuts.shifts / self._sizes[cuts.owners]
        self._sink.add(Piece(cuts.rows, cuts.owners, shifts, tags=tangents.tags, removable=True))
        return cuts.rows
