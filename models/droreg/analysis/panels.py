"""The plots that every kind of fit has, each drawn on one matplotlib Axes."""

from typing import Any

import numpy as np
import pandas as pd

from droreg._util.drawing import draw_dots, draw_legend, rows_to_draw, short_label
from droreg.analysis.pairing import Pairing

_NAMED_PATHS = 5
_MOST_PATHS = 200
_CURVE_POINTS = 600


def radius_path(axes: Any, pairing: Pairing) -> None:
    path = pairing.result.path
    assert path is not None
    axes.errorbar(
        path.radii, path.errors, path.standard_errors or None, fmt="o-", capsize=2, label="held out"
    )
    is_own_score = pairing.result.settings.get("cv_loss") is not None
    if path.losses and not is_own_score:  # Only then are the two in the same units.
        axes.plot(path.radii, path.losses, ".-", label="training")
    axes.axvline(pairing.result.radius, color="grey", linestyle=":", label="chosen")
    label = short_label(path.measure) if is_own_score else path.measure.capitalize()
    axes.set(title="Choice of radius", xlabel="Radius", ylabel=label, xscale="log")
    axes.legend()


def coefficient_path(axes: Any, pairing: Pairing) -> None:
    path = pairing.result.path
    fit = pairing.fit
    assert path is not None
    scaled = (np.array(path.coefficients) * pairing.fitted.units.slope_scale).reshape(len(path.radii), -1)
    names = [f"{x} → {y}" if len(fit.responses) > 1 else x for x in fit.predictors for y in fit.responses]
    largest = np.argsort(-np.abs(scaled).max(axis=0), kind="stable")
    axes.plot(path.radii, scaled[:, largest[_NAMED_PATHS:_MOST_PATHS]], color="lightgrey", linewidth=0.7)
    lines = axes.plot(path.radii, scaled[:, largest[:_NAMED_PATHS]])
    axes.axvline(pairing.result.radius, color="grey", linestyle=":")
    axes.set(title=f"{fit.slopes_title} along the path", xlabel="Radius", ylabel="Scaled units", xscale="log")
    draw_legend(axes, lines, [names[at] for at in largest[:_NAMED_PATHS]])


def fitted(axes: Any, pairing: Pairing) -> None:
    rows = rows_to_draw(len(pairing.fitted.data))
    units = pairing.fitted.units.y
    responses = pairing.fit.responses
    observed = pairing.fitted.data.Y.to_numpy()[rows]
    fits = observed - pairing.fitted.residuals[rows] * units.scale
    if len(responses) > 1:  # They share one pair of axes.
        observed = (observed - units.centre) / units.scale
        fits = (fits - units.centre) / units.scale
    dots = [draw_dots(axes, *pair) for pair in zip(observed.T, fits.T, strict=True)]
    axes.axline((np.median(observed),) * 2, slope=1, color="black", linewidth=0.6)
    unit = short_label(responses[0]) if len(responses) == 1 else "scaled, from the median"
    axes.set(title="Fitted against observed", xlabel=f"Observed ({unit})", ylabel="Fitted")
    draw_legend(axes, dots, responses)


def level_curves(axes: Any, pairing: Pairing) -> None:
    """Draw every quantile or expectile of one response, over the one predictor."""
    fit = pairing.result.required_fit
    data = pairing.fitted.data
    rows = rows_to_draw(len(data))
    grid = np.linspace(data.X.min(), data.X.max(), _CURVE_POINTS)
    draw_dots(axes, data.X.to_numpy()[rows], data.Y.to_numpy()[rows], color="grey")
    draw_legend(axes, axes.plot(grid, fit.evaluate(grid)), fit.outputs)
    axes.set(
        title="The fit at each level",
        xlabel=short_label(fit.predictors[0]),
        ylabel=short_label(fit.responses[0]),
    )


def gap(axes: Any, pairing: Pairing) -> None:
    gaps = np.maximum(pairing.result.gaps, np.finfo(np.float64).eps)
    axes.semilogy(np.arange(1, len(gaps) + 1), gaps, "o-", markersize=3, label="while solving")
    axes.semilogy(len(gaps), gaps[-1], "s", label="verified")
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.set(title=f"Gap by round ({pairing.result.solver})", xlabel="Round or step", ylabel="Gap, scaled")
    axes.legend()


def stress(axes: Any, table: pd.DataFrame, radius: float) -> None:
    axes.plot(table.index, table["fit"], label=f"this fit (radius {radius:.3g})")
    axes.plot(table.index, table["radius_0"], "--", label="radius 0")
    label = "Bound on the worst case" if table.attrs.get("is_upper_bound") else "Worst-case loss"
    axes.set(title="Stress curve", xlabel="Size of the shift", ylabel=f"{label}, scaled")
    axes.legend()
