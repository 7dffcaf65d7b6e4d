"""The plot of one term that is not linear. The other terms are fixed at their means."""

from typing import Any

import numpy as np
import pandas as pd

from drodata import Dataset
from droreg._util.drawing import draw_dots, mark_outliers, rows_to_draw, short_label
from droreg.aliases import Floats, Ints
from droreg.analysis.pairing import Pairing
from droreg.errors import OptionError
from droreg.formulations.fit import Fit
from droreg.formulations.fits import AdditiveFit
from droreg.formulations.terms.fitted import FittedTerm

_GRID = 120


def shape(axes: Any, pairing: Pairing, term: FittedTerm, intervals: pd.DataFrame | None) -> None:
    fit, X = pairing.fit, pairing.data.X.to_numpy()
    others_at_means = (pairing.weights @ _other_terms(pairing, term, X)).item()
    points = fit.own(term, X) if term.training_points is None else term.training_points
    draw = _curve if len(term.predictors) == 1 else _surface
    draw(axes, pairing, term, points, others_at_means)
    if intervals is not None and isinstance(fit, AdditiveFit):
        _band(axes, fit, term.predictors[0], intervals)


def _band(axes: Any, fit: AdditiveFit, predictor: str, intervals: pd.DataFrame) -> None:
    names = [f"curve[{label},{fit.responses[0]}]" for label in fit.knot_labels(predictor)]
    if not set(names) <= set(intervals.index):
        raise OptionError("intervals", "must be the table that bootstrap gave for this fit.")
    ends = intervals.loc[names]
    knots = fit.curves[predictor].knots
    axes.fill_between(knots, ends["lower"], ends["upper"], color="C1", alpha=0.25, linewidth=0)


def _curve(axes: Any, pairing: Pairing, term: FittedTerm, points: Floats, others_at_means: float) -> None:
    fit = pairing.fit

    def places(data: Dataset, rows: Ints | slice) -> tuple[Floats, Floats]:
        X = data.X.to_numpy()[rows]
        shifts = others_at_means - _other_terms(pairing, term, X)
        return fit.own(term, X), _moved(fit, data.Y.to_numpy()[rows], shifts)

    grid = np.linspace(points.min(axis=0), points.max(axis=0), 5 * _GRID)
    draw_dots(axes, *places(pairing.data, rows_to_draw(len(pairing.data))))
    axes.plot(grid, _moved(fit, term.evaluate(grid), others_at_means), color="C1")
    mark_outliers(axes, *places(pairing.outliers, slice(None)))
    title = f"The {term.kind} curve" + (", others at their means" if len(fit.terms) > 1 else "")
    axes.set(title=title, xlabel=short_label(term.predictors[0]), ylabel=short_label(fit.responses[0]))


def _surface(axes: Any, pairing: Pairing, term: FittedTerm, points: Floats, others_at_means: float) -> None:
    """Draw it over the two predictors that move it most."""
    fit = pairing.fit
    effects = np.abs(term.gradients[..., 0]).mean(axis=0) * points.std(axis=0)
    pair = np.sort(np.argsort(-effects, kind="stable")[:2])
    low, high = points.min(axis=0), points.max(axis=0)
    high = np.where(high > low, high, low + 1)
    across, up = np.meshgrid(*np.linspace(low[pair], high[pair], _GRID).T)
    grid = np.tile(np.median(points, axis=0), (across.size, 1))
    grid[:, pair] = np.column_stack([across.ravel(), up.ravel()])
    heights = _moved(fit, term.evaluate(grid), others_at_means)
    surface = axes.contourf(across, up, heights.reshape(across.shape), levels=14)
    axes.figure.colorbar(surface, ax=axes, label=short_label(fit.responses[0]))

    x = fit.own(term, pairing.data.X.to_numpy()[rows_to_draw(len(pairing.data))])
    draw_dots(axes, *x[:, pair].T, color="white", edgecolor="black", linewidth=0.3)
    mark_outliers(axes, *fit.own(term, pairing.outliers.X.to_numpy())[:, pair].T)
    title = f"The {term.kind} surface" + (", others at their medians" if x.shape[1] > 2 else "")
    xlabel, ylabel = (short_label(term.predictors[at]) for at in pair)
    axes.set(title=title, xlabel=xlabel, ylabel=ylabel)


def _moved(fit: Fit, heights: Floats, by: Floats | float) -> Floats:
    return fit.inverse_link(fit.link(heights) + by)


def _other_terms(pairing: Pairing, term: FittedTerm, X: Floats) -> Floats:
    fit = pairing.fit
    others = (each.evaluate(fit.own(each, X)) for each in fit.terms if each.predictors != term.predictors)
    return sum(others, np.zeros((len(X), 1)))
