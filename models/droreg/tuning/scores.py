"""How cross-validation scores predictions of held-out rows.

One mistyped predictor makes a prediction absurd at every radius but the largest, so the plain mean error
would choose a constant. The default score limits what such a row can add, and is otherwise that mean.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from droreg.aliases import Floats
from droreg.sample import Sample
from droreg.settings import OptionError, function_name
from droreg.units import Units

_USUAL_SHARE = 0.9
_FAR = 4.0  # times a predictor's usual range
_WORST_EXCESS = 3.0  # times a response's spread


class Scores(NamedTuple):
    """One entry for each radius. `comparable` differs from `errors` by a constant, and keeps more digits."""

    errors: Floats
    comparable: Floats


class Score(Protocol):
    name: str

    def of(self, test: Sample, predictions: Floats) -> Scores:
        """Score the predictions of `test`, which are indexed by radius, observation and response."""

    def ordinary(self, errors: Floats) -> float:
        """Return an ordinary size for these errors, which their differences are measured against."""


def usual_ranges(sample: Sample) -> Floats:
    """Return the distance from each predictor's median that covers nine in ten of its other values."""
    ranges = []
    for column in sample.X.T:
        distances = np.abs(column - np.median(column))
        distances = distances[distances > 0]
        ranges.append(np.quantile(distances, _USUAL_SHARE, method="lower") if len(distances) else np.inf)
    return np.array(ranges)


class CappedAbsoluteError:
    """The mean absolute error in scaled units, with two limits on the say of an outlier.

    A row's error is capped a little above that of predicting the median. And a row that lies k times beyond
    `_FAR` in some predictor counts 1/k².
    """

    name = "mean absolute error, scaled and with outliers capped"

    def __init__(self, sample: Sample, units: Units) -> None:
        self._y = units.y
        self._x_medians, self._y_medians = np.median(sample.X, axis=0), np.median(sample.Y, axis=0)
        self._far = _FAR * usual_ranges(sample)

    def of(self, test: Sample, predictions: Floats) -> Scores:
        remoteness = (np.abs(test.X - self._x_medians) / self._far).max(axis=1)
        weights = test.weights / np.maximum(remoteness, 1) ** 2
        reach = np.abs(test.Y - self._y_medians) + _WORST_EXCESS * self._y.spread
        capped = np.clip(predictions, test.Y - reach, test.Y + reach)
        # Clip responses to the range of the predictions: the excess is equal for every radius.
        clipped = np.clip(test.Y, capped.min(axis=0), capped.max(axis=0))
        errors, comparable = (np.abs(Y - capped) @ (1 / self._y.scale) @ weights for Y in (test.Y, clipped))
        return Scores(errors, comparable)

    def ordinary(self, errors: Floats) -> float:
        """Keep it near the responses' spread: an outlier would swamp it, and an exact fit leave nothing."""
        spread = float((self._y.spread / self._y.scale).sum())
        return float(np.clip(errors.min(), spread / 100, spread))


class OwnScore:
    """An analyst's `cv_loss`. It sees the rows as they were given, and not merged."""

    def __init__(self, function: Callable[..., Any], sample: Sample) -> None:
        self._function = function
        self.name = function_name(function)
        self._has_weights = bool((sample.data.weights != 1).any())

    def of(self, test: Sample, predictions: Floats) -> Scores:
        rows, errors = test.observation_of, []
        for prediction in predictions:
            weights = {"sample_weight": test.data.weights.copy()} if self._has_weights else {}
            error = np.asarray(self._function(test.Y[rows], prediction[rows], **weights))
            if error.size != 1 or error.dtype.kind not in "fiu" or not np.isfinite(error).all():
                raise OptionError("cv_loss", f"must return one finite number, not {error.tolist()!r:.60}.")
            errors.append(error.item())
        return Scores(np.array(errors, dtype=np.float64), np.array(errors, dtype=np.float64))

    def ordinary(self, errors: Floats) -> float:
        return float(abs(errors.min()))
