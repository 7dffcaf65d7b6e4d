"""Lay out plots of a fit as one figure."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd
from numpy.typing import ArrayLike

from drodata import Dataset
from droreg.analysis import panels
from droreg.analysis.evidence import Evidence
from droreg.api import Table
from droreg.errors import InputError
from droreg.figures import new_figure, save_figure
from droreg.result import Fitted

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
    evidence = Evidence.of(result, X, Y, weights)
    drawn = _available(evidence, stress)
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


def _available(evidence: Evidence, stress: pd.DataFrame | None) -> dict[str, Callable[[Any], None]]:
    result = evidence.result
    every: dict[str, tuple[Callable[..., None], object]] = {
        "shape": (panels.shape, not evidence.settings.is_linear),
        "fitted": (panels.fitted, True),
        "coefficients": (
            panels.coefficients,
            evidence.settings.is_linear or len(evidence.fit.predictors) > 1,
        ),
        "path": (panels.radius_path, result.path),
        "coefficient_path": (panels.coefficient_path, result.path and result.path.coefficients),
        "gap": (panels.gap, result.gaps),
    }
    found: dict[str, Callable[[Any], None]] = {
        kind: partial(draw, evidence=evidence) for kind, (draw, has) in every.items() if has
    }
    if stress is not None:
        found["stress"] = partial(panels.stress, table=stress, radius=result.radius or 0)
    return found
