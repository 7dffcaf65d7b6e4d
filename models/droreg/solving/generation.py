"""Bring a program's lazy constraints into its relaxation as they are needed."""

from collections.abc import Hashable

import numpy as np

from droreg.aliases import Floats, Ints
from droreg.lazy import Norms, Rows
from droreg.lazy.polyhedral import Polyhedron
from droreg.solving.backend import SOLVER_TOLERANCE
from droreg.solving.program import Program
from droreg.solving.relaxation import Relaxation
from droreg.solving.scaling import Scaling

_CUT = "cut"


class Generator:
    """Adds the families' first rows when it is made, and more at each call of `add_violated`."""

    def __init__(self, program: Program, scaling: Scaling, relaxation: Relaxation) -> None:
        self._families, self._scaling, self._relaxation = program.families, scaling, relaxation
        self._norm_tags: set[Hashable] = set()
        self._curved: list[Polyhedron] = []
        for number, attached in enumerate(self._families):
            self._add(number, attached.family.start())

    def add_violated(self, values: Floats) -> int:
        """Add constraints that `values`, in the solver's units, violate. Return how many there were."""
        # A row that is violated no more than those the solver already has would not move it.
        tolerance = 2 * float(self._relaxation.rows.excess(values).max(initial=SOLVER_TOLERANCE))
        cuts = [rows for polyhedron in self._curved if (rows := polyhedron.cuts(values, tolerance))]
        added = sum(map(len, cuts))
        if added:
            self._add_cuts(Rows.stack(cuts))
        in_model_units = self._scaling.to_model(values)
        for number, attached in enumerate(self._families):
            keys = self._new(number, attached.find(in_model_units))
            if len(keys):
                violated = keys[self._scaling.excess(attached.batch(keys), in_model_units) > tolerance]
                self._add(number, violated)
                added += len(violated)
        return added

    def _new(self, number: int, keys: Ints) -> Ints:
        is_held = [tag in self._relaxation.tags or tag in self._norm_tags for tag in _tags(number, keys)]
        return np.asarray(keys[~np.array(is_held, dtype=bool)])

    def _add(self, number: int, keys: Ints) -> None:
        if not len(keys):
            return
        batch = self._families[number].batch(keys)
        if isinstance(batch, Rows):
            self._relaxation.add_rows(self._scaling.rows(batch), _tags(number, keys))
        else:
            self._add_norms(self._scaling.norms(batch))
            self._norm_tags.update(_tags(number, keys))

    def _add_norms(self, norms: Norms) -> None:
        relaxation = self._relaxation
        polyhedron = Polyhedron(norms, relaxation.width)
        relaxation.add_nonnegative_columns(polyhedron.n_shares)
        relaxation.add_rows(polyhedron.first_rows())
        if norms.is_curved:
            self._curved.append(polyhedron)
            self._add_cuts(polyhedron.first_cuts())

    def _add_cuts(self, cuts: Rows) -> None:
        self._relaxation.add_rows(cuts, [_CUT] * len(cuts))


def _tags(number: int, keys: Ints) -> list[Hashable]:
    return [(number, key.tobytes()) for key in np.asarray(keys, dtype=np.intp)]
