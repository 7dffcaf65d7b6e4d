"""The plots, each drawn on one matplotlib Axes."""

from typing import Any

import numpy as np
import pandas as pd

from droreg.aliases import Floats, Ints
from droreg.analysis.evidence import Evidence
from droreg.figures import as_label
from droreg.fits import ConvexFit, LinearFit

_MOST_MARKERS = 3000
_MOST_BARS = 15
_MOST_IN_LEGEND = 8
_NAMED_PATHS = 5
_LONGEST_LABEL = 28
_GRID = 120


def radius_path(axes: Any, evidence: Evidence) -> None:
    path = evidence.result.path
    assert path is not None
    axes.errorbar(
        path.radii, path.errors, path.standard_errors or None, fmt="o-", capsize=2, label="held out"
    )
    is_own_score = evidence.result.settings.get("cv_loss") is not None
    if path.losses and not is_own_score:  # Only then are the two in the same units.
        axes.plot(path.radii, path.losses, ".-", label="training")
    axes.axvline(evidence.result.radius, color="grey", linestyle=":", label="chosen")
    label = _short(path.measure) if is_own_score else "Mean absolute error, scaled"
    axes.set(title="Choice of radius", xlabel="Radius", ylabel=label, xscale="log")
    axes.legend()


def coefficient_path(axes: Any, evidence: Evidence) -> None:
    path, fit = evidence.result.path, evidence.fit
    assert path is not None
    scaled = (np.array(path.coefficients) * evidence.units.slope_scale).reshape(len(path.radii), -1)
    names = [f"{x} → {y}" if len(fit.responses) > 1 else x for x in fit.predictors for y in fit.responses]
    largest = np.argsort(-np.abs(scaled).max(axis=0), kind="stable")
    axes.plot(path.radii, scaled[:, largest[_NAMED_PATHS:200]], color="lightgrey", linewidth=0.7)
    lines = axes.plot(path.radii, scaled[:, largest[:_NAMED_PATHS]])
    axes.axvline(evidence.result.radius, color="grey", linestyle=":")
    what = "Coefficients" if isinstance(fit, LinearFit) else "Mean slopes"
    axes.set(title=f"{what} along the path", xlabel="Radius", ylabel="Scaled units", xscale="log")
    _legend(axes, lines, [names[at] for at in largest[:_NAMED_PATHS]])


def coefficients(axes: Any, evidence: Evidence) -> None:
    fit, scale = evidence.fit, evidence.units.slope_scale
    scaled = fit.coef * scale if isinstance(fit, LinearFit) else (fit.slopes * scale.T).T
    shown = np.sort(np.argsort(-np.abs(scaled).mean(axis=1), kind="stable")[:_MOST_BARS])
    places = np.arange(len(shown))
    if isinstance(fit, LinearFit):
        height = 0.8 / len(fit.responses)
        bars = [
            axes.barh(places - 0.4 + (k + 0.5) * height, b, height) for k, b in enumerate(scaled[shown].T)
        ]
        _legend(axes, bars, fit.responses)
    else:
        axes.boxplot(list(scaled[shown]), positions=places, orientation="horizontal", whis=(0, 100))
    axes.axvline(0, color="black", linewidth=0.6)
    axes.set_yticks(places, [_short(fit.predictors[at]) for at in shown])
    axes.invert_yaxis()
    title = "Coefficients" if isinstance(fit, LinearFit) else "Slopes at the points"
    axes.set(title=title + f", the {len(shown)} largest" * (len(shown) < len(scaled)), xlabel="Scaled units")


def fitted(axes: Any, evidence: Evidence) -> None:
    rows, units, responses = _some_rows(evidence), evidence.units.y, evidence.fit.responses
    observed = evidence.data.Y.to_numpy()[rows]
    fits = observed - evidence.residuals[rows] * units.scale
    if len(responses) > 1:  # They share one pair of axes.
        observed, fits = (observed - units.centre) / units.scale, (fits - units.centre) / units.scale
    dots = [_dots(axes, *pair) for pair in zip(observed.T, fits.T, strict=True)]
    axes.axline((np.median(observed),) * 2, slope=1, color="black", linewidth=0.6)
    unit = _short(responses[0]) if len(responses) == 1 else "scaled, from the median"
    axes.set(title="Fitted against observed", xlabel=f"Observed ({unit})", ylabel="Fitted")
    _legend(axes, dots, responses)


def shape(axes: Any, evidence: Evidence) -> None:
    """Draw the curve, or the surface over the two predictors that move it most."""
    fit, rows = evidence.fit, _some_rows(evidence)
    assert isinstance(fit, ConvexFit)
    X, y, names = evidence.data.X.to_numpy()[rows], evidence.data.Y.to_numpy()[rows, 0], fit.predictors
    low, high = fit.points.min(axis=0), fit.points.max(axis=0)
    if len(names) == 1:
        grid = np.linspace(low, high, 5 * _GRID)
        _dots(axes, X[:, 0], y)
        axes.plot(grid, fit.evaluate(grid), color="C1")
        axes.set(title=f"The {fit.kind} curve", xlabel=_short(names[0]), ylabel=_short(fit.responses[0]))
        return
    pair = np.sort(np.argsort(-np.abs(fit.slopes).mean(axis=0) * fit.points.std(axis=0), kind="stable")[:2])
    high = np.where(high > low, high, low + 1)
    across, up = np.meshgrid(*np.linspace(low[pair], high[pair], _GRID).T)
    grid = np.tile(np.median(fit.points, axis=0), (across.size, 1))
    grid[:, pair] = np.column_stack([across.ravel(), up.ravel()])
    surface = axes.contourf(across, up, fit.evaluate(grid).reshape(across.shape), levels=14)
    axes.figure.colorbar(surface, ax=axes, label=_short(fit.responses[0]))
    _dots(axes, *X[:, pair].T, color="white", edgecolor="black", linewidth=0.3)
    title = f"The {fit.kind} surface" + ", others at their medians" * (len(names) > 2)
    axes.set(title=title, xlabel=_short(names[pair[0]]), ylabel=_short(names[pair[1]]))


def gap(axes: Any, evidence: Evidence) -> None:
    gaps = np.maximum(evidence.result.gaps, np.finfo(np.float64).eps)
    axes.semilogy(np.arange(1, len(gaps) + 1), gaps, "o-", markersize=3, label="while solving")
    axes.semilogy(len(gaps), gaps[-1], "s", label="verified")
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.set(title=f"Gap by round ({evidence.result.solver})", xlabel="Round or step", ylabel="Gap, scaled")
    axes.legend()


def stress(axes: Any, table: pd.DataFrame, radius: float) -> None:
    axes.plot(table.index, table["fit"], label=f"this fit (radius {radius:.3g})")
    axes.plot(table.index, table["radius_0"], "--", label="radius 0")
    axes.set(title="Stress curve", xlabel="Size of the shift", ylabel="Worst-case loss, scaled")
    axes.legend()


def _some_rows(evidence: Evidence) -> Ints:
    count = len(evidence.weights)
    return np.random.default_rng(0).choice(count, min(count, _MOST_MARKERS), replace=False)


def _dots(axes: Any, across: Floats, up: Floats, **style: object) -> Any:
    return axes.scatter(across, up, s=14 if len(up) < 300 else 4, alpha=0.6, **style)


def _legend(axes: Any, marks: list[Any], names: "list[str] | tuple[str, ...]") -> None:
    if 1 < len(names) <= _MOST_IN_LEGEND:
        axes.legend(marks, list(map(_short, names)), fontsize="x-small")


def _short(name: str) -> str:
    return as_label(name if len(name) <= _LONGEST_LABEL else f"{name[: _LONGEST_LABEL - 9]}…{name[-8:]}")
