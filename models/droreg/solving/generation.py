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

# Above the solver's tolerance, so that every new row moves the solution.
_VIOLATED = 2 * SOLVER_TOLERANCE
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
        cuts = [polyhedron.cuts(values, _VIOLATED) for polyhedron in self._curved]
        added = sum(map(len, cuts))
        if added:
            self._relaxation.add_rows(Rows.stack(cuts), [_CUT] * added)
        in_model_units = self._scaling.to_model(values)
        for number, attached in enumerate(self._families):
            keys = self._new(number, attached.find(in_model_units))
            if len(keys):
                violated = keys[self._scaling.excess(attached.batch(keys), in_model_units) > _VIOLATED]
                self._add(number, violated)
                added += len(violated)
        return added

    def _new(self, number: int, keys: Ints) -> Ints:
        held = self._relaxation.tags, self._norm_tags
        return keys[
            np.array([tag not in held[0] and tag not in held[1] for tag in _tags(number, keys)], dtype=bool)
        ]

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
        polyhedron = Polyhedron.around(norms, relaxation.width)
        relaxation.add_nonnegative_columns(len(polyhedron.shares))
        relaxation.add_rows(polyhedron.first_rows())
        if norms.is_curved:
            self._curved.append(polyhedron)


def _tags(number: int, keys: Ints) -> list[Hashable]:
    return [(number, key.tobytes()) for key in np.asarray(keys, dtype=np.intp)]
