"""Lay out plots of a fit as one figure."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd
from numpy.typing import ArrayLike

from drodata import Dataset
from droreg.analysis import panels
from droreg.analysis.pairing import Pairing
from droreg.errors import InputError
from droreg.formulations.fit import Panel
from droreg.formulations.sample import Table
from droreg.results.figures import new_figure, save_figure
from droreg.results.result import Fitted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PANEL_INCHES = 4.6, 3.7


def plot(
    result: Fitted,
    X: Table | Dataset,
    Y: Table | None = None,
    *,
    weights: str | ArrayLike | None = None,
    kinds: str | Sequence[str] | None = None,
    stress: pd.DataFrame | None = None,
    path: str | os.PathLike[str] | None = None,
) -> "Figure":
    """Return a matplotlib figure of a fit and its data, and save it at `path` if there is one.

    `kinds` are among "shape", "fitted", "coefficients", "path", "coefficient_path", "stress" and "gap". The
    default is all that the result has. `stress` is a table from `droreg.stress`.
    """
    drawn = _available(Pairing.of(result, X, Y, weights), stress)
    kinds = [kinds] if isinstance(kinds, str) else kinds or list(drawn)
    if lacking := [kind for kind in kinds if kind not in drawn]:
        raise InputError(f"This result has no {lacking[0]!r} plot. It has: {', '.join(drawn)}.")
    across = 2 if len(kinds) == 4 else min(len(kinds), 3)
    down = -(-len(kinds) // across)
    figure = new_figure(across * _PANEL_INCHES[0], down * _PANEL_INCHES[1])
    for number, kind in enumerate(kinds, 1):
        drawn[kind](figure.add_subplot(down, across, number))
    if path is not None:
        save_figure(figure, path)
    return figure


def _available(pairing: Pairing, stress: pd.DataFrame | None) -> dict[str, Callable[[Any], None]]:
    result = pairing.result
    found: dict[str, Callable[[Any], None]] = {"fitted": partial(panels.fitted, pairing=pairing)}
    for kind, draw in pairing.fit.panels().items():
        found[kind] = partial(_draw_own, draw, pairing)
    if result.path:
        found["path"] = partial(panels.radius_path, pairing=pairing)
    if result.path and result.path.coefficients:
        found["coefficient_path"] = partial(panels.coefficient_path, pairing=pairing)
    if result.gaps:
        found["gap"] = partial(panels.gap, pairing=pairing)
    if stress is not None:
        found["stress"] = partial(panels.stress, table=stress, radius=result.radius or 0)
    return dict(sorted(found.items(), key=lambda item: item[0] != "shape"))


def _draw_own(draw: Panel, pairing: Pairing, axes: Any) -> None:
    draw(axes, pairing.fitted)
