"""Whether the data can support an interval for a figure, and how far the bootstrap's must be widened.

A bootstrap sees only the noise that is left in the residuals, and estimates it from however few rows or
groups bear on the figure. So its spread is corrected for the first, and given Student's t for the second.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from drodata.categories import indicator_names
from droreg.aliases import Floats, Ints
from droreg.analysis.influence import Influence
from droreg.formulations.fit import Fit
from droreg.formulations.predictors import beside_constant, centred, medians
from droreg.formulations.sample import Sample
from droreg.formulations.term_sum import Knot, Subject, TermSum
from droreg.lazy.matrices import dense, structure
from droreg.options.settings import ModelOptions
from droreg.results.result import Result

_FEWEST_UNITS = 5
_FEWEST_BEYOND = 5  # rows expected beyond the quantile
_FEWEST_OWN_BEYOND = 1  # The same, among the rows of a figure's own level.
_LEAST_VISIBLE = 0.02
_LEAST_FREEDOM = 2  # The estimate of it runs low where one row or group dominates.
_MOST_COPIES = 100_000
_ROUNDING = 1e-9
UNCHECKED = "unchecked: the coverage of your own statistic is not known"


class Support(NamedTuple):
    """`inflation` multiplies the draws' standard deviation. Without one, `reason` says why there is none.

    `bias` is how far the estimate may be off in a way that no draw shows, if that is known.
    """

    inflation: float = np.nan
    degrees_of_freedom: float = np.nan
    reason: str = ""
    bias: float = np.nan


def supports(
    result: Result, sample: Sample, new_rows: Floats | None, counts: bool, names: pd.Index
) -> pd.DataFrame:
    """Return a `Support` for each name: the fit's own figures, level by level, and then a statistic's."""
    options = result.options
    found = []
    for level, fit in zip(options.levels, result.required_fit.by_level, strict=True):
        evidence = Evidence(sample, fit, options, counts)
        edge_biases = _edge_biases(fit, sample)
        for subject in fit.subjects(new_rows):
            bias = edge_biases[subject] if isinstance(subject, int) else 0.0
            found.append(evidence.support(subject, level)._replace(bias=bias))
    of_a_mean = evidence.support(None, min(options.levels[0], 1 - options.levels[-1]))
    found += [of_a_mean._replace(reason=of_a_mean.reason or UNCHECKED)] * (len(names) - len(found))
    return pd.DataFrame(found, names)


class Evidence:
    """What a sample says about the figures of a fit. With `counts`, each weight is a number of rows."""

    def __init__(self, sample: Sample, fit: TermSum, options: ModelOptions, counts: bool) -> None:
        self._noun = "row" if sample.data.groups is None else "group"
        self._predictors = fit.predictors
        self._baselines = _baselines(fit)
        self._has_intercept = options.intercept
        self._centre = medians(sample.matrix) * options.intercept
        self._is_squared = options.is_squared
        self._level = options.level_option
        observations, weights, units, row_counts = _rows(sample, counts)
        self._n_units = int(units.max()) + 1
        self._n_rows = float(row_counts.sum())

        X: Any = centred(sample.matrix[observations], self._centre)
        # A predictor is informed by the rows in which it is not at its median, such as those of a rare level.
        informing: Any = structure(sparse.csr_array(X)).T
        self._own_rows = informing @ row_counts
        membership = sparse.csr_array((np.ones(len(units)), (np.arange(len(units)), units)))
        self._own_units = np.diff(sparse.csr_array(informing @ membership).indptr)

        # Each bend of a curve is like one more predictor, which is 0 up to that knot.
        self._bent, self._knots = _bends(fit, float(sample.Y.std()))
        hinges = self._hinges(dense(sample.matrix[:, self._bent])[observations])
        self._shares_past = weights @ (hinges > 0) / weights.sum()
        if len(self._knots):
            X = np.hstack([dense(X), hinges])
        self._mean = np.append(options.intercept, weights @ X / weights.sum())
        is_wide = X.shape[1] - len(fit.categories) + options.intercept >= len(units)
        design = beside_constant(X, float(options.intercept))
        # A noisy row pulls harder only under a squared loss.
        self._influence = (
            None if is_wide else Influence(design, weights, units, noise_grows=options.is_squared)
        )

    def support(self, subject: Subject | None, level: float) -> Support:
        """`level` is the figure's quantile or expectile. With no subject, it is a mean over the rows."""
        tail = min(level, 1 - level)
        if self._n_units < _FEWEST_UNITS:
            return Support(reason=f"under {_FEWEST_UNITS} {self._noun}s")
        if tail * self._n_rows < _FEWEST_BEYOND - _ROUNDING:
            return Support(reason=f"under {_FEWEST_BEYOND} rows beyond the {self._level}")
        if self._influence is None:
            return Support(reason="no more rows than coefficients")
        direction, columns = self._direction(subject)
        if not self._influence.is_identified(direction):
            return Support(reason="not identified: the predictors are collinear")
        for at in columns:
            if self._own_units[at] < _FEWEST_UNITS:
                return Support(reason=f"under {_FEWEST_UNITS} {self._noun}s inform {self._predictors[at]}")
            if tail * self._own_rows[at] < _FEWEST_OWN_BEYOND - _ROUNDING:
                return Support(reason=f"too few rows inform {self._predictors[at]} at this {self._level}")
        if not direction.any():  # It is 0 by definition, as a baseline level is.
            return Support(1, np.inf)

        spread = self._influence.spread(direction)
        if spread.visible < _LEAST_VISIBLE:
            return Support(reason=f"too few {self._noun}s decide it for their noise to show")
        # In a tail, few rows carry the variance. The fit's height also falls short of it, the more so as its
        # coefficients use those rows up, and under a squared loss as their sizes matter too.
        kurtosis = 1 + (1 - 2 * tail) ** 2 / (tail * (1 - tail))
        if isinstance(subject, int):
            excess = max(kurtosis - 3, 0)
        else:
            excess = max(kurtosis * (3 if self._is_squared else 1) - 3, 0)
            excess *= 1 + self._influence.rank / (tail * self._n_rows)
        freedom = 1 / (1 / (spread.units * spread.visible) + excess / (2 * spread.rows))
        return Support(spread.visible**-0.5, max(freedom, _LEAST_FREEDOM))

    def _direction(self, subject: Subject | None) -> tuple[Floats, Ints]:
        """Return a figure as a combination of intercept and slopes, and the predictors that it needs."""
        if subject is None:
            return self._mean, np.zeros(0, dtype=np.intp)
        if isinstance(subject, np.ndarray):
            offsets = subject - self._centre
            hinges = self._hinges(subject[self._bent])
            return np.concatenate([[self._has_intercept], offsets, hinges]), np.flatnonzero(offsets)
        if isinstance(subject, Knot):
            at, value = subject
            direction, own = self._mean.copy(), self._bent == at
            direction[1 + at] = value - self._centre[at]
            direction[1 + len(self._predictors) :][own] = self._hinges(value)[own]
            return direction, np.array([at])
        direction = np.append(
            np.zeros(1 + len(self._predictors)), self._shares_past * (self._bent == subject)
        )
        direction[1 + subject] = 1
        if (baseline := self._baselines.get(subject)) is None:
            return direction, np.array([subject])
        direction[1 + baseline] -= 1
        return direction, np.array([subject, baseline])

    def _hinges(self, x: Floats | float) -> Floats:
        return np.maximum(x - self._knots, 0)


def _bends(fit: TermSum, y_spread: float) -> tuple[Ints, Floats]:
    """Return the predictor and the knot of each bend in a fit's curves."""
    knots = [term.bends(y_spread) for term in fit.terms]
    names = [term.predictors[0] for term, own in zip(fit.terms, knots, strict=True) for _ in own]
    return np.array(list(map(fit.predictors.index, names)), dtype=np.intp), np.concatenate(knots)


def _edge_biases(fit: TermSum, sample: Sample) -> Floats:
    """Return how far the steepest and flattest √n rows move each mean slope.

    At the edge of its points little bounds a shaped fit's slopes, and every draw shares their error.
    """
    if not fit.has_free_slopes:
        return np.zeros(len(fit.predictors))
    slopes = fit.slopes_at(sample.X)[..., 0]
    share = min(len(sample) ** -0.5, 0.5)
    clipped = np.clip(slopes, *np.quantile(slopes, [share, 1 - share], axis=0))
    is_free = fit.by_predictor(lambda term: np.full(len(term.predictors), float(term.has_free_slopes)))
    return np.asarray(is_free * np.abs(sample.weights @ (slopes - clipped)))


def _baselines(fit: Fit) -> dict[int, int]:
    """Map the column of each level to that of its category's first."""
    number = {name: at for at, name in enumerate(fit.predictors)}
    categories = (indicator_names(name, levels) for name, levels in fit.categories.items())
    return {number[each]: number[names[0]] for names in categories for each in names}


def _rows(sample: Sample, counts: bool) -> tuple[Ints, Floats, Ints, Floats]:
    """Return each row's observation, weight, unit and count, in an order that the given one does not affect.

    A row that is counted many times is repeated, as often as memory allows.
    """
    data = sample.data
    units = sample.independent_units()
    order = np.lexsort((data.weights, sample.observation_of, units))
    copies = np.ones(len(data), dtype=np.intp)
    if counts:
        copies = np.minimum(data.weights, max(_MOST_COPIES // len(data), 1)).astype(np.intp)
    rows = np.repeat(order, copies[order])
    weights = (data.weights / copies)[rows]
    units = np.arange(len(rows)) if data.groups is None else units[rows]
    return sample.observation_of[rows], weights, units, weights if counts else np.ones(len(rows))
