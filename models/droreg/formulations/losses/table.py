"""Which loss the options name."""

from collections.abc import Callable

from droreg.formulations.losses.absolute import AbsoluteLoss
from droreg.formulations.losses.base import Loss
from droreg.formulations.losses.squared import SquaredLoss
from droreg.options.settings import ModelOptions

# By the value of the `loss` option. Each takes a level, which is ½ unless a quantile or expectile is given.
LOSSES: dict[str, Callable[[float], Loss]] = {"absolute": AbsoluteLoss, "squared": SquaredLoss}


def losses_for(options: ModelOptions) -> list[Loss]:
    """Return the loss of each quantile or expectile, or else the only one."""
    kind = LOSSES["squared" if options.expectile else options.loss]
    return [kind(level) for level in options.levels]
