"""Bounds on norms as a batch: how they are scaled, which form they take, and the cuts that refine them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from droreg import thresholds
from droreg.aliases import Floats, Ints, Mask
from droreg.lazy.batch import Batch, NewColumns, Refiner, Rows, Sink, Style
from droreg.lazy.matrices import FINEST_SHARE, ROUNDING, Affine, largest_in_rows, scale_columns
from droreg.lazy.norms.forms import Conic, Form, Lifted, Polyhedron, Tangents
from droreg.lazy.norms.lp import vector_norms
from droreg.lazy.scaling import Scaling


@dataclass(frozen=True, eq=False)
class Norms(Batch):
    """The constraints `‖vector r‖ ≤ bounds[r]`, where `entries` lists vectors of one length in turn."""

    row_name = "facet"

    entries: Affine
    bounds: Affine
    order: float

    def __len__(self) -> int:
        return len(self.bounds.constant)

    @property
    def length(self) -> int:
        """The number of entries in each vector."""
        return len(self.entries.constant) // len(self)

    @property
    def is_curved(self) -> bool:
        """Whether no finite set of linear rows says the same."""
        return 1 < self.order < np.inf and self.length > 1

    @property
    def curved_order(self) -> float | None:
        return self.order if self.is_curved else None

    @property
    def is_one_long_norm(self) -> bool:
        """Whether it is a single ℓ2 norm, as a sum of squares gives, that cuts would be slow to shape."""
        return len(self) == 1 and self.order == 2 and self.length >= thresholds.LONG_NORM_MIN_ENTRIES

    def take(self, positions: Ints) -> Self:
        entries = (positions[:, None] * self.length + np.arange(self.length)).ravel()
        return type(self)(self.entries.take(entries), self.bounds.take(positions), self.order)

    def vectors(self, values: Floats) -> Floats:
        return self.entries.at(values).reshape(len(self), self.length)

    def excess(self, values: Floats) -> Floats:
        """Return how far each norm is above its bound, beyond rounding."""
        return (1 - ROUNDING) * vector_norms(self.vectors(values), self.order) - self.bounds.at(values)

    def sizes(self, scaling: Scaling) -> Floats:
        # The more a norm's bound costs in the objective, the tighter its tolerance has to be.
        bounds = scale_columns(self.bounds.matrix, scaling.unit)
        costs = largest_in_rows(scale_columns(bounds.sign(), scaling.relative_costs))
        sizes = largest_in_rows(bounds) / np.clip(costs, 1, 1 / FINEST_SHARE)
        at_origin = np.abs(self.bounds.at(scaling.origin))
        return scaling.divisors(np.maximum(sizes, np.where(costs > 0, FINEST_SHARE, 1) * at_origin))

    def renumbered(self, columns: Ints, owner: str) -> Self:
        return type(self)(
            self.entries.renumbered(columns, owner), self.bounds.renumbered(columns, owner), self.order
        )

    def used_columns(self) -> Ints:
        return np.append(self.entries.matrix.indices, self.bounds.matrix.indices).astype(np.intp)

    def write(self, sink: Sink, scaling: Scaling, style: Style) -> Refiner | None:
        sizes = self.sizes(scaling)
        entries = scaling.scaled(self.entries).times(np.repeat(1 / sizes, self.length))
        bounds = scaling.scaled(self.bounds).times(1 / sizes)
        form = Norms(entries, bounds, self.order)._form(style, sink.width)
        piece = form.piece()
        owners = np.repeat(np.arange(len(self)), form.columns.shape[1])
        columns = NewColumns(form.column_name, form.lower.ravel(), owners, cones=form.cones)
        sink.add(replace(piece, shifts=piece.shifts / sizes[piece.owners], columns=columns))
        if not (self.is_curved and isinstance(form, Polyhedron)):
            return None
        cuts = _Cuts(form, sizes, sink)
        cuts.add(form.first_tangents() if style.tags is None else _tagged(*style.flat_tags()))
        return cuts

    def written_size(self, style: Style) -> tuple[int, int]:
        width = int(self.used_columns().max(initial=0)) + 1
        return self._form(style, width).piece().rows.written_size(style)

    def auxiliary_values(self, values: Floats) -> Floats:
        vectors = self.vectors(values)
        if self.is_curved:
            return np.column_stack([self.bounds.at(values), vectors]).ravel()
        return self.length * np.abs(vectors).ravel()

    def _form(self, style: Style, first_free_column: int) -> Form:
        """Return the form that the style names. A norm that is not curved has only one."""
        if self.is_curved and style.cone == "lifted":
            return Lifted(self, first_free_column, style.accuracy)
        if self.is_curved and (style.cone == "native" or (style.cone == "mixed" and self.order == 2)):
            return Conic(self, first_free_column)
        # With n the length of v, the cuts' errors add up to one row's. Exact rows have none, and shares so
        # large would take an interior-point method many steps to reach.
        is_exact_solve = style.is_shifted and not self.is_curved
        return Polyhedron(self, first_free_column, n=1 if is_exact_solve else self.length)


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
        if not (tangents := self._polyhedron.separating_tangents(values, tolerance)):
            return None
        return self.add(tangents.take(choose(self._polyhedron.cuts(tangents).rows)))

    def add(self, tangents: Tangents) -> Rows | None:
        if not tangents:
            return None
        cuts = self._polyhedron.cuts(tangents)
        shifts = cuts.shifts / self._sizes[cuts.owners]
        tags = list(zip(tangents.entries.tolist(), tangents.ratios.tolist(), strict=True))
        self._sink.add(replace(cuts, shifts=shifts, tags=tags, removable=True))
        return cuts.rows


def _tagged(owners: Ints, tags: list[tuple[int, float]]) -> Tangents:
    """Return the tangents that `_Cuts` gave these tags."""
    entries, ratios = np.array(tags).reshape(-1, 2).T
    return Tangents(owners, entries.astype(np.intp), ratios)
