"""Duals and reduced costs, in the model's own units and with the sign of its own objective."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from droreg.aliases import Floats, Ints
from droreg.solving.relaxation import Source, sources_of


@dataclass(frozen=True, eq=False)
class Prices:
    """`parts[r]` is what the solver's row r adds to the dual of the constraint that it came from."""

    sources: Sequence[Source | None]
    parts: Floats
    reduced_costs: Floats

    def of_family(self, number: int, keys: Ints) -> Floats:
        """Return the duals of some lazy constraints."""
        duals: dict[tuple[object, ...], float] = defaultdict(float)
        for source, part in zip(self.sources, self.parts.tolist(), strict=True):
            if source and source.family == number:
                duals[source[:2]] += part
        return np.array([duals[source[:2]] for source in sources_of(number, keys)])
