"""A directional distance function is a concave fit of zero, with the outputs among its predictors.

It rises with every input and falls with every output, so the options `increasing` and `decreasing` say which
is which.
"""

from dataclasses import replace

import numpy as np

from drodata import Dataset, find_column
from droreg.errors import OptionError
from droreg.options.settings import ModelOptions


def distance_options(data: Dataset, options: ModelOptions, inputs: list[str]) -> dict[str, object]:
    """Return the options that follow from the data as it was given, so that every fold has the same."""
    roles = {"increasing": tuple(inputs), "decreasing": data.responses}
    for name, columns in roles.items():
        if getattr(options, name) not in ((), columns):
            raise OptionError(
                name, "cannot be given. A distance rises with each input, and falls with each output."
            )
    means = np.average(data.Y.to_numpy(), axis=0, weights=data.weights)
    direction = dict(zip(data.responses, means.tolist(), strict=True))
    if options.direction:
        columns = (*inputs, *data.responses)
        direction = {
            find_column(name, columns, "inputs and outputs"): g for name, g in options.direction.items()
        }
        if not any(direction.values()):
            raise OptionError("direction", "must be positive in some column.")
    elif means.min() <= 0:
        name = data.responses[means.argmin()]
        raise OptionError("direction", f"must be given, since the mean of {name!r} is not positive.")
    return {**roles, "direction": direction}


def with_outputs_as_predictors(data: Dataset, options: ModelOptions) -> Dataset:
    """Return the data with a response of zero. If that was done before, nothing changes."""
    if set(data.responses).isdisjoint(outputs_of(options)):
        return data
    name = "distance"
    while name in data.table:
        name += "_"
    return replace(
        data,
        table=data.table.assign(**{name: 0.0}),
        predictors=data.predictors + data.responses,
        responses=(name,),
    )


def with_outputs_as_responses(data: Dataset, options: ModelOptions) -> Dataset:
    """Undo `with_outputs_as_predictors`."""
    outputs = outputs_of(options)
    return replace(data, predictors=data.predictors[: -len(outputs)], responses=outputs)


def outputs_of(options: ModelOptions) -> tuple[str, ...]:
    assert isinstance(options.decreasing, tuple)
    return options.decreasing
