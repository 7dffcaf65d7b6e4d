"""A fit's residuals on the data that it was fitted to."""

from dataclasses import dataclass

from drodata import Dataset
from droreg.aliases import Floats
from droreg.formulations.losses.base import Loss
from droreg.formulations.units import Units
from droreg.lazy.norms.lp import dual_order
from droreg.options.settings import ModelOptions


@dataclass(frozen=True, eq=False)
class FittedData:
    """Arrays have a row for each row of `data`. `weights` sum to 1, and `residuals` are in scaled units.

    `outliers` has any further rows that the screen left out. `counts` says that each weight counts its row.
    """

    data: Dataset
    options: ModelOptions
    norm: float
    units: Units
    loss: Loss
    weights: Floats
    residuals: Floats
    outliers: Dataset
    counts: bool = False

    @property
    def mean_loss(self) -> float:
        return self.loss.mean(self.residuals, self.weights)

    @property
    def dual_order(self) -> float:
        """That of the norm which is dual to the transport `norm`."""
        return dual_order(self.norm)
