"""Whether a response is a cost or an output, and so which side of a frontier is the worse."""

import numpy as np

from droreg.aliases import Floats
from droreg.errors import OptionError
from droreg.formulations.term_sum import TermSum


def check_side(side: str | None) -> None:
    if side not in (None, "cost", "output"):
        raise OptionError("side", f"must be 'cost' or 'output', not {side!r}.")


def side_of(fit: TermSum, given: str | None, level: float = 0.5) -> str:
    """Unless one is given, a level below ½ is a cost. At ½, only a convex fit is."""
    return given or ("cost" if level < 0.5 or (level == 0.5 and fit.curvature == 1) else "output")


def efficiency_ratios(observed: Floats, frontier: Floats, side: str) -> Floats:
    """A score below 1 is worse than the frontier on either side. A ratio needs positive amounts."""
    top, bottom = (frontier, observed) if side == "cost" else (observed, frontier)
    return np.asarray(top / np.where((top > 0) & (bottom > 0), bottom, np.nan))
