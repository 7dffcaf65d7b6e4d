"""A fit at the observations, as a matrix times the model's variables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from droreg import thresholds
from droreg.aliases import Expression, Ints, Variable
from droreg.lazy.expressions import dot
from droreg.lazy.matrices import AnyMatrix
from droreg.lazy.sums.screening import is_tall


@dataclass(frozen=True, eq=False)
class Design:
    """The fits of response k are `matrix` times column k of `variables`, whose rows are listed in turn."""

    matrix: AnyMatrix
    variables: list[Variable]

    @classmethod
    def of_sum(cls, designs: Sequence[Self], n_observations: int, may_be_sparse: bool = False) -> Self:
        """A tall design is dense, since only that is screened."""
        variables = [variable for each in designs for variable in each.variables]
        parts = [sparse.csc_array((n_observations, 0)), *(sparse.csc_array(each.matrix) for each in designs)]
        matrix = sparse.hstack(parts, format="csc")
        is_sparse = (
            may_be_sparse
            and len(variables) >= thresholds.SPARSE_MIN_COLUMNS
            and matrix.nnz <= thresholds.SPARSE_MAX_DENSITY * n_observations * len(variables)
            and not (is_tall(*matrix.shape) and len(variables) <= thresholds.SCREENING_MAX_FILLED_COLUMNS)
        )
        return cls(sparse.csr_array(matrix) if is_sparse else matrix.toarray(order="F"), variables)

    def columns(self) -> Ints:
        """Return the positions, among `variables`, of those of each response."""
        return np.arange(len(self.variables)).reshape(self.matrix.shape[1], -1).T

    def expression(self, i: int, k: int) -> Expression:
        """Return the fit at observation i, for the response of number k."""
        if isinstance(X := self.matrix, np.ndarray):
            used = np.flatnonzero(X[i])
            entries = X[i, used]
        else:
            row = slice(*X.indptr[i : i + 2])
            used, entries = X.indices[row], X.data[row]
        positions = used * (len(self.variables) // X.shape[1]) + k
        return dot(entries.tolist(), [self.variables[at] for at in positions.tolist()])
