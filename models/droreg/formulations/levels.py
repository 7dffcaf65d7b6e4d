"""Several quantiles, or expectiles, as one model. Each level is a fit on its own block.

minimise    Σ_τ (loss_τ + radius × penalty_τ) + extra_cost
subject to  fit_τ ≤ fit_τ' at every training row, for each level τ and the next one, τ'.
"""

from collections.abc import Hashable
from itertools import pairwise
from typing import Any

import numpy as np
import pyomo.core as pyo

from droreg.aliases import Expression, Floats, Ints, Model
from droreg.errors import InputError
from droreg.formulations.edits import Declared
from droreg.formulations.regression import Regression, declare_extra_cost, declare_radius
from droreg.formulations.sample import Sample
from droreg.lazy.batch import Rows
from droreg.lazy.component import Lazy
from droreg.lazy.family import Family
from droreg.lazy.matrices import added, spread_over
from droreg.options.settings import Settings, SolveSettings

_NO_CROSSING = "At each training row, a level's fit is at most the next level's"


class Levels(Declared):
    def __init__(self, sample: Sample, settings: Settings) -> None:
        self.sample = sample
        self.option = settings.level_option
        self.regressions = {}
        for level in settings.levels:
            own = settings.model_copy(update={self.option: level})
            self.regressions[level] = Regression(sample, own)
        self._next = dict(pairwise(self.regressions))

    @property
    def lowest(self) -> Regression:
        return next(iter(self.regressions.values()))

    @property
    def block(self) -> Model:
        return self.lowest.block.parent_block()

    def declare(self, m: Model, radius: float) -> None:
        m.droreg = self
        m.table = self.sample.data.table
        declare_radius(m, radius)
        fits = pyo.Block(list(self.regressions), doc="The fit at each level")
        m.add_component(self.option, fits)
        for level, regression in self.regressions.items():
            regression.declare(fits[level], m.radius)
            fits[level].objective.deactivate()

        if self.lowest.design is None:
            rows = self.sample.first_of_each_X().tolist()
            responses = self.sample.data.responses
            m.no_crossing = pyo.Constraint(
                list(self._next), rows, responses, rule=self.in_order, doc=_NO_CROSSING
            )
        else:
            m.no_crossing = Lazy(Crossings, rule=self.in_order, doc=_NO_CROSSING)
        declare_extra_cost(m)
        m.objective = pyo.Objective(
            expr=sum(fit.objective for fit in fits.values()) + m.extra_cost, doc="The sum over the levels"
        )

    def in_order(self, m: Model, level: float, i: int, k: str) -> Expression:
        lower, upper = self.regressions[level], self.regressions[self._next[level]]
        return lower.fitted(i, k) <= upper.fitted(i, k)

    def edited_components(self) -> tuple[str, ...]:
        """Return those outside the levels' own blocks."""
        for level, regression in self.regressions.items():
            if regression.block.parent_block() is None or not regression.block.active:
                raise InputError(
                    f"{self.option}[{level}] was deactivated or removed, but the objective holds it. "
                    "Build the model again without that level."
                )
        return super().edited_components()

    def recorded_settings(self, solved_with: SolveSettings) -> dict[str, Any]:
        return self.lowest.recorded_settings(solved_with) | {self.option: list(self.regressions)}


class Crossings(Family):
    """`Levels.in_order` as arrays. The key is a position in a table of level, observation and response."""

    def __init__(self, block: Model) -> None:
        levels: Levels = block.droreg
        designs = [each.design for each in levels.regressions.values() if each.design]
        self._levels = list(levels.regressions)
        self._responses = levels.sample.data.responses
        self._design = designs[0].matrix
        self.variables = [variable for design in designs for variable in design.variables]
        # By level, column of the design, and response.
        self._columns = np.arange(len(self.variables)).reshape(len(designs), -1, len(self._responses))
        self._shape = len(designs) - 1, self._design.shape[0], len(self._responses)

    def __len__(self) -> int:
        return int(np.prod(self._shape))

    def batch(self, keys: Ints) -> Rows:
        level, i, k = np.unravel_index(keys, self._shape)
        lower, upper = (spread_over(self._design[i], self._columns[at, :, k]) for at in (level, level + 1))
        return Rows(added(lower, -upper), np.full(len(keys), -np.inf), np.zeros(len(keys)))

    def examples(self, count: int) -> Ints:
        return np.arange(min(count, len(self)))

    def find(self, values: Floats, threshold: float) -> Ints:
        """Return the worst, and about as many as can bind."""
        slacks = np.ravel([self._design @ rise for rise in np.diff(values[self._columns], axis=0)])
        short = np.flatnonzero(slacks < threshold)
        return short[np.argsort(slacks[short], kind="stable")[: len(self.variables)]]

    def label(self, key: Ints) -> tuple[Hashable, ...]:
        level, i, k = map(int, np.unravel_index(key.item(), self._shape))
        return self._levels[level], i, self._responses[k]
