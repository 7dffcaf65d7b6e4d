"""Duals and reduced costs, in the model's own units and with the sign of its own objective."""

from dataclasses import dataclass, replace

import numpy as np

from droreg.aliases import Floats, Ints
from droreg.solving.program import Program
from droreg.solving.sources import Sources


@dataclass(frozen=True, eq=False)
class Duals:
    """`parts[r]` is what the solver's row r adds to the dual of the constraint that it came from."""

    sources: Sources
    parts: Floats
    reduced_costs: Floats

    def of_family(self, number: int) -> Floats:
        """Return the duals of a family's constraints, for the keys that the solver held."""
        return self.sources.totals(number, self.parts)

    def _binding(self, number: int) -> Ints:
        """Return the keys of a family's rows whose duals are above its average."""
        sizes = np.abs(self.parts[self.sources.families == number])
        return np.asarray(self.sources.keys_by_row(number)[sizes * len(sizes) > sizes.sum()])

    def seed(self, program: Program) -> Program:
        """Return the program with the lazy rows that bind here among those that it starts from."""
        families = [
            replace(compiled, bound_before=self._binding(number)) if compiled.is_linear else compiled
            for number, compiled in enumerate(program.families)
        ]
        return replace(program, families=families)
