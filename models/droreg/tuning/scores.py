"""How cross-validation scores predictions of held-out rows.

One mistyped predictor makes a prediction absurd at every radius but the largest, so the plain mean error
would choose a constant. The default score leaves such a row out, and is otherwise that mean.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from droreg.aliases import Floats, Mask
from droreg.errors import OptionError
from droreg.formulations.losses.base import Loss
from droreg.formulations.predictors import centred, medians, nonzero_sizes, quantile_or
from droreg.formulations.sample import Sample
from droreg.formulations.units import Units
from droreg.lazy.matrices import largest_in_rows, scale_columns
from droreg.options.settings import function_name
from droreg.tuning.folds import HeldOut

_USUAL_SHARE = 0.9
_FAR = 4.0  # times a predictor's usual range
_WORST_EXCESS = 3.0  # times a response's spread


class Scores(NamedTuple):
    """One fold's scores, with an entry for each radius.

    `comparable` differs from `errors` by a constant, and keeps more digits. `typical` is the size that
    differences are measured against. `n_outliers` counts the rows that were left out.
    """

    errors: Floats
    comparable: Floats
    typical: Floats
    n_outliers: int = 0


class Score(Protocol):
    name: str
    # The share of a typical error by which a radius that was added for outliers must beat the larger ones.
    margin: float

    def of(self, test: HeldOut, predictions: Floats) -> Scores:
        """Score the predictions of `test`, which are indexed by radius, observation and response."""


def usual_ranges(sample: Sample) -> Floats:
    """Return the distance from each predictor's median that covers nine in ten of its other values."""
    distances = nonzero_sizes(centred(sample.matrix, medians(sample.matrix)))
    return np.array([quantile_or(own, _USUAL_SHARE, np.inf) for own in distances])


class MeanLoss:
    """The model's own loss, in scaled units, without the rows that are outliers in x.

    Those lie far out in some predictor, and at some radius are predicted much worse than by the median.
    """

    margin = 0.03  # Errors barely differ at small radii, and a fit with no protection can extrapolate wildly.

    def __init__(self, losses: Sequence[Loss], sample: Sample, units: Units) -> None:
        """With several `losses`, each response has a prediction for each, and their scores are added."""
        self.name = f"{losses[0].name if len(losses) == 1 else 'sum of the losses'}, scaled"
        self._losses = losses
        self._y = units.y
        self._y_medians = np.median(sample.Y, axis=0)
        distances = sparse.csr_array(centred(sample.matrix, medians(sample.matrix)))
        self._is_far = largest_in_rows(scale_columns(distances, 1 / usual_ranges(sample))) > _FAR

    def of(self, test: HeldOut, predictions: Floats) -> Scores:
        by_level = [predictions[..., at :: len(self._losses)] for at in range(len(self._losses))]
        is_outlier = np.any([self._outliers(test, each) for each in by_level], axis=0)
        weights = test.weights * ~is_outlier
        weights /= weights.sum() or 1.0
        pairs = zip(self._losses, by_level, strict=True)
        errors, comparable, typical = np.sum([self._means(*pair, test.Y, weights) for pair in pairs], axis=0)
        return Scores(errors, comparable, typical, int(is_outlier[test.observation_of].sum()))

    def _outliers(self, test: HeldOut, predictions: Floats) -> Mask:
        """What marks a row out is its distance from the predictions, whichever loss is scored."""
        excess = np.abs(test.Y - predictions).max(axis=0) - np.abs(test.Y - self._y_medians)
        return np.asarray(
            self._is_far[test.observations] & (excess > _WORST_EXCESS * self._y.spread).any(axis=1)
        )

    def _means(self, loss: Loss, predictions: Floats, Y: Floats, weights: Floats) -> list[Floats]:
        near = loss.comparable(Y, predictions.min(axis=0), predictions.max(axis=0))
        errors, comparable = (loss.of((each - predictions) / self._y.scale).sum(axis=2) for each in (Y, near))
        mean = loss.root(errors @ weights)
        # Far responses would swamp the mean, and an exact fit would leave nothing to measure against.
        typical = np.minimum(mean, 3 * loss.root(np.median(errors, axis=1)))
        spread = float((self._y.spread / self._y.scale).sum())
        return [mean, loss.root(comparable @ weights), typical.clip(spread / 100, spread)]


class OwnScore:
    """An analyst's `cv_loss`. It sees the rows as they were given, and not merged."""

    margin = 0.0

    def __init__(self, function: Callable[..., Any], sample: Sample) -> None:
        self._function = function
        self._in_data_units = np.exp if sample.is_log else np.asarray
        self.name = function_name(function)
        self._has_weights = bool((sample.data.weights != 1).any())

    def of(self, test: HeldOut, predictions: Floats) -> Scores:
        rows = test.observation_of
        errors = []
        for prediction in predictions:
            weights = {"sample_weight": test.row_weights.copy()} if self._has_weights else {}
            pair = map(self._in_data_units, (test.Y[rows], prediction[rows]))
            error = np.asarray(self._function(*pair, **weights))
            if error.size != 1 or error.dtype.kind not in "fiu" or not np.isfinite(error).all():
                raise OptionError("cv_loss", f"must return one finite number, not {error.tolist()!r:.60}.")
            errors.append(error.item())
        scores = np.array(errors, dtype=np.float64)
        return Scores(scores, scores, np.abs(scores))
