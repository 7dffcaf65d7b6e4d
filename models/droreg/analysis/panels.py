"""The plots of a result, each drawn on one matplotlib Axes."""

from typing import Any

import numpy as np
import pandas as pd

from drodata import Dataset
from droreg._util.drawing import (
    draw_dots,
    draw_legend,
    largest_rows,
    mark_outliers,
    rows_to_draw,
    short_label,
)
from droreg.aliases import Floats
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
    fit = pairing.result.required_fit.by_level[0]
    assert path is not None
    scaled = (np.array(path.coefficients) * pairing.units.slope_scale).reshape(len(path.radii), -1)
    names = [f"{x} → {y}" if len(fit.responses) > 1 else x for x in fit.predictors for y in fit.responses]
    largest = np.argsort(-np.abs(scaled).max(axis=0), kind="stable")
    axes.plot(path.radii, scaled[:, largest[_NAMED_PATHS:_MOST_PATHS]], color="lightgrey", linewidth=0.7)
    lines = axes.plot(path.radii, scaled[:, largest[:_NAMED_PATHS]])
    axes.axvline(pairing.result.radius, color="grey", linestyle=":")
    axes.set(title=f"{fit.slopes_title} along the path", xlabel="Radius", ylabel="Scaled units", xscale="log")
    draw_legend(axes, lines, [names[at] for at in largest[:_NAMED_PATHS]])


def fitted(axes: Any, pairing: Pairing) -> None:
    rows = rows_to_draw(len(pairing.data))
    units = pairing.units.y
    responses = pairing.fit.responses
    fit, outliers = pairing.fit, pairing.outliers
    observed = pairing.data.Y.to_numpy()[rows]
    fits = fit.inverse_link(fit.link(observed) - pairing.residuals[rows] * units.scale)
    places = [observed, fits, outliers.Y.to_numpy(), fit.inverse_link(fit.evaluate(outliers.X.to_numpy()))]
    if len(responses) > 1:  # They share one pair of axes.
        places = [(each - units.centre) / units.scale for each in places]
    observed, fits, *of_outliers = places
    dots = [draw_dots(axes, *pair) for pair in zip(observed.T, fits.T, strict=True)]
    mark_outliers(axes, *of_outliers)
    axes.axline((np.median(observed),) * 2, slope=1, color="black", linewidth=0.6)
    unit = short_label(responses[0]) if len(responses) == 1 else "scaled, from the median"
    axes.set(title="Fitted against observed", xlabel=f"Observed ({unit})", ylabel="Fitted")
    draw_legend(axes, dots, responses)


def coefficients(axes: Any, pairing: Pairing) -> None:
    fit = pairing.fit
    shown = largest_rows(axes, fit.mean_slopes * pairing.units.slope_scale, fit.predictors, "Coefficients")
    height = 0.8 / len(fit.responses)
    tops = np.arange(len(shown)) - 0.4
    bars = [axes.barh(tops + (k + 0.5) * height, column, height) for k, column in enumerate(shown.T)]
    draw_legend(axes, bars, fit.responses)


def slopes(axes: Any, pairing: Pairing) -> None:
    """Draw a box of the slopes of a term's pieces, for each predictor."""
    fit = pairing.fit
    shares = np.linspace(0, 1, 101)  # Terms have different numbers of pieces.
    table = fit.by_predictor(lambda term: np.quantile(term.gradients[..., 0], shares, axis=0).T)
    shown = largest_rows(axes, table * pairing.units.slope_scale, fit.predictors, "Slopes at the points")
    places = range(len(shown))
    axes.boxplot(list(shown), positions=places, orientation="horizontal", whis=(0, 100), manage_ticks=False)


def level_curves(axes: Any, pairing: Pairing) -> None:
    """Draw every quantile or expectile of one response, over the one predictor."""
    fit = pairing.result.required_fit
    data = pairing.data
    rows = rows_to_draw(len(data))
    grid = np.linspace(data.X.min(), data.X.max(), _CURVE_POINTS)
    draw_dots(axes, data.X.to_numpy()[rows], data.Y.to_numpy()[rows], color="grey")
    draw_legend(axes, axes.plot(grid, fit.inverse_link(fit.evaluate(grid))), fit.outputs)
    mark_outliers(axes, pairing.outliers.X.to_numpy(), pairing.outliers.Y.to_numpy())
    axes.set(
        title="The fit at each level",
        xlabel=short_label(fit.predictors[0]),
        ylabel=short_label(fit.responses[0]),
    )


def interval(axes: Any, pairing: Pairing, response: int) -> None:
    """Draw one response's prediction interval over the only predictor, or else over the interval's middle."""
    result = pairing.result
    assert result.interval is not None
    fit = result.required_fit
    has_one_predictor = len(fit.predictors) == 1

    def band(data: Dataset) -> tuple[Floats, Floats, Floats, Floats]:
        X = data.X.to_numpy()
        lower, upper = (end[:, response] for end in result.predict_interval(X))
        return (
            X[:, 0] if has_one_predictor else (lower + upper) / 2,
            data.Y.to_numpy()[:, response],
            lower,
            upper,
        )

    is_drawn = np.isin(np.arange(len(pairing.data)), rows_to_draw(len(pairing.data)))
    across, observed, lower, upper = band(pairing.data.take(is_drawn))
    order = np.argsort(across)
    axes.fill_between(across[order], lower[order], upper[order], color="C1", alpha=0.3, linewidth=0)
    draw_dots(axes, across, observed)
    mark_outliers(axes, *band(pairing.outliers)[:2])
    axes.set(
        title=f"{100 * result.interval.level:g}% prediction interval",
        xlabel=short_label(fit.predictors[0]) if has_one_predictor else "Middle of the interval",
        ylabel=short_label(fit.responses[response]),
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
