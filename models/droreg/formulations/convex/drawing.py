"""Plots of a convex or concave fit. Its linear predictors are held at their means."""

from typing import TYPE_CHECKING, Any

import numpy as np

from drodata import Dataset
from droreg._util.drawing import draw_dots, largest_rows, mark_outliers, rows_to_draw, short_label
from droreg.aliases import Floats, Ints
from droreg.formulations.fitted_data import FittedData

if TYPE_CHECKING:
    from droreg.formulations.convex.fit import ConvexFit

_GRID = 120


def draw_curve(fit: ConvexFit, axes: Any, fitted: FittedData) -> None:
    rows = rows_to_draw(len(fitted.data))
    at_means = _linear_part_at_means(fit, fitted)

    def places(data: Dataset, rows: Ints | slice) -> tuple[Floats, Floats]:
        X = data.X.to_numpy()[rows]
        return X[:, ~fit.is_linear], data.Y.to_numpy()[rows, 0] - fit.linear_part(X) + at_means

    grid = np.linspace(fit.points.min(axis=0), fit.points.max(axis=0), 5 * _GRID)
    draw_dots(axes, *places(fitted.data, rows))
    axes.plot(grid, fit.envelope(grid) + at_means, color="C1")
    mark_outliers(axes, *places(fitted.outliers, slice(None)))
    title = f"The {fit.kind} curve" + ", others at their means" * bool(fit.linear)
    axes.set(title=title, xlabel=short_label(fit.point_predictors[0]), ylabel=short_label(fit.responses[0]))


def draw_surface(fit: ConvexFit, axes: Any, fitted: FittedData) -> None:
    """Draw it over the two predictors that move it most."""
    effects = np.abs(fit.slopes).mean(axis=0) * fit.points.std(axis=0)
    pair = np.sort(np.argsort(-effects, kind="stable")[:2])
    low, high = fit.points.min(axis=0), fit.points.max(axis=0)
    high = np.where(high > low, high, low + 1)
    across, up = np.meshgrid(*np.linspace(low[pair], high[pair], _GRID).T)
    grid = np.tile(np.median(fit.points, axis=0), (across.size, 1))
    grid[:, pair] = np.column_stack([across.ravel(), up.ravel()])
    heights = fit.envelope(grid) + _linear_part_at_means(fit, fitted)
    surface = axes.contourf(across, up, heights.reshape(across.shape), levels=14)
    axes.figure.colorbar(surface, ax=axes, label=short_label(fit.responses[0]))

    X = fitted.data.X.to_numpy()[rows_to_draw(len(fitted.data))][:, ~fit.is_linear]
    draw_dots(axes, *X[:, pair].T, color="white", edgecolor="black", linewidth=0.3)
    mark_outliers(axes, *fitted.outliers.X.to_numpy()[:, ~fit.is_linear][:, pair].T)
    title = f"The {fit.kind} surface" + ", others at their medians" * (X.shape[1] > 2)
    xlabel, ylabel = (short_label(fit.point_predictors[at]) for at in pair)
    axes.set(title=title, xlabel=xlabel, ylabel=ylabel)


def draw_slopes(fit: ConvexFit, axes: Any, fitted: FittedData) -> None:
    scaled = fit.gradients.T * fitted.units.slope_scale
    shown = largest_rows(axes, scaled, fit.predictors, "Slopes at the points")
    places = range(len(shown))
    axes.boxplot(list(shown), positions=places, orientation="horizontal", whis=(0, 100), manage_ticks=False)


def _linear_part_at_means(fit: ConvexFit, fitted: FittedData) -> Floats:
    return fit.linear_part((fitted.weights @ fitted.data.X.to_numpy())[None])
