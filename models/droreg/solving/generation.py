"""Bring a program's lazy constraints into its relaxation as they are needed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from droreg.aliases import Floats, Ints, Mask
from droreg.lazy import Deviations, Norms, Rows
from droreg.lazy.chain import Chain, Joints
from droreg.lazy.forms import Polyhedron, form_of
from droreg.lazy.forms.polyhedral import Tangents
from droreg.solving.controls import Controls
from droreg.solving.program import Program
from droreg.solving.relaxation import Relaxation, Source, sources_of
from droreg.solving.scaling import Scaling
from droreg.solving.screening import Screen
from droreg.solving.solvers.backend import SOLVER_TOLERANCE


@dataclass(frozen=True, eq=False)
class _Curved:
    """Norms that are met by cuts, with each one's source and what it was divided by."""

    polyhedron: Polyhedron
    sources: list[Source]
    sizes: Floats


class Generator:
    """Adds the families' first rows when it is made, and more at each call of `add_violated`."""

    def __init__(
        self,
        program: Program,
        scaling: Scaling,
        relaxation: Relaxation,
        controls: Controls,
        pilot: Floats | None,
    ) -> None:
        self._families, self._scaling, self._relaxation = program.families, scaling, relaxation
        self._controls, self._pilot = controls, pilot
        self._curved: list[_Curved] = []
        self.screens: list[Screen] = []
        self._keys: list[list[Ints]] = [[] for _ in self._families]
        for number, attached in enumerate(self._families):
            if isinstance(attached.family, Chain) and relaxation.backend.abilities.needs_chain:
                joints, first = attached.family.joints(), len(relaxation.problem.rows)
                relaxation.mark_chain(Joints(first + joints.rows, attached.columns[joints.columns]))
            is_screened = isinstance(attached.sample, Deviations)
            self._add(number, attached.family.every() if is_screened else attached.start)

    def add_violated(self, values: Floats, at_least: float = 0.0) -> int:
        """Add constraints that `values`, in the solver's units, violate. Return how many there were."""
        # A row that is violated no more than those the solver already has would not move it.
        worst = float(self._relaxation.problem.rows.excess(values).max(initial=SOLVER_TOLERANCE))
        tolerance, in_model_units = max(2 * worst, at_least), self._scaling.to_model(values)
        added = sum(screen.refine(in_model_units, tolerance) for screen in self.screens)
        if self._relaxation.backend.abilities.takes_rows_in:  # It has seen the rest, and done what it can.
            tolerance = max(tolerance, self._controls.tolerance)
        for curved in self._curved:
            tangents = curved.polyhedron.separating_tangents(values, tolerance)
            self._add_cuts(curved, tangents)
            added += len(tangents)
        for number, attached in enumerate(self._families):
            if not isinstance(attached.sample, Deviations) and len(
                keys := self._new(number, attached.find(in_model_units))
            ):
                violated = keys[self._scaling.excess(attached.batch(keys), in_model_units) > tolerance]
                self._add(number, violated)
                added += len(violated)
        return added

    def add_nearby(self, values: Floats, choose: Callable[[Rows], Mask]) -> list[Rows]:
        """Offer rows that are nearly violated, then add and return the chosen. New norms have to wait."""
        added, in_model_units = [], self._scaling.to_model(values)
        for curved in self._curved:
            if len(tangents := curved.polyhedron.separating_tangents(values, SOLVER_TOLERANCE)):
                cuts = curved.polyhedron.cuts(tangents).rows
                chosen = choose(cuts)
                self._add_cuts(curved, tangents.take(chosen))
                added.append(cuts.take(chosen))
        for number, attached in enumerate(self._families):
            held = np.concatenate(self._keys[number] or [attached.start])
            if not isinstance(attached.sample, Rows) or len(held) == len(attached.family):
                continue
            keys = attached.family.nearest(in_model_units[attached.columns], held)
            if len(keys) and isinstance(batch := attached.batch(keys), Rows):
                rows = self._scaling.rows(batch)
                chosen = choose(rows)
                added.append(rows.take(chosen))
                self._add_rows(number, keys[chosen], added[-1], self._scaling.sizes(batch)[chosen])
        return [rows for rows in added if len(rows)]

    def _new(self, number: int, keys: Ints) -> Ints:
        is_held = [source in self._relaxation.held for source in sources_of(number, keys)]
        return np.asarray(keys[~np.array(is_held, dtype=bool)])

    def _add(self, number: int, keys: Ints) -> None:
        if not len(keys):
            return
        batch = self._families[number].batch(keys)
        sizes = self._scaling.sizes(batch)
        if isinstance(batch, Rows):
            self._add_rows(number, keys, self._scaling.rows(batch), sizes)
        elif isinstance(batch, Deviations):
            self.screens.append(
                Screen(batch, sources_of(number, keys), self._scaling, self._relaxation, self._pilot)
            )
        else:
            self._add_norms(self._scaling.norms(batch), sources_of(number, keys), sizes)

    def _add_rows(self, number: int, keys: Ints, rows: Rows, sizes: Floats) -> None:
        if len(keys):
            self._relaxation.add_rows(rows, sources_of(number, keys), 1 / sizes, removable=True)
        if len(keys) and self._relaxation.backend.abilities.takes_rows_in:  # Such a solver's rows all stay.
            self._keys[number].append(keys)

    def _add_norms(self, norms: Norms, sources: list[Source], sizes: Floats) -> None:
        relaxation = self._relaxation
        form = form_of(norms, self._controls.cone, relaxation.problem.width, self._controls.accuracy)
        relaxation.add_columns(form.lower.ravel(), form.cones)
        facets = form.facets()
        owners = [sources[owner] for owner in facets.owners.tolist()]
        relaxation.add_rows(facets.rows, owners, facets.shifts / sizes[facets.owners], removable=False)
        if norms.is_curved and isinstance(form, Polyhedron):
            self._curved.append(_Curved(form, sources, sizes))
            self._add_cuts(self._curved[-1], form.first_tangents())

    def _add_cuts(self, curved: _Curved, tangents: Tangents) -> None:
        if not len(tangents):
            return
        cuts, places = curved.polyhedron.cuts(tangents), (tangents.owners, tangents.entries, tangents.ratios)
        sources = [
            curved.sources[owner]._replace(tangent=(entry, ratio))
            for owner, entry, ratio in zip(*(place.tolist() for place in places), strict=True)
        ]
        self._relaxation.add_rows(cuts.rows, sources, cuts.shifts / curved.sizes[cuts.owners], removable=True)
