"""Small helpers for drawing on a matplotlib Axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from droreg.aliases import Floats, Ints

_MAX_MARKERS = 3000
_MAX_BARS = 15
_MAX_IN_LEGEND = 8
_MAX_LABEL = 28


def as_label(text: str) -> str:
    """Keep matplotlib from reading a user's text as a formula."""
    return text.replace("$", r"\$")


def short_label(name: str) -> str:
    return as_label(name if len(name) <= _MAX_LABEL else f"{name[: _MAX_LABEL - 9]}…{name[-8:]}")


def rows_to_draw(count: int) -> Ints:
    return np.random.default_rng(0).choice(count, min(count, _MAX_MARKERS), replace=False)


def draw_dots(axes: Any, across: Floats, up: Floats, **style: object) -> Any:
    return axes.scatter(across, up, s=14 if len(up) < 300 else 4, alpha=0.6, **style)


def mark_outliers(axes: Any, across: Floats, up: Floats) -> None:
    """Cross them in red. One that would shrink the rest of the plot to under half is put at its edge."""
    if not len(across):
        return
    limits = axes.get_xlim(), axes.get_ylim()
    places = [
        np.clip(values, low - (high - low), high + (high - low)).ravel()
        for values, (low, high) in zip((across, up), limits, strict=True)
    ]
    axes.scatter(*places, marker="x", color="red", label="outliers")
    is_moved = (places[0] != across.ravel()) | (places[1] != up.ravel())
    text = "×  left out as outliers" + (", some further out than drawn" if is_moved.any() else "")
    axes.text(0.02, 0.98, text, color="red", fontsize="x-small", va="top", transform=axes.transAxes)


def draw_legend(axes: Any, marks: list[Any], names: Sequence[str]) -> None:
    if 1 < len(names) <= _MAX_IN_LEGEND:
        axes.legend(marks, list(map(short_label, names)), fontsize="x-small")


def largest_rows(axes: Any, table: Floats, names: Sequence[str], title: str) -> Floats:
    """Label an axes for the largest rows of a table, from 0 downwards, and return those rows."""
    shown = np.sort(np.argsort(-np.abs(table).mean(axis=1), kind="stable")[:_MAX_BARS])
    axes.axvline(0, color="black", linewidth=0.6)
    axes.set_yticks(range(len(shown)), [short_label(names[at]) for at in shown])
    axes.yaxis.set_inverted(True)
    if len(shown) < len(table):
        title += f", the {len(shown)} largest"
    axes.set(title=title, xlabel="Scaled units")
    return table[shown]
