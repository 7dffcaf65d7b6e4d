"""The table of solvers."""

from collections.abc import Callable

from droreg.errors import InputError
from droreg.solving.backend import Backend
from droreg.solving.highs import Highs

SOLVERS: dict[str, Callable[[], Backend]] = {"highs": Highs}


def choose_solver(name: str) -> str:
    """Return the entry of `SOLVERS` that a setting stands for."""
    if name == "auto":
        return "highs"
    if name not in SOLVERS:
        raise InputError(f"There is no solver {name!r}. Choose from: {', '.join(['auto', *SOLVERS])}.")
    return name
