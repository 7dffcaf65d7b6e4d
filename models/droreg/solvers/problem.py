"""What a solver or a file is given: arrays, with every constraint spelt out."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy import sparse

from droreg.aliases import Floats, Ints, Mask
from droreg.lazy import Rows
from droreg.lazy.batch import Cones
from droreg.lazy.chain import Joints
from droreg.lazy.formulas import Definitions
from droreg.lazy.matrices import Matrix, widened


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise `cost @ x` within bounds, rows and cones. No two cones share a column.

    `hessian` adds ½ x'Hx, for Clarabel alone. In a nonlinear problem, `definitions` tie some columns to the
    others.

    Three fields only hint at structure: `linking` lists the columns that tie separate parts together, the
    rows after the first `n_stated` come from lazy families, and `joints` are those of any chains among them.
    """

    cost: Floats
    lower: Floats
    upper: Floats
    integer: Mask
    rows: Rows
    cones: tuple[Cones, ...] = ()
    linking: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.intp))
    n_stated: int = 0
    joints: Joints | None = None
    hessian: Matrix | None = None
    definitions: Definitions = field(default_factory=Definitions)

    @property
    def width(self) -> int:
        return len(self.cost)

    @property
    def matrix(self) -> Matrix:
        return widened(self.rows.matrix, self.width)

    @property
    def is_linking(self) -> Mask:
        return np.bincount(self.linking, minlength=self.width) > 0

    @property
    def typical_objective(self) -> float:
        """About what the objective changes by when every column moves by 1."""
        costs = np.abs(self.cost[self.cost != 0])
        return len(costs) * float(np.median(costs)) if len(costs) else 1.0

    @property
    def rows_and_bounds(self) -> Rows:
        """The rows, and then one for the bounds of each column."""
        return Rows.stack(
            [self.rows, Rows(sparse.eye_array(self.width, format="csr"), self.lower, self.upper)]
        )

    @property
    def has_crossed_bounds(self) -> bool:
        """Whether a column or a row has its lower side above its upper."""
        return bool((self.lower > self.upper).any() or (self.rows.lower > self.rows.upper).any())

    def with_columns(self, lower: Floats, upper: float = np.inf, cones: tuple[Cones, ...] = ()) -> Self:
        """Add continuous columns that cost nothing, and any cones that they make up."""
        return replace(
            self,
            cost=np.append(self.cost, np.zeros(len(lower))),
            lower=np.append(self.lower, lower),
            upper=np.append(self.upper, np.full(len(lower), upper)),
            cones=self.cones + cones,
            integer=np.append(self.integer, np.zeros(len(lower), dtype=bool)),
        )
