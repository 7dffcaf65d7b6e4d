"""The margins that widen a fit into a prediction interval."""

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from droreg.aliases import Floats


class PredictionInterval(BaseModel):
    """A fit, or its outer levels, widened so as to hold new responses.

    Attributes:
        level: The share of new rows that it is to hold.
        margins: How far each response's fit is widened on either side, in the data's units, or under a
            multiplicative error in logarithms.
        n_scored: The number of held-out rows that set them.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    level: float = Field(gt=0, lt=1)
    margins: tuple[FiniteFloat, ...] = Field(min_length=1)
    n_scored: int

    def around(self, predictions: Floats) -> tuple[Floats, Floats]:
        """Return the lower and upper ends. Under a negative margin they may meet, but never cross."""
        lowest, highest = outer_levels(predictions, len(self.margins))
        middle = (lowest + highest) / 2
        return np.minimum(lowest - self.margins, middle), np.maximum(highest + self.margins, middle)


def outer_levels(predictions: Floats, n_responses: int) -> tuple[Floats, Floats]:
    """Return each response's lowest and highest prediction. With one level they are the same."""
    by_level = predictions.reshape(len(predictions), n_responses, predictions.shape[1] // n_responses)
    return by_level[..., 0], by_level[..., -1]
