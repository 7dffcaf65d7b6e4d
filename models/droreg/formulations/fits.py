"""The kinds of fit that a result can hold, and so a saved file."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, NoReturn, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field

from droreg.aliases import Floats, Model
from droreg.errors import NotApplicableError
from droreg.formulations.convex.fit import ConvexFit
from droreg.formulations.fit import Fit, Panel
from droreg.formulations.linear.fit import LinearFit
from droreg.formulations.units import Units
from droreg.lazy.matrices import AnyMatrix

type OneFit = Annotated[LinearFit | ConvexFit, Field(discriminator="kind")]


class LevelFits(Fit):
    """Several quantiles or expectiles. They can cross away from the data, so predictions are sorted.

    Attributes:
        kind: `"quantile"` or `"expectile"`.
        levels: The levels, in rising order.
        fits: The fit at each level.
    """

    slopes_title = "Mean slopes"

    kind: Literal["quantile", "expectile"]
    levels: tuple[float, ...]
    fits: tuple[OneFit, ...]

    @classmethod
    def of(cls, kind: str, levels: Sequence[float], fits: Sequence[Fit]) -> Self:
        columns = {name: getattr(fits[0], name) for name in Fit.model_fields}
        return cls.model_validate(columns | {"kind": kind, "levels": levels, "fits": fits})

    @property
    def part_names(self) -> list[str]:
        """The names of the levels' blocks, and so of the result's `parts`."""
        return [f"{self.kind}[{level}]" for level in self.levels]

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(f"{response}[{level}]" for response in self.responses for level in self.levels)

    def evaluate(self, X: AnyMatrix) -> Floats:
        by_level = np.stack([fit.evaluate(X) for fit in self.fits], axis=-1)
        return np.sort(by_level).reshape(X.shape[0], len(self.outputs))

    def estimates(self, X: AnyMatrix, weights: Floats, new_rows: Floats | None) -> pd.Series[float]:
        by_level = [fit.estimates(X, weights, new_rows) for fit in self.fits]
        if new_rows is not None:
            in_order = self.evaluate(new_rows)
            for at, own in enumerate(by_level):
                named = self._named("prediction", range(len(new_rows)), in_order[:, at :: len(by_level)])
                own.update(pd.Series(named))
        levels = zip(self.part_names, by_level, strict=True)
        return pd.concat([own.add_prefix(f"{name}.") for name, own in levels])

    @property
    def mean_slopes(self) -> Floats:
        return np.asarray(np.mean([fit.mean_slopes for fit in self.fits], axis=0))

    def summary_table(self, x_spreads: Floats, y_spreads: Floats) -> tuple[pd.DataFrame, Floats]:
        tables, sizes = zip(*(fit.summary_table(x_spreads, y_spreads) for fit in self.fits), strict=True)
        table = pd.concat(tables, axis="columns", keys=list(map(str, self.levels)), names=[self.kind.title()])
        return table, np.hstack([np.broadcast_to(size, tables[0].shape) for size in sizes])

    def panels(self) -> dict[str, Panel]:
        return {}

    def subgradients(self, X: pd.DataFrame | ArrayLike) -> Floats:
        self.refuse("Subgradients are")

    def lipschitz_constant(self, units: Units, order: float, slopes: tuple[float, float]) -> float:
        self.refuse("A Lipschitz constant is")

    def in_units(self, centre: Mapping[str, float], unit: Mapping[str, float]) -> Self:
        return self.model_copy(update={"fits": tuple(fit.in_units(centre, unit) for fit in self.fits)})

    def embed(self, block: Model, within_hull: bool) -> None:
        self.refuse("An embedding is")

    def refuse(self, subject: str) -> NoReturn:
        raise NotApplicableError(
            f"{subject} for one {self.kind}, and this fit has {len(self.levels)}. Fit one alone, or in "
            f"Python choose one, such as result.parts[{self.part_names[-1]!r}]."
        )


type AnyFit = Annotated[LinearFit | ConvexFit | LevelFits, Field(discriminator="kind")]
