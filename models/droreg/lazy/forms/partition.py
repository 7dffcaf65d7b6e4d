"""A sum of absolute values as linear rows, through a partition of its terms (after Portnoy and Koenker).

For a group G of terms with total weight W,  Σ_G w_i |e_i| ≥ W |ē_G|,  where ē_G is their weighted mean.
The two are equal when the terms share a sign. So a group is stated as one term,

    ē_G = above_G − below_G,    Σ_G W_G (above_G + below_G) ≤ bound,

and is split when its signs differ. Its parts then stand under it as the groups stand under the bound,
so no row ever has to change.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from droreg.aliases import Floats, Ints
from droreg.lazy.batches import Deviations, Rows, fixed_width_matrix, scale_rows, stacked


@dataclass(frozen=True, eq=False)
class Split:
    """Each new group's two columns, by their lower bounds. Then a row per group, and one per parent."""

    lower: Floats
    rows: Rows


class Partition:
    """One of the sums, in units where x = origin + unit × x'. At first it is one group: the bound itself."""

    def __init__(
        self, sums: Deviations, number: int, unit: Floats, origin: Floats, is_shifted: bool = False
    ) -> None:
        """If it `is_shifted`, its own columns are measured from their values at the origin too."""
        self._is_shifted = is_shifted
        self._design, self.weights = sums.design, sums.weights
        self._targets, self._columns, bound = sums.targets[number], sums.columns[number], sums.bounds[number]
        self.size = float(unit[bound])
        self._unit, self._origin = unit[self._columns], origin[self._columns]
        self.group_of: Ints = np.zeros(len(self.weights), dtype=np.intp)
        # Each group's W (above + below), as a row over the columns and a constant.
        self._totals = fixed_width_matrix(np.array([[bound]]), 1.0)
        self._constants = np.array([origin[bound] / self.size])

    def split(self, terms: Ints, parts: Ints, first_free_column: int) -> Split:
        """Move `terms`, which make up whole groups, to new groups numbered from 0 by `parts`."""
        count, weights = int(parts.max()) + 1, self.weights[terms]
        totals = np.bincount(parts, weights, count)
        means = sparse.csr_array((weights / totals[parts], (parts, terms)), (count, len(self.weights)))
        design = np.column_stack([means @ column for column in self._design.T])
        at_origin = np.asarray(means @ self._targets - design @ self._origin) / self.size

        shifts = at_origin * self._is_shifted
        own = first_free_column + np.arange(2 * count).reshape(count, 2)
        columns = np.hstack([np.broadcast_to(self._columns, design.shape), own])
        coefficients = np.hstack([design * self._unit / self.size, np.broadcast_to([1, -1], own.shape)])
        new_totals, constants = fixed_width_matrix(own, totals[:, None]), totals * np.abs(shifts)

        parent_of = np.zeros(count, dtype=np.intp)
        parent_of[parts] = self.group_of[terms]
        parents, positions = np.unique(parent_of, return_inverse=True)
        children = sparse.csr_array((np.ones(count), (positions, np.arange(count))))
        differences = sparse.hstack([children, -sparse.eye_array(len(parents))], format="csr")
        under = differences @ stacked([new_totals, self._totals[parents]])
        limits = self._constants[parents] - children @ constants
        sizes = np.bincount(positions, totals)

        self.group_of[terms] = len(self._constants) + parts
        self._totals, self._constants = (
            stacked([self._totals, new_totals]),
            np.append(self._constants, constants),
        )
        under_parents = Rows(scale_rows(under, 1 / sizes), np.full(len(parents), -np.inf), limits / sizes)
        lower = -np.maximum(np.column_stack([shifts, -shifts]), 0).ravel()
        return Split(
            lower,
            Rows.stack(
                [Rows.of(columns, coefficients, at_origin - shifts, at_origin - shifts), under_parents]
            ),
        )
