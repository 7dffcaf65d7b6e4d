"""Norm bounds as true cones: ‖v‖ ≤ t is ‖tail‖ ≤ head, for new columns head = t and tail = v.

Every solver takes a cone of plain variables, and the duals of the linking rows are those of the cone.
"""

import numpy as np

from droreg.lazy.batch import Cones
from droreg.lazy.norms.form import Facets, Form
from droreg.lazy.norms.vectors import BoundedVectors


class Conic(Form):
    column_name = "term"

    def __init__(self, norms: BoundedVectors, first_free_column: int) -> None:
        super().__init__(norms, first_free_column, width=1 + norms.length)
        self.lower[:, 1:] = -np.inf
        self.cones = (Cones(self.columns[:, 0], self.columns[:, 1:], norms.order),)

    def facets(self) -> Facets:
        return self._zero((1, self.own), (-1, np.hstack([self.bounds, self.entries])))
