"""Duals and reduced costs, in the model's own units and with the sign of its own objective."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from droreg.aliases import Floats, Ints
from droreg.solving.program import Program
from droreg.solving.relaxation import Source, plain_keys


@dataclass(frozen=True, eq=False)
class Duals:
    """`parts[r]` is what the solver's row r adds to the dual of the constraint that it came from."""

    sources: Sequence[Source | None]
    parts: Floats
    reduced_costs: Floats

    def of_family(self, number: int, keys: Ints) -> Floats:
        """Return the duals of some lazy constraints."""
        duals = dict.fromkeys(plain_keys(keys), 0.0)
        for row in np.flatnonzero(self.parts).tolist():
            if (source := self.sources[row]) and source.family == number and source.key in duals:
                duals[source.key] += self.parts.item(row)
        return np.array(list(duals.values()))

    def _binding(self, number: int) -> Ints:
        """Return the keys of a family's rows whose duals are above its average."""
        rows = [row for row, source in enumerate(self.sources) if source and source.family == number]
        sizes = np.abs(self.parts[rows])
        sources = [self.sources[rows[at]] for at in np.flatnonzero(sizes * len(rows) > sizes.sum())]
        return np.array([source.key for source in sources if source], dtype=np.intp)

    def seed(self, program: Program) -> Program:
        """Return the program with the lazy rows that bind here among those that it starts from."""
        families = [
            replace(compiled, bound_before=self._binding(number)) if compiled.is_linear else compiled
            for number, compiled in enumerate(program.families)
        ]
        return replace(program, families=families)
