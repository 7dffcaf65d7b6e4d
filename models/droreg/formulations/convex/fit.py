"""A convex or concave fit: how it predicts, prints, embeds and plots."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import model_validator

from droreg._util.drawing import draw_dots, largest_rows, rows_to_draw, short_label
from droreg.aliases import Floats, Model
from droreg.formulations.convex.embedding import add_hull, add_planes
from droreg.formulations.convex.planes import Planes
from droreg.formulations.fit import Array, Fit, Panel
from droreg.formulations.fitted_data import FittedData
from droreg.formulations.units import Units
from droreg.lazy.norms.lp import vector_norms

_GRID = 120


class ConvexFit(Fit):
    """x ↦ the largest of values[i] + ⟨slopes[i], x − points[i]⟩, or the smallest for a concave fit."""

    slopes_title = "Mean slopes"

    kind: Literal["convex", "concave"]
    points: Array
    values: Array
    slopes: Array

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        if len(self.responses) != 1:
            raise ValueError("responses must be one name")
        shape = (self.values.size, len(self.predictors))
        return self._require_shapes(points=shape, slopes=shape, values=shape[:1])

    def evaluate(self, X: Floats) -> Floats:
        return self._curvature * self._planes().envelope(X)[:, None]

    def subgradients(self, X: pd.DataFrame | ArrayLike) -> Floats:
        """Return the slopes of the plane that gives the fit at each row: at one of the points, its own."""
        return self.slopes[self._planes().supporting(self.numbers(X))]

    @property
    def mean_slopes(self) -> Floats:
        return np.asarray(self.slopes.mean(axis=0)[:, None])

    def lipschitz_constant(self, units: Units, order: float) -> float:
        return steepest(self.slopes, units, order)

    def summary_table(self, x_spreads: Floats, y_spreads: Floats) -> tuple[pd.DataFrame, Floats]:
        title = f"Slopes at {len(self.values):,} point{'s' * (len(self.values) != 1)}"
        columns = pd.Index(["lowest", "median", "highest"], name=title)
        table = pd.DataFrame(
            np.quantile(self.slopes, [0, 0.5, 1], axis=0).T, pd.Index(self.predictors), columns
        )
        return table, np.outer(1 / x_spreads, y_spreads)

    def embed(self, block: Model, within_hull: bool) -> None:
        add_planes(block, self.points, self.values, self.slopes, self._curvature)
        if within_hull:
            add_hull(block, self.points)

    def panels(self) -> dict[str, Panel]:
        if len(self.predictors) == 1:
            return {"shape": self._draw_curve}
        return {"shape": self._draw_surface, "coefficients": self._draw_slopes}

    @property
    def _curvature(self) -> int:
        return 1 if self.kind == "convex" else -1

    def _planes(self) -> Planes:
        return Planes(self.points, self._curvature * self.values, self._curvature * self.slopes)

    def _draw_curve(self, axes: Any, fitted: FittedData) -> None:
        rows = rows_to_draw(len(fitted.data))
        grid = np.linspace(self.points.min(axis=0), self.points.max(axis=0), 5 * _GRID)
        draw_dots(axes, fitted.data.X.to_numpy()[rows, 0], fitted.data.Y.to_numpy()[rows, 0])
        axes.plot(grid, self.evaluate(grid), color="C1")
        xlabel, ylabel = short_label(self.predictors[0]), short_label(self.responses[0])
        axes.set(title=f"The {self.kind} curve", xlabel=xlabel, ylabel=ylabel)

    def _draw_surface(self, axes: Any, fitted: FittedData) -> None:
        """Draw it over the two predictors that move it most."""
        effects = np.abs(self.slopes).mean(axis=0) * self.points.std(axis=0)
        pair = np.sort(np.argsort(-effects, kind="stable")[:2])
        low, high = self.points.min(axis=0), self.points.max(axis=0)
        high = np.where(high > low, high, low + 1)
        across, up = np.meshgrid(*np.linspace(low[pair], high[pair], _GRID).T)
        grid = np.tile(np.median(self.points, axis=0), (across.size, 1))
        grid[:, pair] = np.column_stack([across.ravel(), up.ravel()])
        surface = axes.contourf(across, up, self.evaluate(grid).reshape(across.shape), levels=14)
        axes.figure.colorbar(surface, ax=axes, label=short_label(self.responses[0]))

        X = fitted.data.X.to_numpy()[rows_to_draw(len(fitted.data))]
        draw_dots(axes, *X[:, pair].T, color="white", edgecolor="black", linewidth=0.3)
        title = f"The {self.kind} surface" + ", others at their medians" * (len(self.predictors) > 2)
        xlabel, ylabel = (short_label(self.predictors[at]) for at in pair)
        axes.set(title=title, xlabel=xlabel, ylabel=ylabel)

    def _draw_slopes(self, axes: Any, fitted: FittedData) -> None:
        shown = largest_rows(
            axes, self.slopes.T * fitted.units.slope_scale, self.predictors, "Slopes at the points"
        )
        places = range(len(shown))
        axes.boxplot(
            list(shown), positions=places, orientation="horizontal", whis=(0, 100), manage_ticks=False
        )


def steepest(slopes: Floats, units: Units, order: float) -> float:
    """Return max_i ‖ξ_i‖_* for slopes in the data's units."""
    return float(vector_norms(slopes * units.slope_scale.ravel() / units.x.cost, order).max())
