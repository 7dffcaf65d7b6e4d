"""Lay out plots of a fit as one figure."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import pandas as pd
from numpy.typing import ArrayLike

from drodata import Dataset
from droreg.analysis import panels, term_plots
from droreg.analysis.pairing import Pairing
from droreg.errors import InputError
from droreg.formulations.sample import Table
from droreg.results.figures import new_figure, save_figure
from droreg.results.result import Fitted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PANEL_INCHES = 4.6, 3.7
_MOST_INTERVALS = 6

# It draws on one matplotlib Axes.
type Panel = Callable[[Any], None]


def plot(
    result: Fitted,
    X: Table | Dataset,
    Y: Table | None = None,
    *,
    weights: str | ArrayLike | None = None,
    kinds: str | Sequence[str] | None = None,
    stress: pd.DataFrame | None = None,
    intervals: pd.DataFrame | None = None,
    path: str | os.PathLike[str] | None = None,
) -> "Figure":  # noqa: UP037, since inspect.signature would look for the name
    """Return a matplotlib figure of a fit and its data.

    Args:
        result: A `Result`, or a fitted estimator.
        X: The predictors that it was fitted to, or their `drodata.Dataset`. Other data is refused.
        Y: The responses that it was fitted to.
        weights: The weights that it was fitted with, if any.
        kinds: The panels to draw, among `"shape"`, `"fitted"`, `"coefficients"`, `"interval"`, `"path"`,
            `"coefficient_path"`, `"stress"` and `"gap"`. The default is all that the result has.
        stress: A table from `stress`, for the panel of that name.
        intervals: A table from `bootstrap`, for a band around each curve of an additive fit.
        path: Where to save the figure, as `.png`, `.svg`, `.pdf` or `.jpg`.
    """
    drawn = _available(Pairing.of(result, X, Y, weights), stress, intervals)
    kinds = [kinds] if isinstance(kinds, str) else kinds or list(drawn)
    if lacking := [kind for kind in kinds if kind not in drawn]:
        raise InputError(f"This result has no {lacking[0]!r} plot. It has: {', '.join(drawn)}.")
    chosen = [draw for kind in kinds for draw in drawn[kind]]
    across = 2 if len(chosen) == 4 else min(len(chosen), 3)
    down = -(-len(chosen) // across)
    figure = new_figure(across * _PANEL_INCHES[0], down * _PANEL_INCHES[1])
    for number, draw in enumerate(chosen, 1):
        draw(figure.add_subplot(down, across, number))
    if path is not None:
        save_figure(figure, path)
    return figure


def _available(
    whole: Pairing, stress: pd.DataFrame | None, intervals: pd.DataFrame | None
) -> dict[str, list[Panel]]:
    """Return the panels of each kind. Several levels, which have names, get one each or share a curve."""
    result, data = whole.result, whole.data
    found: dict[str, list[Panel]] = defaultdict(list)
    for name, level in whole.levels.items():
        own = intervals.rename(methodcaller("removeprefix", f"{name}.")) if intervals is not None else None
        for kind, draw in _panels_of_level(level, own):
            found[kind].append(partial(_draw_named, draw, name) if name else draw)
    if len(whole.levels) > 1 and len(data.predictors) == len(data.responses) == 1:
        found["shape"] = [partial(panels.level_curves, pairing=whole)]
    if result.interval:
        responses = range(min(len(data.responses), _MOST_INTERVALS))
        found["interval"] = [partial(panels.interval, pairing=whole, response=at) for at in responses]
    if result.path:
        found["path"] = [partial(panels.radius_path, pairing=whole)]
    if result.path and result.path.coefficients:
        found["coefficient_path"] = [partial(panels.coefficient_path, pairing=whole)]
    if result.gaps:
        found["gap"] = [partial(panels.gap, pairing=whole)]
    if stress is not None:
        found["stress"] = [partial(panels.stress, table=stress, radius=result.radius or 0)]
    return dict(sorted(found.items(), key=lambda item: item[0] != "shape"))


def _panels_of_level(level: Pairing, intervals: pd.DataFrame | None) -> Iterator[tuple[str, Panel]]:
    if not level.result.options.is_distance:  # A distance is not observed.
        yield "fitted", partial(panels.fitted, pairing=level)
    curved = [term for term in level.fit.terms if term.curvature != 0]
    for term in curved:
        yield "shape", partial(term_plots.shape, pairing=level, term=term, intervals=intervals)
    if not curved:
        yield "coefficients", partial(panels.coefficients, pairing=level)
    elif len(level.fit.predictors) > 1:
        yield "coefficients", partial(panels.slopes, pairing=level)


def _draw_named(draw: Panel, name: str, axes: Any) -> None:
    draw(axes)
    axes.set_title(f"{axes.get_title()}\n{name}")
