"""How a model is to be solved."""

from collections.abc import Mapping
from dataclasses import dataclass, field

TIGHT = 1e-6


@dataclass(frozen=True)
class SolverOptions:
    """The fields mean what the options of the same names do. `solver_options` has a table for each solver.

    If it `relaxes`, a lazy family that has a relaxed form is given to the solver in that form. If it
    `screens`, long sums are grouped around an initial estimate. If it `branches`, droreg searches over the
    integers itself, and the solver gets continuous problems.
    """

    solver: str = "highs"
    cone: str = "cuts"
    tolerance: float = 1e-6
    threads: int | None = None
    tee: bool = False
    solver_options: Mapping[str, Mapping[str, bool | int | float | str]] = field(default_factory=dict)
    relaxes: bool = False
    screens: bool = True
    branches: bool = False

    @property
    def native_options(self) -> Mapping[str, bool | int | float | str]:
        return self.solver_options.get(self.solver, {})

    @property
    def is_structured(self) -> bool:
        """Whether the solver is droreg's own interior-point method."""
        return self.solver == "structured"

    @property
    def is_loose(self) -> bool:
        """Whether a search may end before the last violated row is in, by repairing its point."""
        return self.tolerance > TIGHT

    @property
    def accuracy(self) -> float:
        """The relative error that one step may make, such as a MILP's gap. The rest is left to the others."""
        return self.tolerance / 100

    @property
    def row_tolerance(self) -> float:
        """The violation that an optimum may have. A loose tolerance widens only the gap."""
        return min(self.tolerance, TIGHT)

    @property
    def row_accuracy(self) -> float:
        """The violation that one step may leave."""
        return self.row_tolerance / 100
