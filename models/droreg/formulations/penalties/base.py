"""What a penalty provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np
import pyomo.core as pyo

from drodata import Dataset
from droreg.aliases import Model
from droreg.formulations.losses.base import Loss
from droreg.formulations.part import regression_of
from droreg.formulations.terms.fitted import FittedTerm
from droreg.lazy.expressions import Point

type Meaning = Literal["worst case", "upper bound"]


class Penalty(ABC):
    """What the radius multiplies. Its components are in scaled units."""

    moves_responses: ClassVar[bool]
    """Whether the adversary can move y as well as x."""
    precedes_loss: ClassVar[bool] = False
    """Whether it is declared before the loss. That sets the order of the columns in an export."""

    def __init__(self, loss: Loss) -> None:
        self.loss = loss

    @abstractmethod
    def declare(self, m: Model) -> None:
        """Declare `m.penalty`, over the variables of the terms."""

    @abstractmethod
    def recover(self, m: Model, point: Point, terms: Sequence[FittedTerm]) -> None:
        """Give its variables the least values that these terms allow."""

    def check(self, data: Dataset, subject: str, has_cost_matrix: bool) -> None:
        """Refuse responses that it cannot take."""
        return

    def meaning(self, n_responses: int) -> Meaning | None:
        """Say whether it is the loss's Lipschitz constant, or at least that, if either is so."""
        return None


def penalty_spread(m: Model) -> float:
    """Return a typical entry of the vector in the penalty: the largest that the radius makes affordable."""
    regression = regression_of(m)
    units = regression.units
    entries = units.slope_spread * units.slope_scale * regression.transport.prices(units.predictors)[:, None]
    if not entries.any():
        return 1.0
    radius = pyo.value(m.radius)
    affordable = units.loss_spread / radius if radius else np.inf
    return float(np.clip(affordable, entries[entries > 0].min(), entries.max()))


def is_attained(loss: Loss, curvature: int | None, n_responses: int) -> bool:
    """Whether a shift can raise the loss of a fit of this curvature at the rate of its Lipschitz constant."""
    if curvature == 0:
        return loss.wasserstein_type == 1 or (loss.is_symmetric and n_responses == 1)
    if curvature is None or loss.wasserstein_type != 1:
        return False
    return abs(far_slope(loss, curvature)) == loss.lipschitz_factor


def far_slope(loss: Loss, curvature: int) -> float:
    """Return the loss's slope far out, where a convex fit is above every response and a concave one below."""
    return loss.slopes[0] if curvature > 0 else loss.slopes[-1]
