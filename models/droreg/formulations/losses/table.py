"""Which loss the options name."""

from droreg.formulations.losses.absolute import AbsoluteLoss
from droreg.formulations.losses.base import Loss
from droreg.formulations.losses.squared import SquaredLoss
from droreg.options.settings import ModelOptions


def losses_for(options: ModelOptions) -> list[Loss]:
    """Return the loss of each quantile or expectile, or else the only one."""
    kind = SquaredLoss if options.is_squared else AbsoluteLoss
    return [kind(level) for level in options.levels]
