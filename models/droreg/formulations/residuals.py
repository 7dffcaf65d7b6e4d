"""The mean absolute residuals of a linear fit, with no Pyomo object for a row of data."""

from collections.abc import Hashable

import numpy as np

from droreg.aliases import Ints, Model
from droreg.lazy import Deviations, Family


class AbsoluteResiduals(Family):
    """Σ_i w_i |y_ik − level_k − (x_i − centre)'B_k| ≤ deviation_k. The key is k."""

    def __init__(self, model: Model) -> None:
        self._responses = list(model.responses)
        self.variables = [*model.level.values(), *model.coef.values(), *model.deviation.values()]
        columns = np.arange(len(self.variables)).reshape(-1, len(self._responses))
        sample = model.sample
        self._sums = Deviations(model.design, sample.weights, sample.Y.T, columns[:-1].T, columns[-1])

    def __len__(self) -> int:
        return len(self._responses)

    def batch(self, keys: Ints) -> Deviations:
        return self._sums.take(keys)

    def start(self) -> Ints:
        return self.every()

    def label(self, key: Ints) -> tuple[Hashable, ...]:
        return (self._responses[key.item()],)
