"""The points of a convex model: its distinct X, each named by the least label among its rows."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from droreg.aliases import Floats, Model
from droreg.sample import Sample


def locate_points(
    sample: Sample,
) -> tuple[dict[Hashable, tuple[float, ...]], dict[Hashable, Hashable], list[Hashable]]:
    """Return each point's X, each row's point, and each observation's point."""
    number_of_observation = sample.point_numbers
    is_first = np.diff(number_of_observation, prepend=-1) > 0
    number_of_row = number_of_observation[sample.observation_of]

    rows = sample.data.table.index
    ranks, labels = pd.factorize(rows, sort=True, use_na_sentinel=False)
    least_rank = np.full(sample.n_points, len(rows))
    np.minimum.at(least_rank, number_of_row, ranks)
    names = labels[least_rank]
    return (
        dict(zip(names.tolist(), map(tuple, sample.X[is_first].tolist()), strict=True)),
        dict(zip(rows.tolist(), names[number_of_row].tolist(), strict=True)),
        names[number_of_observation].tolist(),
    )


def locations(model: Model) -> Floats:
    """Return the X of every point, in the order of `model.points`."""
    return np.array(list(model.location.values()))
