"""A sum of absolute values as linear rows, through a partition of its terms (after Portnoy and Koenker).

For a group G of terms with total weight W,  Σ_G w_i |e_i| ≥ W |ē_G|,  where ē_G is their weighted mean.
The two are equal when the terms share a sign. So a group is stated as one term,

    ē_G = above_G − below_G,    Σ_G W_G (above_G + below_G) ≤ bound,

and is split when its signs differ. Its total then bounds the sum of its parts' totals, just as `bound` bounds
the sum of the first groups', so no row ever has to change.
"""

import numpy as np
from scipy import sparse

from droreg.aliases import Ints
from droreg.lazy.batch import NewColumns, Piece, Rows
from droreg.lazy.matrices import (
    AnyMatrix,
    Matrix,
    added,
    fixed_width_matrix,
    group_means,
    scale_columns,
    spread_over,
    stacked,
)
from droreg.lazy.scaling import Scaling
from droreg.lazy.sums.terms import DesignTerms


class Partition:
    """The groups of one sum, in the solver's units. At first there is one group, whose total is the bound."""

    def __init__(self, sums: DesignTerms, number: int, scaling: Scaling, is_shifted: bool) -> None:
        """If it `is_shifted`, its own columns are measured from their values at the origin."""
        self._number = number
        self._is_shifted = is_shifted
        self._design = sums.design
        self.weights = sums.weights
        self._targets = sums.targets[number]
        self._columns = sums.columns[number]
        bound = sums.bounds[number]
        self.size = float(scaling.unit[bound])
        self._unit = scaling.unit[self._columns]
        self._origin = scaling.origin[self._columns]
        self.group_of: Ints = np.zeros(len(self.weights), dtype=np.intp)
        # Each group's W (above + below), as a row over the columns and a constant.
        self._totals = fixed_width_matrix(np.array([[bound]]), 1.0)
        self._constants = np.array([scaling.origin[bound] / self.size])

    def parts(self) -> Ints:
        """Return each term's group, numbered from 0."""
        return np.unique(self.group_of, return_inverse=True)[1]

    def split(self, terms: Ints, parts: Ints, first_free_column: int) -> Piece:
        """Move `terms`, which make up whole groups, to new groups numbered from 0 by `parts`.

        Return two columns and a row for each new group, and then a row for each group that was split.
        """
        is_first = len(self._constants) == 1
        means, totals = group_means(parts, self.weights[terms], terms, len(self.weights))
        count = len(totals)
        design = _product(means, self._design)
        at_origin = np.asarray(means @ self._targets - design @ self._origin) / self.size

        shifts = at_origin * self._is_shifted
        own = first_free_column + np.arange(2 * count).reshape(count, 2)
        scaled = scale_columns(design, self._unit / self.size)
        matrix = added(spread_over(scaled, self._columns), fixed_width_matrix(own, [1, -1]))

        parent_of = np.zeros(count, dtype=np.intp)
        parent_of[parts] = self.group_of[terms]
        parents, positions = np.unique(parent_of, return_inverse=True)
        new = len(self._constants) + np.arange(count)
        self.group_of[terms] = new[parts]
        self._totals = stacked([self._totals, fixed_width_matrix(own, totals[:, None])])
        self._constants = np.append(self._constants, totals * np.abs(shifts))

        # A row for each parent has its children's totals less its own, over its weight.
        owners = np.append(positions, np.arange(len(parents)))
        entries = np.repeat([1, -1], [count, len(parents)]) / np.bincount(positions, totals)[owners]
        differences = sparse.csr_array((entries, (owners, np.append(new, parents))))
        limits = -np.asarray(differences @ self._constants)
        under_parents = Rows(differences @ self._totals, np.full(len(parents), -np.inf), limits)
        lower = -np.maximum(np.column_stack([shifts, -shifts]), 0).ravel()
        groups = Rows(matrix, at_origin - shifts, at_origin - shifts)
        rows = Rows.stack([groups, under_parents])
        # The last row of the first split holds the bound. Its tag lets an export repeat the partition.
        holds_bound = is_first & (np.arange(len(rows)) == len(rows) - 1)
        columns = NewColumns("part", lower, np.full(len(lower), self._number), ("above", "below"), self.size)
        return Piece(
            rows,
            owners=np.full(len(rows), self._number),
            shifts=holds_bound / self.size,
            columns=columns,
            is_head=holds_bound,
            tags=[self if is_tagged else None for is_tagged in holds_bound.tolist()],
        )


def _product(means: Matrix, design: AnyMatrix) -> Matrix:
    """A dense design is taken a column at a time, since SciPy would copy all of it into its own order."""
    if not isinstance(design, np.ndarray):
        return means @ design
    is_ungrouped = means.nnz == means.shape[0]
    product = design[means.indices] if is_ungrouped else np.column_stack([means @ each for each in design.T])
    matrix = spread_over(product, np.arange(design.shape[1]))
    matrix.eliminate_zeros()
    return matrix
