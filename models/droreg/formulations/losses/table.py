"""Which loss the options name."""

from pydantic import ValidationError

from droreg.errors import OptionError
from droreg.formulations.losses.absolute import Absolute, Quantile
from droreg.formulations.losses.base import Loss
from droreg.formulations.losses.squared import Expectile, Squared
from droreg.options.settings import ModelOptions

LOSSES: dict[str, type[Loss]] = {"absolute": Absolute, "squared": Squared}


def losses_for(options: ModelOptions) -> list[Loss]:
    """Return the loss of each quantile or expectile, or else the only one."""
    if not (options.quantile or options.expectile):
        return [_named(options.loss)]
    at_half, at_level = (Squared, Expectile) if options.expectile else (Absolute, Quantile)
    return [at_half() if level == 0.5 else at_level(level=level) for level in options.levels]


def _named(text: str) -> Loss:
    """Read a name, and any parameters after it, as in `name:a=1,b=2`."""
    name, _, given = text.partition(":")
    if name not in LOSSES:
        raise OptionError("loss", f"must be {' or '.join(map(repr, LOSSES))}, not {text!r}.")
    assignments = [each.partition("=") for each in given.split(",") if each]
    try:
        return LOSSES[name].model_validate({key.strip(): value for key, _, value in assignments})
    except ValidationError as invalid:
        fault = invalid.errors()[0]
        raise OptionError("loss", f"{name!r} cannot take that {fault['loc'][0]}. {fault['msg']}.") from None
