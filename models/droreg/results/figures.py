"""Make and save matplotlib figures. matplotlib is optional, and is imported here alone."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from droreg._util.files import replacing
from droreg.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg")


def require_matplotlib() -> None:
    if not find_spec("matplotlib"):
        raise InputError("Plots need matplotlib. To get it: pip install matplotlib.")


def figure_format(path: str | os.PathLike[str]) -> str:
    """Return the format that a name stands for, if it can be drawn here."""
    require_matplotlib()
    if (suffix := Path(path).suffix.lower()[1:]) not in _FORMATS:
        raise InputError(f"The name {path} must end in .png, .svg, .pdf or .jpg.")
    return suffix


def new_figure(width: float, height: float) -> Figure:
    """Return a figure of this size in inches. It belongs to no window."""
    require_matplotlib()
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), dpi=110, layout="constrained")


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    form = figure_format(path)
    with replacing(path) as file:
        figure.savefig(file, format=form)
