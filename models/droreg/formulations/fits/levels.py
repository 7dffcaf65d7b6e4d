"""The fits at several quantiles or expectiles."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field

from droreg.aliases import Floats
from droreg.formulations.fit import Fit
from droreg.formulations.fits.additive import AdditiveFit
from droreg.formulations.fits.convex import ConvexFit, MultiplicativeFit
from droreg.formulations.fits.linear import LinearFit
from droreg.formulations.fits.sums import SumFit
from droreg.formulations.term_sum import TermSum
from droreg.lazy.matrices import AnyMatrix

type OneFit = Annotated[
    LinearFit | ConvexFit | MultiplicativeFit | AdditiveFit | SumFit, Field(discriminator="kind")
]


class LevelFits(Fit):
    """Several quantiles or expectiles. They can cross away from the data, so predictions are sorted.

    Attributes:
        kind: `"quantile"` or `"expectile"`.
        levels: The levels, in rising order.
        fits: The fit at each level.
    """

    kind: Literal["quantile", "expectile"]
    levels: tuple[float, ...]
    fits: tuple[OneFit, ...]

    @classmethod
    def of(cls, kind: str, levels: Sequence[float], fits: Sequence[Fit]) -> Self:
        columns = {name: getattr(fits[0], name) for name in Fit.model_fields}
        return cls.model_validate(columns | {"kind": kind, "levels": levels, "fits": fits})

    @property
    def by_level(self) -> tuple[TermSum, ...]:
        return self.fits

    @property
    def part_names(self) -> list[str]:
        """The names of the levels' blocks, and so of the result's `parts`."""
        return [f"{self.kind}[{level}]" for level in self.levels]

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(f"{response}[{level}]" for response in self.responses for level in self.levels)

    def link(self, Y: Floats) -> Floats:
        return self.fits[0].link(Y)

    def inverse_link(self, values: Floats) -> Floats:
        return self.fits[0].inverse_link(values)

    def evaluate(self, X: AnyMatrix) -> Floats:
        by_level = np.stack([fit.evaluate(X) for fit in self.fits], axis=-1)
        return np.sort(by_level).reshape(X.shape[0], len(self.outputs))

    def estimates(self, X: AnyMatrix, weights: Floats, new_rows: Floats | None) -> dict[str, float]:
        by_level = [fit.estimates(X, weights, new_rows) for fit in self.fits]
        if new_rows is not None:
            in_order = self.evaluate(new_rows)
            for at, own in enumerate(by_level):
                named = self._named("prediction", range(len(new_rows)), in_order[:, at :: len(by_level)])
                own.update(named)
        levels = zip(self.part_names, by_level, strict=True)
        return {f"{level}.{name}": figure for level, own in levels for name, figure in own.items()}

    @property
    def mean_slopes(self) -> Floats:
        return np.asarray(np.mean([fit.mean_slopes for fit in self.fits], axis=0))

    def summary_table(self, x_spreads: Floats, y_spreads: Floats) -> tuple[pd.DataFrame, Floats]:
        tables, sizes = zip(*(fit.summary_table(x_spreads, y_spreads) for fit in self.fits), strict=True)
        table = pd.concat(tables, axis="columns", keys=list(map(str, self.levels)), names=[self.kind.title()])
        return table, np.hstack([np.broadcast_to(size, tables[0].shape) for size in sizes])


type AnyFit = Annotated[
    LinearFit | ConvexFit | MultiplicativeFit | AdditiveFit | SumFit | LevelFits, Field(discriminator="kind")
]
